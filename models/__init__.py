"""Sound in, timed phonemes out. Internal: the public interfaces are `app` and `decoders`."""

"""The recipe `paper`: the network and the training of Graves et al. (2006), section 5."""

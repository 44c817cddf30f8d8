"""Failures that users can put right. Each message is one sentence: the cause, and what to do."""


class PhonecastError(Exception):
    """A bad model folder, manifest, recipe or device; subclasses carry the API's error code."""

    code = "error"


class NoAudio(PhonecastError):
    code = "no_audio"


class UnsupportedAudio(PhonecastError):
    code = "unsupported_audio"


class InvalidOption(PhonecastError):
    code = "invalid_option"


class InvalidText(PhonecastError):
    code = "invalid_text"


class TooLarge(PhonecastError):
    code = "too_large"

"""The trainer: the only code that imports torch."""

"""Bytes to blocks of mono samples at the rate of a model."""

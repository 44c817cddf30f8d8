"""Table 1 and figures 1 and 4 of Graves et al. (2006), from our own runs. Start at `__main__.py`."""

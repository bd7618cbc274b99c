"""Data sets of pairs, gray boxes and illuminants, and scores on them."""

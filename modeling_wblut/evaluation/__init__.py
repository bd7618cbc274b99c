"""Data sets of pairs and of labelled pictures, and scores on them."""

"""TIFF: its pages, strips and tags."""

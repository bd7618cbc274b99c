"""Metadata blocks that several formats hold: EXIF, ICC profiles and Photoshop's resources."""

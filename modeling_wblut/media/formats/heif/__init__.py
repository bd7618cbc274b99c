"""HEIC and AVIF, and the container that they share."""

"""JPEG: its segments, its scans, its pixels, and the previews that any format may embed."""

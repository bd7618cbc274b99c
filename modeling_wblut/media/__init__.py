"""Photos, videos, LUT files and their colour spaces."""

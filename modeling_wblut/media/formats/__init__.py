"""One `Codec` for each photo format. A module here is imported when such a file is first met."""

"""Scripts around `modeling_wblut.training`, for work from a clone."""

"""The shipped weights' training photos: where each is, and what it was marked as."""

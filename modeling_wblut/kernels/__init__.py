"""Compiled kernels and the thread pool. They know nothing of files or models, and none loads until it is used."""

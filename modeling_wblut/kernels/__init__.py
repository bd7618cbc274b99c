"""Compiled kernels and the thread pool. They know nothing of files or models, and none loads until it is used."""

from .cache import on_compile

__all__ = ["on_compile"]

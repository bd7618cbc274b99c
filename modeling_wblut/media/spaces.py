"""The colour spaces that video imports from here."""

from modeling_wblut.spaces import *  # noqa: F403

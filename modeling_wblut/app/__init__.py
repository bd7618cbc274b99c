"""The web app: `review` opens it on a local folder, and `host` on visitors' uploads.

`shoot` holds the state, `routes` puts it on the network, and `page/` has the widgets.
"""

from .hosting import host
from .job import Job
from .reviewing import review

__all__ = ["Job", "host", "review"]

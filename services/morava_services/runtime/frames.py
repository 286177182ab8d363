"""What a service and its sandbox say to each other: a kind, a length, then plain bytes."""

import struct
from enum import IntEnum

HEADER = struct.Struct("!BQ")


class Kind(IntEnum):
    READY = 0
    CALL = 1
    """A Job, whose id is the scope for new blobs."""
    GET = 2
    """A BlobRef; the service answers with DATA."""
    PUT = 3
    """A BlobRef; DATA follows."""
    DATA = 4
    DONE = 5
    REFUSED = 6
    FAULT = 7
    PROGRESS = 8
    """A WatchProgressResponse."""

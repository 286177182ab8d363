"""The one error that means bad input rather than a fault."""


class Refused(ValueError):
    """Input that no retry can help. The message names the cause and holds no patient detail."""

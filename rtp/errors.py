"""The base of every error caused by input. The parsers raise it too, so it is defined beside them."""

from rtp_parsers.errors import Error

__all__ = ["Error"]

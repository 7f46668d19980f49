"""Errors caused by input. Anything else that is raised is a bug and keeps its traceback."""


class Error(Exception):
    """Bad input or usage. The message names the file, the cause and, where there is one, the remedy."""


class ParseError(Error):
    """A file cannot be read as what it appears to be. Whoever opened the file adds its name."""

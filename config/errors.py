"""Errors that are shown as one line, without a traceback."""


class SetupError(Exception):
    """The operator has to put something right. Its message gives the cause and the remedy."""


class Unavailable(Exception):
    """Something that OpsLens needs is down. Its message gives the cause and the remedy."""

"""Failures that a user can act on. The command prints them without a traceback."""


class GraphSTError(Exception):
    """A failure whose message names its cause and the remedy."""


class InputError(GraphSTError, ValueError):
    """A file, array or setting cannot be used."""


class NonFiniteError(GraphSTError, FloatingPointError):
    """A loss term, or its gradient, became NaN or infinite."""

"""Failures that a user can act on. The command prints them without a traceback."""

import re

_FLAG = re.compile(r"""(?<![\w'"=/.-])--([a-z][a-z0-9_]*)(?:=([^\s;)]*[^\s;).,]))?""")
_ARGUMENTS = {"loss": "losses"}


class GraphSTError(Exception):
    """A failure whose message names its cause and the remedy.

    A message is written once, with flags. In Python it shows the arguments of the same names.
    """

    @property
    def with_flags(self) -> str:
        return super().__str__()

    def __str__(self) -> str:
        return _FLAG.sub(_as_argument, self.with_flags)


class InputError(GraphSTError, ValueError):
    """A file, array or setting cannot be used.

    Example:
        >>> import graphst_jax as gj
        >>> gj.Config(width=1)
        Traceback (most recent call last):
        graphst_jax.errors.InputError: `width` must be a whole number from 2 to 2048, not 1.
    """


class NonFiniteError(GraphSTError, FloatingPointError):
    """A loss term, or its gradient, became NaN or infinite.

    Example:
        >>> import graphst_jax as gj
        >>> city = gj.synthetic_city(16).to_city(slots=2)
        >>> gj.pretrain(city, losses={"restore": lambda record: record.clean.sum() / 0}, steps=1)
        Traceback (most recent call last):
        graphst_jax.errors.NonFiniteError: Loss term 'restore' is not finite at step 1. ...
    """


def _as_argument(flag: re.Match[str]) -> str:
    name, value = _ARGUMENTS.get(flag[1], flag[1]), flag[2]
    if value is None:
        return f"`{name}`"
    return f"{name}={value}" if re.fullmatch(r"-?[\d.]+", value) else f'{name}="{value}"'

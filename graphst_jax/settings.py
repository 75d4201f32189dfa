"""Frozen settings that check themselves and carry their own help, from which flags are made."""

import copy
import dataclasses
import math
import numbers
import typing
from collections.abc import Mapping
from typing import Any, Literal, Self

from graphst_jax.errors import InputError


def setting(default: Any, doc: str, *, low: float = -math.inf, high: float = math.inf) -> Any:
    """A field of `Settings`. A number must lie between `low` and `high`, inclusive."""
    return dataclasses.field(default=default, metadata={"doc": doc, "low": low, "high": high})


def choices_of(field: dataclasses.Field) -> tuple[str, ...]:
    """The values of a `Literal` field; empty for any other."""
    return typing.get_args(field.type) if typing.get_origin(field.type) is Literal else ()


def type_of(field: dataclasses.Field) -> Any:
    """The type of a field's values, `None` aside."""
    return str if choices_of(field) else (*typing.get_args(field.type), field.type)[0]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """Base of dataclasses whose fields are made by `setting`."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is None and field.default is None:
                continue
            if expected := _unmet_expectation(field, value):
                raise InputError(f"--{field.name} must be {expected}, not {value!r}.")
            # NumPy scalars become Python's, so that settings can be written as JSON.
            object.__setattr__(self, field.name, type_of(field)(value))

    @classmethod
    def among(cls, settings: Mapping[str, Any]) -> Self:
        """From those of `settings` that are its fields."""
        return cls(
            **{f.name: settings[f.name] for f in dataclasses.fields(cls) if f.name in settings}
        )

    def changed(self, base: Settings | None = None) -> list[str]:
        """The names of the fields that differ from those of `base`, or from their defaults."""
        base = base or type(self)()
        return [name for name, value in vars(self).items() if value != getattr(base, name)]

    def replace(self, **changes: Any) -> Self:
        names = [field.name for field in dataclasses.fields(self)]
        if unknown := sorted(changes.keys() - names):
            raise InputError(f"Unknown setting {unknown[0]!r}; choose from {', '.join(names)}.")
        return dataclasses.replace(self, **changes)

    def unchecked(self, **changes: Any) -> Self:
        """As `replace`, for settings that may hold traced numbers, which no check could read."""
        changed = copy.copy(self)
        vars(changed).update(changes)
        return changed


def _unmet_expectation(field: dataclasses.Field, value: Any) -> str | None:
    if choices := choices_of(field):
        return None if value in choices else "one of " + ", ".join(choices)
    if type_of(field) is str:
        return None if isinstance(value, str) else "text"
    low, high = field.metadata["low"], field.metadata["high"]
    whole = type_of(field) is int
    is_number = isinstance(value, numbers.Integral if whole else numbers.Real)
    if is_number and math.isfinite(value) and low <= value <= high:
        return None
    bounds = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
    return f"a {'whole' if whole else 'finite'} number {bounds}"

"""An objective is data: names mapped to weighted functions of one record."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import linen as nn

from graphst_jax.errors import GraphSTError, InputError

Params = dict[str, Any]

# Columns of the metrics that are not loss terms.
_RESERVED_NAMES = ("step", "loss")


class Term(NamedTuple):
    """One term of the objective.

    Attributes:
        function: From a step's record to a scalar. One that needs weights is a Flax module.
        weight: Its factor in the loss.

    Example:
        >>> import graphst_jax as gj
        >>> gj.Term(lambda record: (record.clean**2).mean(), 0.1).weight
        0.1
    """

    function: Callable[[Any], jax.Array]
    weight: float = 1.0


Objective = Mapping[str, Term]
Changes = Mapping[str, Term | Callable[[Any], jax.Array] | None]


def unweighted(names: Iterable[str]) -> Objective:
    """For a learner whose record is simply its terms' values, by name."""
    return {name: Term(operator.itemgetter(name)) for name in names}


def amend(objective: Objective, changes: Changes) -> Objective:
    """Replaces or adds the named terms (a bare function weighs 1), and drops those set to None."""
    amended = dict(objective)
    for name, change in changes.items():
        if change is not None:
            amended[name] = _checked(name, change if isinstance(change, Term) else Term(change))
        elif amended.pop(name, None) is None:
            raise InputError(f"No loss term {name!r} to drop; they are {', '.join(objective)}.")
    if not amended:
        raise InputError("Every loss term was dropped; keep or add at least one.")
    return amended


def _checked(name: str, term: Term) -> Term:
    weight = term.weight
    if name in _RESERVED_NAMES:
        raise InputError(f"The metrics use the name {name!r}; call the loss term something else.")
    function = as_part(term.function, f"Loss term {name!r}")
    if not math.isfinite(weight):
        raise InputError(f"Loss term {name!r} needs a finite weight, not {weight}.")
    return Term(function, float(weight))


def as_part(part: Any, called: str) -> Callable[..., Any]:
    """A function or a Flax module. A module's class stands for the module with its defaults."""
    if isinstance(part, type) and issubclass(part, nn.Module):
        try:
            return part()
        except TypeError as error:
            raise InputError(f"{called} needs arguments, so give an instance: {error}") from error
    if not callable(part):
        raise InputError(f"{called} must be a function or a Flax module.")
    return part


def init_part(part: Callable[..., Any] | None, key: jax.Array, *args: Any) -> Params:
    """The weights of a Flax module; none for a plain function."""
    return dict(part.init(key, *args).get("params", {})) if isinstance(part, nn.Module) else {}


def apply_part(part: Callable[..., Any], params: Params, *args: Any) -> Any:
    """Calls a Flax module with its weights, or a plain function."""
    return part.apply({"params": params}, *args) if isinstance(part, nn.Module) else part(*args)


def init_terms(objective: Objective, key: jax.Array, record: Any) -> Params:
    """The terms' own weights, by name. Traces each term, so a broken one fails before training."""
    params = {}
    for index, (name, term) in enumerate(objective.items()):
        try:
            params[name] = init_part(term.function, jax.random.fold_in(key, index), record)
            value = jnp.asarray(apply_part(term.function, params[name], record))
        except GraphSTError:
            raise
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
            raise InputError(f"Loss term {name!r} failed on the record: {reason}") from error
        if value.shape != ():
            raise InputError(f"Loss term {name!r} must return a scalar, not shape {value.shape}.")
    return params


def evaluate_terms(objective: Objective, params: Params, record: Any) -> dict[str, jax.Array]:
    """Each term's unweighted value."""
    return {
        name: jnp.asarray(apply_part(term.function, params[name], record), float)
        for name, term in objective.items()
    }


def total(objective: Objective, values: Mapping[str, jax.Array]) -> jax.Array:
    """The weighted sum of the terms' values."""
    return jnp.stack([term.weight * values[name] for name, term in objective.items()]).sum()

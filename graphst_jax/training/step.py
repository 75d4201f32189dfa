"""One optimisation step on an objective."""

import contextlib
import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from graphst_jax.training.devices import mean_over_keys
from graphst_jax.training.objective import Objective, Params, total


class State(NamedTuple):
    """All that a resumed run needs. Random keys are derived from the seed and `step`."""

    step: jax.Array
    params: Params
    optimizer_state: optax.OptState


class Info(NamedTuple):
    """What a step reports: the weighted loss, each term's value, and whether all was finite."""

    loss: jax.Array
    terms: dict[str, jax.Array]
    finite: jax.Array


@dataclasses.dataclass(frozen=True, eq=False)
class Trainer:
    """Minimises `objective`, whose terms' values `losses(params, data, key)` returns.

    A step takes the mean over `batch` keys, which the devices of `mesh` share out.
    """

    losses: Callable[[Params, Any, jax.Array], dict[str, jax.Array]]
    objective: Objective
    optimizer: optax.GradientTransformation
    batch: int = 1
    mesh: jax.sharding.Mesh | None = None
    precision: str = "float32"

    def init(self, params: Params) -> State:
        return State(jnp.zeros((), jnp.int32), params, self.optimizer.init(params))

    def gradients(self, params: Params, data: Any, key: jax.Array) -> tuple[Params, Info]:
        def loss(params: Params, data: Any, key: jax.Array) -> tuple[jax.Array, Any]:
            terms = self.losses(params, data, key)
            return total(self.objective, terms), terms

        def one(shared: tuple[Params, Any], key: jax.Array) -> Any:
            with _products_in(self.precision):
                return jax.value_and_grad(loss, has_aux=True)(*shared, key)

        (value, terms), gradients = (
            one((params, data), key)
            if self.batch == 1
            else mean_over_keys(one, (params, data), jax.random.split(key, self.batch), self.mesh)
        )
        finite = jnp.isfinite(value) & jnp.isfinite(optax.tree.norm(gradients))
        return gradients, Info(value, terms, finite)

    def step(self, state: State, data: Any, key: jax.Array) -> tuple[State, Info]:
        """Takes one step, or leaves `state` as it was if anything in it is not finite."""
        gradients, info = self.gradients(state.params, data, jax.random.fold_in(key, state.step))
        updates, optimizer_state = self.optimizer.update(
            gradients, state.optimizer_state, state.params
        )
        stepped = State(state.step + 1, optax.apply_updates(state.params, updates), optimizer_state)
        info = info._replace(finite=info.finite & jnp.isfinite(optax.tree.norm(stepped.params)))
        return optax.tree.where(info.finite, stepped, state), info


def _products_in(precision: str) -> contextlib.AbstractContextManager:
    if precision == "float32":
        return contextlib.nullcontext()
    return jax.default_matmul_precision(precision)

"""Trains a backbone on the early part of a series, and keeps its best epoch on the next part."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import linen as nn

from graphst_jax.errors import InputError
from graphst_jax.evaluation.config import ForecastConfig
from graphst_jax.training.loop import train
from graphst_jax.training.objective import Params, unweighted
from graphst_jax.training.step import Trainer

MAX_REGIONS = 2000
_CUT = 0.3


class Inputs(NamedTuple):
    """What a backbone sees.

    Attributes:
        history: (steps, regions, ...) the series as its input.
        targets: Likewise, what it should predict; NaN where that does not count.
        graph: In the backbone's own form.
        vectors: (regions, width); zeros for no embedding.
        tuning: 1 to train the vectors too, and 0 to freeze them.
    """

    history: Any
    targets: Any
    graph: Any
    vectors: Any
    tuning: float


@dataclasses.dataclass(frozen=True)
class Backbone:
    """A module from `batch` windows of `window` steps, or from one if that is None, to the next."""

    module: nn.Module
    window: int
    batch: int | None

    def windows(self, inputs: Inputs, steps: jax.Array) -> jax.Array:
        """The history before each of `steps`."""
        return inputs.history[steps[..., None] + jnp.arange(-self.window, 0)]

    def predict(self, params: Params, inputs: Inputs, windows: jax.Array) -> Any:
        vectors = inputs.vectors + inputs.tuning * params["tuned"]
        return self.module.apply({"params": params["backbone"]}, windows, inputs.graph, vectors)

    def fit(
        self,
        inputs: Inputs,
        training: np.ndarray,
        validate: Callable[[Params], float],
        config: ForecastConfig,
    ) -> Params:
        """`training` has the steps to predict. The weights with the lowest `validate` are kept."""
        assert config.epochs
        per_epoch = -(-len(training) // (self.batch or 1))
        planned_steps = None if config.patience else per_epoch * config.epochs
        trainer = self._trainer(config.learning_rate, planned_steps)
        init_key, key = jax.random.split(jax.random.key(config.seed))
        data = jax.device_put((inputs, training))
        state = trainer.init(self._init(init_key, data[0]))
        best, least, setbacks = state.params, np.inf, 0
        for epoch in range(1, config.epochs + 1):
            state, _ = train(trainer, state, data, key, steps=epoch * per_epoch)
            if (error := validate(state.params)) < least:
                best, least = state.params, error
            elif config.patience:
                if (setbacks := setbacks + 1) == config.patience:
                    break
                rate = jnp.float32(config.learning_rate * _CUT**setbacks)
                slower = optax.tree.set(state.optimizer_state, learning_rate=rate)
                state = state._replace(optimizer_state=slower)
        return best

    @functools.partial(jax.jit, static_argnums=0)
    def _init(self, key: jax.Array, inputs: Inputs) -> Params:
        windows = self.windows(inputs, jnp.full(self.batch or (), self.window))
        weights = self.module.init(key, windows, inputs.graph, inputs.vectors)["params"]
        return {"backbone": weights, "tuned": jnp.zeros_like(inputs.vectors)}

    @functools.lru_cache(8)  # noqa: B019  # so that every embedding shares one compiled step
    def _trainer(self, rate: float, steps: int | None) -> Trainer:
        """The rate decays over `steps`; without them, it is part of the state."""

        def losses(params: Params, data: Any, key: jax.Array) -> dict[str, jax.Array]:
            inputs, training = data
            chosen = jax.random.choice(key, training, (self.batch,) if self.batch else ())
            targets = inputs.targets[chosen]
            predicted = self.predict(params, inputs, self.windows(inputs, chosen))
            errors = jnp.where(jnp.isnan(targets), 0, predicted - jnp.nan_to_num(targets))
            return {"error": jnp.sum(errors**2) / jnp.maximum(jnp.sum(~jnp.isnan(targets)), 1)}

        if steps is None:
            adam = optax.inject_hyperparams(optax.adam)(learning_rate=jnp.float32(rate))
        else:
            schedule = optax.warmup_cosine_decay_schedule(rate / 10, rate, steps // 20, steps + 1)
            adam = optax.adam(schedule)
        optimizer = optax.chain(optax.clip_by_global_norm(1.0), adam)
        return Trainer(losses, unweighted(["error"]), optimizer)


def split_in_time(
    usable: np.ndarray, starts: tuple[int, int], ahead: int, need: str
) -> list[np.ndarray]:
    """The `usable` steps of the training, validation and test periods, which have these `starts`.

    A forecast of `ahead` steps stays within its period.
    """
    bounds = zip((0, *starts), (*starts, np.inf), strict=True)
    parts = [usable[(usable >= first) & (usable + ahead <= end)] for first, end in bounds]
    if not all(map(len, parts)):
        raise InputError(
            f"The series is too short: training, validation and test each need {need}. "
            "Give a longer period."
        )
    return parts


def check_regions(regions: int) -> None:
    if regions > MAX_REGIONS:
        raise InputError(f"{regions:,} regions: the limit of forecasting is {MAX_REGIONS:,}.")

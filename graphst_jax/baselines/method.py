"""What a comparison method is, and a run of one."""

import dataclasses
from collections.abc import Callable, Mapping, Set
from typing import Any, NamedTuple, Self

import jax
import numpy as np
import optax
from flax import linen as nn

from graphst_jax.city.config import Config
from graphst_jax.city.data.city import City
from graphst_jax.city.features.scaling import MEAN_SQUARE_LENGTH, centre_and_scale
from graphst_jax.city.fitted import finite
from graphst_jax.city.pretraining import Swaps, only_city
from graphst_jax.city.results.embeddings import Embeddings
from graphst_jax.errors import InputError
from graphst_jax.training.objective import Objective, Params, unweighted
from graphst_jax.training.step import State, Trainer

# Most of these methods hold a matrix of all pairs of regions, or a message for every edge.
MAX_REGIONS, MAX_PAIR_SLOTS, MAX_LINKS = 3000, 60_000_000, 3_000_000
_FLAGS = {"pois": "--pois", "flows": "--trips"}


class Method(NamedTuple):
    """A comparison method.

    Attributes:
        build: From a city and the settings to a Flax module and the arrays that it takes. Its
            `losses(arrays, key)` gives scalars by name, and `embed(arrays)` a row per region.
        steps, learning_rate: Its own, unless the user sets others. The optimizer is Adam.
        needs: The fields of `City` that it cannot do without.
        l2: The weight penalty.
        reads: The fields of `Config` that `build` reads; any of them unless it says.
    """

    build: Callable[[City, Config], tuple[nn.Module, Any]]
    steps: int
    learning_rate: float
    needs: tuple[str, ...] = ()
    l2: float = 0.0
    reads: Set[str] = frozenset(vars(Config()))

    @property
    def traced(self) -> tuple[str, ...]:
        return ()

    def defaults(self, cities: Mapping[str, City]) -> Mapping[str, float]:
        return {"steps": self.steps, "learning_rate": self.learning_rate}

    def settings(self, swaps: Swaps) -> Set[str]:
        training = {"steps", "learning_rate"} if self.steps else set()
        return {"method", "seed", "width", *training, *self.reads}

    def check(self, cities: Mapping[str, City], config: Config) -> None:
        city = only_city(cities, f"--method={config.method}")
        for field in self.needs:
            if getattr(city, field) is None:
                raise InputError(
                    f"--method={config.method} needs {_FLAGS[field]}, and this city has none."
                )
        for count, limit, what in (
            (city.regions, MAX_REGIONS, "regions"),
            (city.regions**2 * city.slots, MAX_PAIR_SLOTS, "regions² × slots"),
            (0 if city.flows is None else city.flows.nnz, MAX_LINKS, "links between slots"),
        ):
            if count > limit:
                raise InputError(
                    f"{count:,} {what}: the limit of the comparison methods is {limit:,}. "
                    "Use larger regions, fewer slots, or --method=graphst."
                )

    def objective(self, config: Config, swaps: Swaps) -> Objective:
        return {}

    def prepare(self, cities: Mapping[str, City], config: Config, swaps: Swaps) -> MethodRun:
        (city,) = cities.values()
        return MethodRun.prepare(self, city, config)


@dataclasses.dataclass(frozen=True, eq=False)
class MethodRun:
    """A `Run` of a comparison method."""

    city: City
    config: Config
    module: nn.Module
    trainer: Trainer
    feed: Any
    start: State
    key: jax.Array
    unread_settings: Set[str] = frozenset()

    @classmethod
    def prepare(cls, method: Method, city: City, config: Config) -> Self:
        module, arrays = method.build(city, config)
        arrays = jax.device_put(arrays)
        init_key, train_key = jax.random.split(jax.random.key(config.seed))

        def losses(params: Params, arrays: Any, key: jax.Array) -> Any:
            dropout = {"dropout": jax.random.fold_in(key, 1)}
            return module.apply({"params": params}, arrays, key, method="losses", rngs=dropout)

        def init(key: jax.Array, arrays: Any) -> Params:
            return dict(module.init(key, arrays, key, method="losses").get("params", {}))

        params = jax.jit(init)(init_key, arrays)
        objective = unweighted(jax.eval_shape(losses, params, arrays, init_key))
        optimizer = optax.chain(
            optax.add_decayed_weights(method.l2), optax.adam(config.learning_rate)
        )
        trainer = Trainer(losses, objective, optimizer)
        return cls(city, config, module, trainer, arrays, trainer.init(params), train_key)

    @property
    def summary(self) -> str:
        return f"The method is {self.config.method}."

    def finish(self, params: Params) -> tuple[None, Embeddings]:
        """No model: most of these methods cannot embed new data."""
        embed = jax.jit(self.module.apply, static_argnames="method")
        rows = finite(embed({"params": params}, self.feed, method="embed"))
        rows = centre_and_scale(rows[:, : self.config.width], MEAN_SQUARE_LENGTH)
        return None, Embeddings.of(self.city, rows.astype(np.float32), notes=self.city.notes)

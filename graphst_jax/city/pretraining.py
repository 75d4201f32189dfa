"""A run of GraphST in either form: its swapped parts, its trainer and its first state."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Set
from typing import Any, Protocol, Self

import jax
import optax

from graphst_jax.city.augmenter import Augmenter
from graphst_jax.city.config import ATTACK_SETTINGS, STEP_NUMBERS, Config
from graphst_jax.city.contrast import Contrast, info_nce
from graphst_jax.city.data.city import City
from graphst_jax.city.encoders import GraphEncoder
from graphst_jax.city.fitted import Model
from graphst_jax.city.losses import objective_of
from graphst_jax.city.model import GraphST
from graphst_jax.city.results.embeddings import Embeddings
from graphst_jax.errors import InputError
from graphst_jax.graphs.blocks import BlockCutter
from graphst_jax.training.devices import mesh_for
from graphst_jax.training.objective import Changes, Objective, Params, as_part
from graphst_jax.training.step import State, Trainer


@dataclasses.dataclass(frozen=True, eq=False)
class Swaps:
    """The parts that a user may bring in place of the built-in ones; see `pretrain`."""

    losses: Changes | None = None
    contrast: Contrast = info_nce
    augmenter: Augmenter | None = None
    encoder: GraphEncoder | None = None
    optimizer: optax.GradientTransformation | None = None

    def __post_init__(self) -> None:
        for name in {"augmenter", "encoder"} & set(self.given):
            object.__setattr__(self, name, as_part(getattr(self, name), f"--{name}"))

    @classmethod
    def among(cls, options: Mapping[str, Any]) -> tuple[Self, dict[str, Any]]:
        """The swaps in `options`, and the other options."""
        names = vars(cls())
        others = {name: value for name, value in options.items() if name not in names}
        return cls(**{name: options[name] for name in names.keys() & options}), others

    @property
    def given(self) -> list[str]:
        return [name for name, part in vars(self).items() if part and part is not info_nce]


class GraphSTLearner:
    """What the learners of both forms share."""

    traced: tuple[str, ...] = STEP_NUMBERS

    def settings(self, swaps: Swaps) -> Set[str]:
        unread = {"learning_rate", "weight_decay"} if swaps.optimizer else set()
        return {*vars(Config()), *vars(swaps)} - unread

    def objective(self, config: Config, swaps: Swaps) -> Objective:
        return objective_of(config, swaps.losses)


def only_city(cities: Mapping[str, City], learner: str) -> City:
    if len(cities) > 1:
        raise InputError(f"{learner} learns one city at a time. Only the default takes several.")
    return next(iter(cities.values()))


class Pool(Protocol):
    """Data on the device, from which a step draws `blocks` blocks."""

    @property
    def cutter(self) -> BlockCutter: ...
    @property
    def blocks(self) -> int: ...
    @property
    def summary(self) -> str: ...
    @property
    def feed(self) -> Any:
        """What the step is given: the pool, or anything smaller that can `draw` the same."""

    def draw(self, key: jax.Array) -> Any: ...


@dataclasses.dataclass(frozen=True, eq=False)
class Pretraining:
    """A run that is ready to start: pass its parts to `train`, and the weights to `finish`."""

    model: GraphST
    optimizer: optax.GradientTransformation | None
    trainer: Trainer
    data: Any
    feed: Any
    init_key: jax.Array
    key: jax.Array
    finish: Callable[[Params], tuple[Model, Embeddings]]

    @classmethod
    def prepare(
        cls,
        form: type[GraphST],
        config: Config,
        swaps: Swaps,
        data: Pool,
        *keys: jax.Array,
        finish: Callable[[Params], tuple[Model, Embeddings]],
    ) -> Self:
        """The `keys` are for the first weights, and for training."""
        init_key, train_key = keys
        parts = swaps.losses, swaps.augmenter, swaps.contrast, swaps.encoder
        model = form(config, *parts, data.cutter.max_edges)
        trainer = trainer_of(model, data.blocks, swaps.optimizer)
        return cls(model, swaps.optimizer, trainer, data, data.feed, init_key, train_key, finish)

    @functools.cached_property
    def start(self) -> State:
        """Compiled on demand, since a sweep makes the first states of its runs together."""
        start = functools.partial(first_state, self.model, self.trainer)
        return jax.jit(start)(self.feed, self.init_key)

    @property
    def summary(self) -> str:
        return self.data.summary

    @functools.cached_property
    def unread_settings(self) -> frozenset[str]:
        """Those that have no effect on this run, beyond what its learner declares."""
        block = jax.eval_shape(type(self.feed).draw, self.feed, self.key)
        attacks = self.model.reads("perturbation", self.start.params, block)
        return frozenset() if attacks else ATTACK_SETTINGS


def first_state(model: GraphST, trainer: Trainer, feed: Any, key: jax.Array) -> State:
    return trainer.init(model.init(key, feed.draw(key)))


def trainer_of(
    model: GraphST, blocks: int, optimizer: optax.GradientTransformation | None = None
) -> Trainer:
    """The default optimizer is AdamW. On the graph of regions its rate decays along a cosine."""

    def losses(params: Params, feed: Any, key: jax.Array) -> dict[str, jax.Array]:
        block_key, noise_key = jax.random.split(key)
        return model.losses(params, feed.draw(block_key), noise_key)

    config = model.config
    if optimizer is None:
        rate: Any = config.learning_rate
        if not config.is_multiview:
            rate = optax.cosine_decay_schedule(rate, config.steps or 1)
        optimizer = optax.adamw(rate, weight_decay=config.weight_decay)
    return Trainer(losses, model.objective, optimizer, blocks, mesh_for(blocks), config.precision)

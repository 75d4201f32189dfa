"""What can learn a city's embeddings, and the table of all that do."""

import importlib
import pkgutil
from collections.abc import Set
from typing import Any, NamedTuple, Protocol

import jax
import optax

from graphst_jax.city.augmenter import Augmenter, VariationalAugmenter
from graphst_jax.city.config import LEARNING_RATE, STEPS, Config
from graphst_jax.city.contrast import Contrast, info_nce
from graphst_jax.city.data.city import City
from graphst_jax.city.fitted import Model
from graphst_jax.city.model import GraphST
from graphst_jax.city.pretraining import Pretraining
from graphst_jax.city.results.embeddings import Embeddings
from graphst_jax.errors import InputError
from graphst_jax.training.objective import Changes, Objective, Params
from graphst_jax.training.step import State, Trainer

_PLUGINS = "graphst_jax.baselines.methods"


class Swaps(NamedTuple):
    """The parts that a user may bring in place of the built-in ones; see `pretrain`."""

    losses: Changes | None = None
    contrast: Contrast = info_nce
    augmenter: Augmenter | None = None
    optimizer: optax.GradientTransformation | None = None

    @property
    def given(self) -> list[str]:
        return [name for name, part in self._asdict().items() if part and part is not info_nce]


class Run(Protocol):
    """A run that is ready to start: pass its parts to `train`, and the result to `finish`."""

    @property
    def trainer(self) -> Trainer: ...
    @property
    def feed(self) -> Any: ...
    @property
    def start(self) -> State: ...
    @property
    def key(self) -> jax.Array: ...
    @property
    def summary(self) -> str: ...
    @property
    def unread_settings(self) -> Set[str]: ...

    def finish(self, params: Params) -> tuple[Model | None, Embeddings]: ...


class Learner(Protocol):
    """A method, with the `steps` and `learning_rate` that it takes unless the user sets others."""

    @property
    def steps(self) -> int: ...
    @property
    def learning_rate(self) -> float: ...

    def settings(self, swaps: Swaps) -> Set[str]:
        """The fields of `Config` and of `Swaps` that it reads."""

    def check(self, city: City, config: Config) -> None:
        """Refuses a city that it cannot take, before any work is done."""

    def objective(self, config: Config, swaps: Swaps) -> Objective:
        """Its terms, as far as a user can change them."""

    def prepare(self, city: City, config: Config, swaps: Swaps) -> Run: ...


class GraphSTLearner:
    steps, learning_rate = STEPS, LEARNING_RATE

    def settings(self, swaps: Swaps) -> Set[str]:
        every = {*vars(Config()), *Swaps._fields}
        return every - {"learning_rate", "weight_decay"} if swaps.optimizer else every

    def check(self, city: City, config: Config) -> None:
        pass

    def objective(self, config: Config, swaps: Swaps) -> Objective:
        return model_of(config, swaps).objective

    def prepare(self, city: City, config: Config, swaps: Swaps) -> Run:
        return Pretraining.prepare(city, model_of(config, swaps), swaps.optimizer)


def model_of(config: Config, swaps: Swaps) -> GraphST:
    return GraphST(config, swaps.losses, swaps.augmenter or VariationalAugmenter(), swaps.contrast)


def learner_names() -> list[str]:
    """GraphST, and then a comparison method for each file in `baselines/methods`."""
    files = pkgutil.iter_modules(importlib.import_module(_PLUGINS).__path__)
    return ["graphst", *(file.name for file in files)]


def learner_named(name: str) -> Learner:
    if name not in learner_names():
        raise InputError(f"Unknown --method {name!r}; choose from {', '.join(learner_names())}.")
    return (
        GraphSTLearner()
        if name == "graphst"
        else importlib.import_module(f"{_PLUGINS}.{name}").METHOD
    )

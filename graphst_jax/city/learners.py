"""What can learn a city's embeddings, and the table of all that do."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping, Set
from typing import Any, Protocol

import jax

from graphst_jax.city.config import Config
from graphst_jax.city.data.city import City
from graphst_jax.city.fitted import Model
from graphst_jax.city.multiview.learner import MultiViewLearner
from graphst_jax.city.pretraining import Swaps
from graphst_jax.city.regional.learner import RegionalLearner
from graphst_jax.city.results.embeddings import Embeddings
from graphst_jax.errors import InputError
from graphst_jax.training.objective import Objective, Params
from graphst_jax.training.step import State, Trainer

_PLUGINS = "graphst_jax.baselines.methods"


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
    @property
    def finish(self) -> Callable[[Params], tuple[Model | None, Embeddings]]: ...


class Learner(Protocol):
    """A method. It is given cities by name; most take only one."""

    @property
    def traced(self) -> tuple[str, ...]:
        """The settings in which runs can differ, besides the seed, and train under one vmap."""

    def defaults(self, cities: Mapping[str, City]) -> Mapping[str, Any]:
        """Its own values for settings that the user has left at None, such as `steps`."""

    def settings(self, swaps: Swaps) -> Set[str]:
        """The fields of `Config` and of `Swaps` that it reads."""

    def check(self, cities: Mapping[str, City], config: Config) -> None:
        """Refuses what it cannot take, before any work is done."""

    def objective(self, config: Config, swaps: Swaps) -> Objective:
        """Its terms, as far as a user can change them."""

    def prepare(self, cities: Mapping[str, City], config: Config, swaps: Swaps) -> Run: ...


def learners() -> dict[str, Callable[[Config], Learner]]:
    """GraphST, and then a comparison method for each file in `baselines/methods`."""

    def plugin(config: Config) -> Learner:
        return importlib.import_module(f"{_PLUGINS}.{config.method}").METHOD

    def graphst(config: Config) -> Learner:
        return MultiViewLearner() if config.is_multiview else RegionalLearner()

    files = pkgutil.iter_modules(importlib.import_module(_PLUGINS).__path__)
    return {"graphst": graphst} | {file.name: plugin for file in files}


def learner_of(config: Config) -> Learner:
    if config.method not in (table := learners()):
        raise InputError(f"Unknown --method {config.method!r}; choose from {', '.join(table)}.")
    return table[config.method](config)

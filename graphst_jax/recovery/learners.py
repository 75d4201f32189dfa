"""The ways to learn a graph: one protocol, and one table from `--method` to each learner."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

import jax
import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.recovery.config import RecoveryConfig
from graphst_jax.recovery.discovery.forecast import Autoregression
from graphst_jax.recovery.discovery.learner import discover
from graphst_jax.recovery.graph import Forecaster, Graph
from graphst_jax.recovery.metro.article import OBJECTIVE, ArticleLearner, corrupt
from graphst_jax.recovery.metro.linear import LinearModel, StepPairs, node_means
from graphst_jax.recovery.metro.markov import fit_markov
from graphst_jax.recovery.series import Series
from graphst_jax.runs.folder import RunFolder
from graphst_jax.training.loop import Metrics, train
from graphst_jax.training.objective import Objective

_READ_BY_ALL = frozenset({"method", "holdout", "seed"})


class Task(NamedTuple):
    """What a learner is given. The true graph is no part of it.

    Attributes:
        cut: The first held-out row, which a forecaster must not see; None if there is none.
        claim: Takes the run's folder, if it has one. A learner that saves checkpoints calls this
            once its inputs have proved usable, so that a refusal leaves nothing behind.
    """

    measures: tuple[Series, ...]
    cut: int | None
    config: RecoveryConfig
    prior: np.ndarray | None
    objective: Objective
    claim: Callable[[], RunFolder | None]
    progress: bool


class Learned(NamedTuple):
    """`forecaster` is of the first measure, and None if nothing is held out."""

    graph: Graph
    forecaster: Forecaster | None
    metrics: list[Metrics]


class Learner(Protocol):
    @property
    def reads(self) -> frozenset[str]:
        """The settings that it reads, with "prior", "loss" and "measures" if it takes those."""

    @property
    def objective(self) -> Objective:
        """The loss terms that it trains on, if any."""

    def learn(self, task: Task) -> Learned: ...


class Discovery:
    """The default, whose stages are in discovery/."""

    reads = frozenset({"lags", "prior", "measures"})
    objective: Objective = {}  # noqa: RUF012

    def learn(self, task: Task) -> Learned:
        lags = task.config.lags
        graph = discover(task.measures, lags=lags, prior=task.prior, progress=task.progress)
        forecaster = Autoregression.fit(task.measures[0], task.cut, lags) if task.cut else None
        return Learned(graph, forecaster, [])


class Markov:
    """The article's baseline."""

    reads = frozenset({"min_weight"})
    objective: Objective = {}  # noqa: RUF012

    def learn(self, task: Task) -> Learned:
        (series,), least = task.measures, task.config.min_weight
        early = fit_markov(series.rows(0, task.cut), min_weight=least) if task.cut else None
        return Learned(fit_markov(series, min_weight=least).graph(), early, [])


@dataclasses.dataclass(frozen=True)
class GradientTrained:
    """The article's learners, which train once, on the rows that are not held out."""

    reads: frozenset[str]
    objective: Objective = dataclasses.field(default_factory=lambda: OBJECTIVE)

    def learn(self, task: Task) -> Learned:
        series, config = task.measures[0].rows(0, task.cut), task.config
        learner = ArticleLearner(series.nodes, config, task.objective)
        trainer, pairs = learner.trainer(), jax.device_put(StepPairs.of(series))
        init_key, key = jax.random.split(jax.random.key(config.seed))
        start = None
        if task.prior is not None:
            start = _as_shares(corrupt(task.prior, config.corruption, config.seed))
        state = trainer.init(jax.jit(learner.init)(init_key, pairs, start))
        folder = task.claim()
        state, earlier = folder.resume(state) if folder else (state, [])
        state, metrics = train(
            trainer, state, pairs, key, steps=config.steps, recorder=folder, progress=task.progress
        )
        weights = np.asarray(learner.adjacency(state.params)[0])
        model = LinearModel(weights, node_means(series), config.min_weight)
        return Learned(model.graph(), model if task.cut else None, earlier + metrics)


_TRAINING = frozenset(
    {"prior", "loss", "min_weight", "positivity", "top_k", "gradient", "corruption"}
    | {"steps", "batch", "learning_rate"}
)
LEARNERS: Mapping[str, Learner] = {
    "auto": Discovery(),
    "matrix": GradientTrained(_TRAINING),
    "embedding": GradientTrained(_TRAINING | {"width"}),
    "markov": Markov(),
}


def learner_for(config: RecoveryConfig, **given: bool) -> Learner:
    """The learner of `config.method`, unless it would ignore a setting or a `given` input."""
    learner = LEARNERS[config.method]
    asked = [*config.changed(), *(name for name, is_given in given.items() if is_given)]
    for name in (name for name in asked if name not in learner.reads | _READ_BY_ALL):
        what = "More than one --series" if name == "measures" else f"--{name}"
        raise InputError(
            f"{what} does not apply to --method={config.method}; "
            "leave it out, or choose a method that uses it."
        )
    return learner


def _as_shares(graph: np.ndarray) -> np.ndarray:
    """A starting graph in which, unless it says otherwise, whoever does not move stays."""
    graph = np.abs(graph)
    if graph.diagonal().any():
        return graph
    if (leaving := graph.sum(axis=1, keepdims=True)).max() >= 1:
        graph /= 2 * np.maximum(leaving, 1e-30)
    return graph + np.diag(1 - graph.sum(axis=1))

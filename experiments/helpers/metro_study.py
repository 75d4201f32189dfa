"""What the metro studies share: their learners, many runs under one vmap, and their output."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np
from absl import flags
from matplotlib.axes import Axes

import graphst_jax as gst
from graphst_jax.cli import command
from graphst_jax.recovery.discovery.forecast import Autoregression
from graphst_jax.recovery.discovery.learner import discover
from graphst_jax.recovery.graph import Graph
from graphst_jax.recovery.metrics import Match
from graphst_jax.recovery.metro.article import ArticleLearner
from graphst_jax.recovery.metro.linear import LinearModel, StepPairs, node_means
from graphst_jax.recovery.metro.network import article_network
from graphst_jax.training.loop import chunked

NETWORK = article_network()
TRUTH = NETWORK.transition()
LEARNERS = {
    "matrix, ReLU": {"method": "matrix", "gradient": "masked"},
    "matrix, exp": {"method": "matrix", "gradient": "masked", "positivity": "exp"},
    "embedding, ReLU": {"method": "embedding", "gradient": "masked"},
    "embedding, exp": {"method": "embedding", "gradient": "masked", "positivity": "exp"},
    "matrix, ReLU, through": {"method": "matrix"},
    "embedding, ReLU, through": {"method": "embedding"},
}
"""The article's four as written, and two whose gradient passes through ReLU and top-k."""

COLOURS = {"learned": "#3b6ea5", "correct": "#2a9d6f", "missed": "#e09f1f", "false": "#d1344b"}

_CHUNK = 1000


class Default(NamedTuple):
    """The default learner, with the interface of the article's models."""

    found: Graph
    forecast: Callable[[gst.Series, int], np.ndarray]

    @classmethod
    def fit(cls, series: gst.Series, cut: int) -> Default:
        return cls(discover([series.rows(0, cut)]), Autoregression.fit(series, cut).forecast)

    def graph(self) -> Graph:
        return self.found


def learners(values: flags.FlagValues) -> dict[str, gst.RecoveryConfig]:
    base = gst.RecoveryConfig(steps=values.steps, top_k=values.top_k)
    return {name: base.replace(**changes) for name, changes in LEARNERS.items()}


def train_many(
    config: gst.RecoveryConfig,
    runs: Sequence[gst.Series],
    *,
    starts: np.ndarray | None = None,
    stops: Iterable[int] | None = None,
) -> Iterator[list[LinearModel]]:
    """Trains on every series at once, and yields the models at each of `stops`, or at the end."""
    learner = ArticleLearner(runs[0].nodes, config)
    trainer = learner.trainer()
    pairs = jax.device_put(StepPairs(*map(np.stack, zip(*map(StepPairs.of, runs), strict=True))))
    init_keys, keys = jax.random.split(jax.random.key(config.seed), (2, len(runs)))
    state = jax.jit(jax.vmap(lambda *given: trainer.init(learner.init(*given))))(
        init_keys, pairs, starts
    )
    advance = jax.jit(jax.vmap(chunked(trainer), in_axes=(0, 0, 0, None)))
    adjacency = jax.jit(jax.vmap(lambda params: learner.adjacency(params)[0]))
    means, done = list(map(node_means, runs)), 0
    for stop in [config.steps] if stops is None else stops:
        while done < stop:
            count = min(_CHUNK, int(stop) - done)
            state, done = advance(state, pairs, keys, count)[0], done + count
        found = zip(np.asarray(adjacency(state.params)), means, strict=True)
        yield [LinearModel(weights, mean, config.min_weight) for weights, mean in found]


def precision_and_recall(weights: np.ndarray, truth: np.ndarray = TRUTH) -> tuple[float, float]:
    match = Match.of(weights, truth)
    return match.precision, match.recall


class Link(NamedTuple):
    source: int
    target: int
    kind: str


def links(weights: np.ndarray, truth: np.ndarray | None) -> list[Link]:
    """Each learned or true link with its kind, a key of `COLOURS`. Errors come last, so on top."""
    found = weights != 0
    kinds = {"learned": found}
    if truth is not None:
        real = truth != 0
        kinds = {"correct": found & real, "missed": real & ~found, "false": found & ~real}
    return [
        Link(source, target, kind)
        for kind, mask in kinds.items()
        for source, target in np.argwhere(mask).tolist()
        if source != target
    ]


def draw_stations(axes: Axes, weights: np.ndarray, title: str) -> None:
    """The article's network, with the learned links between its stations coloured by kind."""
    points = np.array([NETWORK.positions[station] for station in NETWORK.stations])
    for source, target, kind in links(NETWORK.by_station(weights), NETWORK.by_station(TRUTH)):
        style = {"color": COLOURS[kind], "connectionstyle": "arc3,rad=0.15", "arrowstyle": "->"}
        style |= {"alpha": 0.35, "lw": 0.6} if kind == "false" else {}
        axes.annotate("", points[target], points[source], arrowprops=style)
    axes.scatter(*points.T, s=12, color="#333", zorder=3)
    axes.set_title(title, fontsize=9)
    axes.margins(0.08)
    axes.set_axis_off()


def study(usage: str, main: Callable[[flags.FlagValues], None]) -> command.Command:
    def define(values: flags.FlagValues) -> None:
        flags.DEFINE_string("out", "runs/metro", "The folder for the results.", flag_values=values)
        defaults = gst.RecoveryConfig()
        for name, default, least, doc in (
            ("seeds", 5, 1, "Runs of each case."),
            ("steps", defaults.steps, 1, "Training steps."),
            ("top_k", defaults.top_k, 0, "A source keeps k + 1 weights; 0 keeps all."),
        ):
            flags.DEFINE_integer(name, default, doc, lower_bound=least, flag_values=values)

    def quietly(values: flags.FlagValues) -> None:
        logging.getLogger("graphst_jax").setLevel(logging.WARNING)
        main(values)

    return command.Command(usage, define, quietly)

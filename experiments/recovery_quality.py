"""Scores the default learner on simulated series, with the nodes shuffled.

python experiments/recovery_quality.py [--parts=family,lorenz,gates,independent,small,london]

London needs GRAPHST_DATA. benchmarks/recovery_sets.py scores the public series.
"""

import functools
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from absl import flags
from helpers.network_data import Known, london
from helpers.simulated_series import HELD_OUT, KINDS, Simulated, lorenz_96, simulated
from scipy import signal

import graphst_jax as gj
from graphst_jax.cli import command
from graphst_jax.recovery.discovery.learner import discover
from graphst_jax.recovery.graph import Graph
from graphst_jax.recovery.metrics import Match, best_f1
from graphst_jax.recovery.metro.linear import StepPairs
from graphst_jax.recovery.metro.markov import least_squares
from graphst_jax.recovery.metro.network import along, article_network
from graphst_jax.recovery.metro.simulator import Noise, simulate

Rows = Iterator[list[str]]

CASES = {
    "state, level 1": (Noise(state_multiplicative=1.0), 256),
    "readings, level 0.5": (Noise(reading_multiplicative=0.5), 1024),
    "readings, level 1": (Noise(reading_multiplicative=1.0), 4096),
}
INDEPENDENT = {
    "white": [1],
    "AR(1) of 0.9": [1, -0.9],
    "AR(2)": [1, -1.8, 0.9],
    "random walk": [1, -1],
    "a season of 12": [1, *[0] * 11, -0.8],
}
_CONFIDENCES = (0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1.0)


class Scored(NamedTuple):
    """One series.

    Attributes:
        selected: Whether each selected link is true.
        confidence: Of each ordered pair, and `is_link` whether it is true.
    """

    selected: np.ndarray
    recall: float
    average_precision: float
    confidence: np.ndarray
    is_link: np.ndarray

    @classmethod
    def of(cls, drawn: Simulated, seed: int) -> Scored:
        known = Known((drawn.series,), drawn.truth, directed=True).shuffled(seed)
        graph, truth = known.learned(), known.truth
        selected = known.verdicts(graph)[:, 0] == 1
        others = ~np.eye(len(truth), dtype=bool)
        figures = (np.nan, np.nan)  # a small system may be drawn without any link
        if truth.any():
            figures = (known.match(graph).recall, known.average_precision(graph.scores))
        assert graph.confidence is not None
        return cls(selected, *figures, graph.confidence[others], truth[others])


def learned(values: np.ndarray) -> Graph:
    return discover([gj.Series.from_array(values)])


def uneven(seed: int) -> np.ndarray:
    """A ring crossed by a branching line, with each share changed by up to a half."""
    lines = {"ring": along("ABCDEF", loop=True), "line": along("XBYEZ") + along("YPQ")}
    moves = gj.Network(lines).transition()
    np.fill_diagonal(moves, 0)
    moves *= np.random.default_rng(seed).uniform(0.5, 1.5, moves.shape)
    moves /= np.maximum(1, moves.sum(axis=1, keepdims=True) / 0.9)
    return moves + np.diag(1 - moves.sum(axis=1))


def family(seeds: Iterable[int]) -> Rows:
    scored = {seed: Scored.of(simulated(seed), seed) for seed in seeds}
    groups = {
        kind.__name__.replace("_", " "): [s for seed, s in scored.items() if seed % len(KINDS) == n]
        for n, kind in enumerate(KINDS)
    }
    yield ["Kind", "Series", "Selected links", "False", "Recall", "Average precision"]
    for name, group in (groups | {"All": list(scored.values())}).items():
        selected = np.concatenate([one.selected for one in group])
        means = np.nanmean([(one.recall, one.average_precision) for one in group], axis=0)
        counts = [str(len(group)), f"{len(selected):,}", f"{1 - selected.mean():.1%}"]
        yield [name, *counts, *map("{:.2f}".format, means)]
    confidence = np.concatenate([one.confidence for one in scored.values()])
    is_link = np.concatenate([one.is_link for one in scored.values()])
    for low, high in itertools.pairwise(_CONFIDENCES):
        found = is_link[(low < confidence) & (confidence <= high)]
        false = f"{1 - found.mean():.1%}"
        yield [f"Confidence {low} to {high}", "", f"{len(found):,}", false, "", ""]


def lorenz(seeds: int) -> Rows:
    yield ["Lorenz-96, forcing", "Mean F1", "Least F1"]
    for forcing in (10, 40):
        drawn = (lorenz_96(HELD_OUT + seed, forcing=forcing) for seed in range(seeds))
        known = [Known((x.series,), x.truth, directed=True).shuffled(0) for x in drawn]
        f1 = [one.match(one.learned()).f1 for one in known]
        yield [str(forcing), f"{np.mean(f1):.3f}", f"{min(f1):.3f}"]


def gates(seeds: int) -> Rows:
    yield ["Gate counts", "Average precision", "Precision", "Recall"]
    lines = {"a": "ABCDEFGHIJKL", "b": "MNOPDQRSTU", "c": "VWXSYHZabc"}
    network = gj.Network({name: along(stops) for name, stops in lines.items()})
    metros = [gj.simulate_gates(network, seed=HELD_OUT + seed) for seed in range(seeds)]
    for name, used in {"entries": slice(1), "exits": slice(1, 2), "both": slice(2)}.items():
        figures, matches = [], []
        for metro in metros:
            known = Known(metro[used], metro.tracks, directed=False).shuffled(0)
            graph = known.learned()
            figures.append(known.average_precision(graph.scores))
            matches.append(known.match(graph))
        match = Match(*np.sum(matches, axis=0))
        yield [name, *map("{:.2f}".format, (np.mean(figures), match.precision, match.recall))]


def independent(seeds: int) -> Rows:
    lengths = (200, 1000, 10_000)
    yield ["Most edges among 50 series", *(f"{steps:,} steps" for steps in lengths)]
    for name, memory in INDEPENDENT.items():
        counts = np.zeros((len(lengths), seeds), int)
        for length, seed in np.ndindex(counts.shape):
            shocks = np.random.default_rng(seed).normal(size=(lengths[length], 50))
            counts[length, seed] = len(learned(signal.lfilter([1], memory, shocks, axis=0)).edges)
        yield [name, *map(str, counts.max(axis=1))]


def metros(networks: dict[str, Callable[[int], np.ndarray]], seeds: int) -> Rows:
    yield ["Network", "Noise", "Episodes", "Mean F1", "Least F1", "Least squares, best threshold"]
    for name, network in networks.items():
        for case, (noise, episodes) in CASES.items():
            ours, rival = [], []
            for seed in range(seeds):
                truth = network(seed)
                values = simulate(jax.random.key(seed), truth, noise, episodes=episodes, steps=20)
                known = Known.of(np.asarray(values), truth, directed=True).shuffled(seed)
                ours.append(known.match(known.learned()).f1)
                pairs = StepPairs.of(known.measures[0])
                weights = least_squares(pairs.inputs, pairs.targets, project=jax.nn.relu)
                rival.append(best_f1(np.asarray(weights), known.truth))
            figures = (np.mean(ours), min(ours), np.mean(rival))
            yield [name, case, f"{episodes:,}", *map("{:.3f}".format, figures)]


def define(values: flags.FlagValues) -> None:
    data = os.environ.get("GRAPHST_DATA")
    flags.DEFINE_string("data", data, "The folder of docs/data.md.", flag_values=values)
    flags.DEFINE_integer("seeds", 5, "Runs of each case.", lower_bound=1, flag_values=values)
    doc = "Series of each kind in the family."
    flags.DEFINE_integer("draws", 20, doc, lower_bound=1, flag_values=values)
    parts = "family,lorenz,gates,independent,small,london"
    flags.DEFINE_list("parts", parts, "The tables to make.", flag_values=values)


def main(values: flags.FlagValues) -> None:
    @functools.cache
    def folder() -> Path:
        return Path(command.required(values, "data")) / "network"

    small = {"The article's": lambda _: article_network().transition(), "Uneven rates": uneven}
    tables = {
        "family": lambda: family(range(HELD_OUT, HELD_OUT + values.draws * len(KINDS))),
        "lorenz": lambda: lorenz(values.seeds),
        "gates": lambda: gates(values.seeds),
        "independent": lambda: independent(values.seeds),
        "small": lambda: metros(small, values.seeds),
        "london": lambda: metros({"London": lambda _: london(folder()).transition()}, values.seeds),
    }
    if unknown := set(values.parts) - tables.keys():
        raise gj.InputError(f"--parts: there is no {min(unknown)!r}; use {', '.join(tables)}.")
    for part in values.parts:
        for number, row in enumerate(tables[part]()):
            rule = "\n|" + " --- |" * len(row) if number == 0 else ""
            print("|", " | ".join(row), "|" + rule, flush=True)
        print()


if __name__ == "__main__":
    command.run(command.Command(__doc__, define, main))

"""Scores the default learner, with the nodes shuffled: on public, independent and metro series.

GRAPHST_DATA=DIR python experiments/recovery_quality.py [--parts=public,independent,small,london]
"""

import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import jax
import numpy as np
from absl import flags
from network_data import SETS, Known, london
from scipy import signal

import graphst_jax as gst
from graphst_jax.cli import command
from graphst_jax.recovery.discovery.learner import Discovery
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


def learned(values: np.ndarray) -> Graph:
    return Discovery.fit(gst.Series.from_array(values)).graph()


def uneven(seed: int) -> np.ndarray:
    """A ring crossed by a branching line, with each share changed by up to a half."""
    lines = {"ring": along("ABCDEF", loop=True), "line": along("XBYEZ") + along("YPQ")}
    moves = gst.Network(lines).transition()
    np.fill_diagonal(moves, 0)
    moves *= np.random.default_rng(seed).uniform(0.5, 1.5, moves.shape)
    moves /= np.maximum(1, moves.sum(axis=1, keepdims=True) / 0.9)
    return moves + np.diag(1 - moves.sum(axis=1))


def public(folder: Path) -> Rows:
    yield ["Set", "Scored", "Average precision", "Precision", "Recall"]
    for name, read in SETS.items():
        known = read(folder).shuffled(0)
        graph = learned(known.values)
        found, real = graph.weights != 0, known.truth != 0
        match = (
            Match.of(found, real) if known.directed else Match.of(found | found.T, real | real.T)
        )
        figures = (known.average_precision(graph.scores), match.precision, match.recall)
        yield [name, "directed" if known.directed else "undirected", *map("{:.3f}".format, figures)]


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
                known = Known(np.asarray(values), truth, directed=True).shuffled(seed)
                ours.append(Match.of(learned(known.values).weights, known.truth).f1)
                pairs = StepPairs.of(gst.Series.from_array(known.values))
                weights = least_squares(pairs.inputs, pairs.targets, project=jax.nn.relu)
                rival.append(best_f1(np.asarray(weights), known.truth))
            figures = (np.mean(ours), min(ours), np.mean(rival))
            yield [name, case, f"{episodes:,}", *map("{:.3f}".format, figures)]


def define(values: flags.FlagValues) -> None:
    data = os.environ.get("GRAPHST_DATA")
    flags.DEFINE_string("data", data, "The folder of docs/data.md.", flag_values=values)
    flags.DEFINE_integer("seeds", 5, "Runs of each case.", lower_bound=1, flag_values=values)
    parts = "public,independent,small,london"
    flags.DEFINE_list("parts", parts, "The tables to make.", flag_values=values)


def main(values: flags.FlagValues) -> None:
    @functools.cache
    def folder() -> Path:
        return Path(command.required(values, "data")) / "network"

    small = {"The article's": lambda _: article_network().transition(), "Uneven rates": uneven}
    tables = {
        "public": lambda: public(folder()),
        "independent": lambda: independent(values.seeds),
        "small": lambda: metros(small, values.seeds),
        "london": lambda: metros({"London": lambda _: london(folder()).transition()}, values.seeds),
    }
    if unknown := set(values.parts) - tables.keys():
        raise gst.InputError(f"--parts: there is no {min(unknown)!r}; use {', '.join(tables)}.")
    for part in values.parts:
        for number, row in enumerate(tables[part]()):
            print(
                "|", " | ".join(row), "|" + ("\n|" + " --- |" * len(row)) * (not number), flush=True
            )
        print()


if __name__ == "__main__":
    command.run(command.Command(__doc__, define, main))

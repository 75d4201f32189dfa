"""Mean R² over the six benchmark tasks as the data is harmed in four ways.

GRAPHST_DATA=DIR python experiments/city_robustness.py [--out=runs/robustness]

For the first three, each model is trained anew on the harmed data. The attack comes after
training: it sees the model and the probes, and maximises their error.
"""

import functools
from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from absl import flags
from helpers.city_study import (
    Benchmark,
    benchmarks,
    damaged,
    spread,
    study,
    thinned,
    with_spurious_trips,
)
from helpers.figures import plot_curves, publish
from matplotlib.figure import Figure
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

import graphst_jax as gst
from graphst_jax.city.features.scaling import Standard
from graphst_jax.city.features.scaling import MEAN_SQUARE_LENGTH
from graphst_jax.cli import command
from graphst_jax.evaluation import controls
from graphst_jax.evaluation.benchmark import benchmark_labels, protocol_for
from graphst_jax.graphs.projection import project_box_budget

MODELS = {
    "default": gst.Config(),
    "paper": gst.Config.preset("paper"),
    "untrained": gst.Config(steps=0),
}
HARMS = {
    "share of regions that lose each source": (damaged, (0.3, 0.5)),
    "share of trips dropped": (
        lambda city, share, seed: thinned(city, 1 - share, seed),
        (0.9, 0.99),
    ),
    "spurious trips per real one": (with_spurious_trips, (0.25, 1)),
}
ATTACK, BUDGETS = "attack budget", (0.05, 0.1, 0.2)
_ATTACK_STEPS = 10

Victim = tuple[Callable[[jax.Array, jax.Array], jax.Array], np.ndarray, int]
"""Embeddings from (inputs, the share taken off each edge); the clean inputs; the edges."""


def model_victim(model: gst.Model) -> Victim:
    graph, regions, partners = model.arrays(model.city)
    spreads = model.basis.spreads[:, None]

    def embed(inputs: jax.Array, cut: jax.Array) -> jax.Array:
        values = inputs.reshape(regions.values.shape) / spreads
        attacked = graph._replace(edges=graph.edges * (1 - cut))
        return model.apply((attacked, regions.replace(values=values), partners))

    return embed, (regions.values * spreads).reshape(len(partners), -1), len(graph.edges)


def control_victim(city: gst.City) -> Victim:
    joined = controls.joined_counts(city)
    axes = controls.leading_axes(joined)
    standard = Standard.of(joined @ axes, MEAN_SQUARE_LENGTH)
    return lambda inputs, _: standard(inputs @ axes), joined, 1


def under_attack(victim: Victim, benchmark: Benchmark) -> list[float]:
    """Mean R² of probes fitted on clean embeddings, at each budget.

    A budget b moves each region's input by up to b of a usual input's length, and takes away up
    to b of the edges.
    """
    embed, inputs, edges = victim
    inputs = jnp.asarray(inputs)
    clean = np.asarray(embed(inputs, jnp.zeros(edges)), float)
    length = np.sqrt(np.mean(np.sum(inputs**2, axis=1)))

    @jax.jit
    def attack(weights: jax.Array, goal: jax.Array, budget: float) -> jax.Array:
        def error(shift: jax.Array, cut: jax.Array) -> jax.Array:
            return jnp.sum((jnp.sum(embed(inputs + shift, cut) * weights, axis=1) - goal) ** 2)

        def climb(_: int, now: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
            by_shift, by_cut = jax.grad(error, (0, 1))(*now)
            size = functools.partial(jnp.linalg.norm, axis=1, keepdims=True)
            shift = now[0] + budget * length / 4 * by_shift / size(by_shift).clip(1e-30)
            cut = now[1] + by_cut / jnp.abs(by_cut).mean().clip(1e-30) / 4
            shift *= jnp.minimum(1, budget * length / size(shift).clip(1e-30))
            return shift, project_box_budget(cut, budget * edges)

        start = (jnp.zeros_like(inputs), jnp.zeros(edges))
        shift, cut = jax.lax.fori_loop(0, _ATTACK_STEPS, climb, start)
        return jnp.sum(embed(inputs + shift, cut) * weights, axis=1)

    protocol, scores = protocol_for(len(clean)), []
    for task, counts in benchmark_labels(benchmark.folder, len(clean)).items():
        rows = np.flatnonzero(kept := protocol.labelled(task, counts))
        weights, offsets = np.zeros_like(clean), np.zeros(len(clean))  # of each region's own fold
        for train, test in protocol.deal(task, kept, None):
            probe = Ridge(alpha=1).fit(clean[rows[train]], counts[rows[train]])
            weights[rows[test]], offsets[rows[test]] = probe.coef_, probe.intercept_
        predicted = (attack(weights, counts - offsets, budget) + offsets for budget in BUDGETS)
        scores.append([r2_score(counts[rows], np.maximum(each, 0)[rows]) for each in predicted])
    return list(np.mean(scores, axis=0))


def curves(name: str, benchmark: Benchmark, seed: int) -> dict[str, list[float]]:
    """For each harm, the mean R² with none of it and at each level."""

    def fit(city: gst.City, empty: str = "keep") -> tuple[float, Callable[[], Victim]]:
        if name == "control":
            embeddings, victim = controls.principal_components(city), lambda: control_victim(city)
        else:
            result = gst.pretrain(city, MODELS[name], seed=seed, empty=empty)
            embeddings, victim = result.embeddings, lambda: model_victim(result.model)
        return float(np.mean(benchmark.r2(embeddings))), victim

    clean, victim = fit(benchmark.city)
    found = {
        label: [
            fit(harm(benchmark.city, level, seed), "fill" if harm is damaged else "keep")[0]
            for level in levels
        ]
        for label, (harm, levels) in HARMS.items()
    }
    found[ATTACK] = under_attack(victim(), benchmark)
    return {label: [clean, *scores] for label, scores in found.items()}


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("out", "runs/robustness", "The folder for the results.", flag_values=values)


def main(values: flags.FlagValues, data: Path) -> None:
    cities, names = benchmarks(data), [*MODELS, "control"]
    runs = {
        name: [[curves(name, city, seed) for city in cities] for seed in range(values.seeds)]
        for name in names
    }
    levels = {label: levels for label, (_, levels) in HARMS.items()} | {ATTACK: BUDGETS}
    figure, rows = Figure(figsize=(14, 4), layout="constrained"), [["Harm", "Level", *names]]
    for axes, (label, steps) in zip(figure.subplots(1, len(levels)), levels.items(), strict=True):
        scores = {
            name: np.mean([[run[label] for run in seed] for seed in runs[name]], axis=1).T
            for name in names
        }
        plot_curves(axes, (0, *steps), scores)
        axes.set(xlabel=label, ylabel="mean R²")
        for at, level in enumerate(steps, 1):
            rows.append([label, f"{level:g}", *(spread(scores[name][at]) for name in names)])
    figure.axes[0].legend()
    publish(values, "robustness", figure, rows)


if __name__ == "__main__":
    command.run(study(__doc__, main, define))

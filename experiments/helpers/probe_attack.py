"""The test-time attack. It sees the model and the probes, and maximises their error."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

import graphst_jax as gj
from graphst_jax.city.features.scaling import MEAN_SQUARE_LENGTH, Standard
from graphst_jax.evaluation import controls
from graphst_jax.evaluation.benchmark import benchmark_labels, protocol_for
from graphst_jax.graphs.projection import project_box_budget
from helpers.city_study import Benchmark

BUDGETS = (0.05, 0.1, 0.2)


class Victim(NamedTuple):
    """`embed(inputs, the share taken off each edge)`, with its clean `inputs` and its `edges`."""

    embed: Callable[[jax.Array, jax.Array], jax.Array]
    inputs: np.ndarray
    edges: int


def model_victim(model: gj.Model) -> Victim:
    """Its inputs are all that it takes from trips, POIs and attributes; the polygons are safe."""
    graph, regions, *others = model.embedder.arrays(model.city, model.config)
    weights = model.embedder.basis.spreads[:, None] if model.config.is_multiview else 1

    def embed(inputs: jax.Array, cut: jax.Array) -> jax.Array:
        values = inputs.reshape(regions.values.shape) / weights
        attacked = graph._replace(edges=graph.edges * (1 - cut))
        return model.apply((attacked, regions.replace(values=values), *others))

    inputs = (regions.values * weights).reshape(model.city.regions, -1)
    return Victim(embed, inputs, len(graph.edges))


def control_victim(city: gj.City) -> Victim:
    joined = controls.joined_counts(city)
    axes = controls.leading_axes(joined)
    standard = Standard.of(joined @ axes, MEAN_SQUARE_LENGTH)
    return Victim(lambda inputs, _: standard(inputs @ axes), joined, 1)


def under_attack(
    victim: Victim, benchmark: Benchmark, *, steps: int = 10, guide: Victim | None = None
) -> list[float]:
    """Mean R² of probes fitted on clean embeddings, at each budget.

    A budget b moves each region's input by up to b of a usual input's length, and takes away up
    to b of the edges. With a `guide`, the ascent follows that model's gradients instead.
    """
    embed, inputs, edges = victim.embed, jnp.asarray(victim.inputs), victim.edges
    clean = np.asarray(embed(inputs, jnp.zeros(edges)), float)
    length = np.sqrt(np.mean(np.sum(inputs**2, axis=1)))

    @jax.jit
    def attack(weights: jax.Array, goal: jax.Array, budget: float) -> jax.Array:
        def predict(model: Victim, shift: jax.Array, cut: jax.Array) -> jax.Array:
            return jnp.sum(model.embed(inputs + shift, cut) * weights, axis=1)

        def climb(_: int, now: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
            pull_back = jax.vjp(functools.partial(predict, guide or victim), *now)[1]
            by_shift, by_cut = pull_back(predict(victim, *now) - goal)
            size = functools.partial(jnp.linalg.norm, axis=1, keepdims=True)
            shift = now[0] + budget * length / 4 * (by_shift / size(by_shift).clip(1e-12))
            cut = now[1] + by_cut / jnp.abs(by_cut).mean().clip(1e-12) / 4
            shift *= jnp.minimum(1, budget * length / size(shift).clip(1e-12))
            return shift, project_box_budget(cut, budget * edges)

        start = (jnp.zeros_like(inputs), jnp.zeros(edges))
        return predict(victim, *jax.lax.fori_loop(0, steps, climb, start))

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


def change_followed(model: gj.Model, linear: gj.Model, changed: gj.City, rows: np.ndarray) -> float:
    """How far `model` moves the changed regions along the way of `linear`, as a share of it."""
    ours, theirs = (
        (each.embed(changed).embeddings - each.embed().embeddings)[rows] for each in (model, linear)
    )
    return float(np.sum(ours * theirs) / np.sum(theirs**2))

"""From the evidence for every link to the edges and one ranking."""

from typing import NamedTuple

import numpy as np
from scipy import special

from graphst_jax.recovery.discovery import same_step
from graphst_jax.recovery.discovery.evidence import Evidence
from graphst_jax.recovery.discovery.panel import Panel
from graphst_jax.recovery.discovery.placebo import placebo_floor
from graphst_jax.recovery.discovery.significance import cutoff

_DIRECTED = 3.0
_PRIOR_BONUS = 2.0


class Selection(NamedTuple):
    """`links` is (1 + lags, sources, targets), from lag 0; an undirected link is in it twice."""

    links: np.ndarray
    scores: np.ndarray


def select(
    panel: Panel, evidence: Evidence, surprises: np.ndarray, expected: np.ndarray
) -> Selection:
    """The links that chance does not explain, each lag and the `expected` pairs judged apart.

    Scores are z-scores, and those of selected pairs are raised above all others.
    """
    others = ~np.eye(panel.nodes, dtype=bool)
    lagged_z, same_z = evidence.lagged_z, evidence.same_z
    # Shared shocks leave artefacts in every kind of link, so the clearest kind counts most.
    kinds = (lagged_z[:, others], -lagged_z[:, others], np.abs(same_z[np.triu(others)]))
    clarity = np.array([_clarity(z, max(1, panel.nodes // 2)) for z in kinds], np.float32)
    rising, falling, same_trust = np.sqrt(clarity / clarity.max())
    trusted = np.where(lagged_z > 0, rising, -falling) * lagged_z
    lagged_size, same = (trusted, np.abs(same_z) * same_trust)
    if not evidence.shared:
        lagged_size, same = np.abs(lagged_z), np.abs(same_z)

    floor = 0.0 if evidence.dense else placebo_floor(panel)
    joined = _reliable(same, np.triu(others), expected | expected.T)
    joined |= joined.T
    lagged = np.stack([_reliable(size, others, expected) & (size > floor) for size in lagged_size])
    # A fast link leaves echoes at the next steps, in both directions.
    lagged &= (evidence.lagged_weights != 0) & (~joined | (lagged_size > same))
    ranked = _ranked(panel, evidence, joined, lagged.max(axis=0)) if evidence.shared else same
    same = ranked * same_trust

    likely = np.argsort(-np.triu(same + joined), axis=None)[
        : max(2 * panel.nodes * evidence.shared, joined.sum() // 2)
    ]
    pairs = np.column_stack(np.unravel_index(likely, same.shape))
    pairs = pairs[pairs[:, 0] < pairs[:, 1]]
    forward = np.zeros_like(same)
    forward[*pairs.T] = same_step.directions(panel, surprises, pairs)
    against = np.maximum(forward.T - forward, 0)
    links = np.concatenate([[joined & (against < _DIRECTED)], lagged])

    scores = np.maximum(trusted.max(axis=0), same * np.exp(-(against**2) / 8))
    scores += _PRIOR_BONUS * expected
    selected = links.any(axis=0)
    scores[selected] += scores[~selected].max(initial=0)
    return Selection(links, scores * others)


def _reliable(z: np.ndarray, tested: np.ndarray, expected: np.ndarray) -> np.ndarray:
    size = np.abs(z)
    passed = np.zeros_like(tested)
    for family in (tested, tested & expected):
        passed |= family & (size >= cutoff(size[family]))
    return passed


def _ranked(panel: Panel, evidence: Evidence, joined: np.ndarray, lagged: np.ndarray) -> np.ndarray:
    """Closeness on the scale of the same-step z-scores."""
    close, z = same_step.closeness(panel, evidence.same_weights), evidence.same_z
    close *= _top_mean(z, panel.nodes) / max(_top_mean(close, panel.nodes), 1e-12)
    # Slow swings also pass along lagged links, and closeness knows no negative ones.
    return np.where((lagged | lagged.T) | (joined & (z < 0)), np.abs(z), close)


def _clarity(z: np.ndarray, top: int) -> float:
    """How far the largest z-scores exceed those of chance."""
    top = min(top, z.size)
    by_chance = -special.ndtri((np.arange(top) + 0.5) / z.size).mean()
    return max(_top_mean(z, top) - by_chance, 0.1)


def _top_mean(values: np.ndarray, count: int) -> float:
    return float(np.partition(values, -count, axis=None)[-count:].mean())

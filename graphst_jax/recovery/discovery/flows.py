"""Stage 6: conserved flows, as in a river, where all that passes a gauge reaches one other.

The rain is shared, so the nodes' correlations say little. But a link's gain in the gauges' own
unit must be near 1, and a flow only grows. Each gauge's changes are regressed, without negative
weights, on the delayed changes of the smaller ones: a unit hydrograph (Sherman, 1932) for each.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import stats

from graphst_jax.recovery.discovery.preparation.cycles import Cycles
from graphst_jax.recovery.discovery.preparation.panel import Panel
from graphst_jax.recovery.least_squares import product, projected_descent
from graphst_jax.recovery.series import Series

MOST_GAUGES = 500
_PERSISTENT = 0.8  # the correlation of a reading with the last
_SHARED = 0.2  # the mean correlation between gauges
_SKEWED = 0.8  # the skewness of the changes
_USUAL_REACH = 64  # steps
_GAUGE_ERROR = 0.05
_UNSEEN = 3e-3  # the evidence for an outlet of a gauge's own size that shows no sign of it
_NO_OUTLET = 0.04  # the evidence for a flow that leaves the network
_EXPECTED = 10  # by which a prior multiplies a link's odds
_NEGATIVE = 0.01  # the share of the readings that a gauge's errors may put below zero
_RIDGE = 1e-3
_ROUNDS = 500


class Flows(NamedTuple):
    """(sources, targets) arrays.

    Attributes:
        chance: That the target is the source's outlet.
        confidence: The part of that which the readings show, and not the gauges' sizes alone.
        gain: The share of a change at the source that arrives.
        delay: Its mean delay in steps.
    """

    chance: np.ndarray
    confidence: np.ndarray
    gain: np.ndarray
    delay: np.ndarray


def are_drained(series: Series) -> bool:
    """Whether the nodes behave as stores in one rain: they fill fast, drain slowly, and differ."""
    if series.nodes > MOST_GAUGES or np.mean(series.values < 0) > _NEGATIVE:
        return False
    values = _levels(series)
    means, changes = values.mean(axis=1), np.diff(values)[:, series.age[1:] > 0]
    persistence = 1 - changes.var(axis=1) / (2 * values.var(axis=1).clip(1e-30))
    if np.median(persistence) < _PERSISTENT or means.max() < 2 * means.min():
        return False
    ranks = stats.rankdata(values[:, :: 1 + series.steps // 2000], axis=1)
    with np.errstate(invalid="ignore"):
        together = np.corrcoef(ranks)[np.triu_indices(series.nodes, 1)]
    if np.nan_to_num(together).mean() < _SHARED or Cycles.fit(series).has_rush_hours:
        return False
    # A flood takes some steps to rise, so changes over several count too.
    spans = (values[:, span:] - values[:, :-span] for span in (1, min(8, series.steps // 2)))
    return max(np.median(np.nan_to_num(stats.skew(span, axis=1))) for span in spans) > _SKEWED


def longest_delay(series: Series, lags: int | None) -> int:
    """In steps. By default, no delay is longer than it takes the typical gauge to forget."""
    if lags is None:
        values = _levels(series)
        memory = np.median(2 * values.var(axis=1) / np.diff(values).var(axis=1).clip(1e-30))
        lags = 2 ** int(np.log2(np.clip(memory / 2, 4, _USUAL_REACH))) - 1
    return int(np.clip((series.age.max() + 1) // 4 - 1, 0, lags))


def find_flows(series: Series, longest: int, expected: np.ndarray) -> Flows:
    """With delays of up to `longest` steps, and better odds for the `expected` links."""
    values = _levels(series)
    means, nodes = values.mean(axis=1).clip(1e-30), series.nodes
    # Short delays are tried singly, and longer ones in ranges: 4 to 7, 8 to 15, and so on.
    firsts = [*range(min(4, longest + 1)), *2 ** np.arange(2, longest.bit_length())]
    edges = np.array([*firsts, longest + 1])
    sums = np.cumsum(np.pad(values, [(0, 0), (1, 0)]), axis=1)
    steps = np.flatnonzero(series.age >= edges[-1])
    ends = [sums[:, steps + 1 - edge] - sums[:, steps - edge] for edge in edges]
    changes = -np.diff(ends, axis=0) / np.diff(edges)[:, None, None]  # (windows, nodes, steps)
    sizes = np.linalg.norm(changes, axis=2).clip(1e-30)
    ratio = means[:, None] / means
    may_feed = (ratio < 1 + 3 * _GAUGE_ERROR) & ~np.eye(nodes, dtype=bool)
    rows = (changes / sizes[..., None]).reshape(-1, len(steps)).astype(np.float32)
    weights, shares = (
        np.asarray(x, float).reshape(-1, nodes, nodes)
        for x in _non_negative_fit(rows, np.tile(may_feed, (len(sizes), 1)))
    )
    gains = weights * sizes[0] / sizes[..., None]
    # Where most of a change arrives later, what comes at once is the shared rain.
    gains[0] *= gains[0] > gains[1:].sum(axis=0)
    gain, share = gains.sum(axis=0), shares.sum(axis=0).clip(0)
    delay = np.tensordot((edges[:-1] + edges[1:] - 1) / 2, gains, 1) / gain.clip(1e-30)

    seen = np.sqrt(share) * np.minimum(gain, 1 / gain.clip(1e-30))
    # Of two gauges of nearly one size, either may be the larger.
    seen *= np.where(may_feed.T, stats.norm.cdf(-np.log(ratio) / _GAUGE_ERROR), 1)
    # A brook leaves no trace in a large river, which is also the likelier to take it in.
    evidence = seen + _UNSEEN / np.sqrt(ratio)
    odds = (evidence / _NO_OUTLET) ** 2 * may_feed * np.where(expected, _EXPECTED, 1)
    chance = odds / (1 + odds.sum(axis=1, keepdims=True))
    return Flows(chance, chance * seen / evidence, gain, delay)


def _levels(series: Series) -> np.ndarray:
    """(nodes, steps) readings in their own unit, with each gap holding the last reading."""
    means = np.nanmean(series.values, axis=0, dtype=float)
    panel = Panel.of(series.values - means, series.age)
    return panel.values * panel.scales[:, None] + means[:, None]


@jax.jit
def _non_negative_fit(rows: jax.Array, allowed: jax.Array) -> tuple[jax.Array, jax.Array]:
    """(rows, targets) weights and shares of variance, where the targets are the first rows."""
    gram = product(rows, rows.T)
    cross = gram[:, : allowed.shape[1]]
    gram += _RIDGE * jnp.eye(len(gram))
    weights = projected_descent(
        gram,
        cross,
        jnp.zeros_like(cross),
        project=lambda weights: jnp.maximum(weights, 0) * allowed,
        rate=1 / jnp.abs(gram).sum(axis=1, keepdims=True),
        steps=_ROUNDS,
    )
    return weights, weights * cross

"""The z-score and weight of every possible link, from the sparse model or from a dense one."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from graphst_jax.structure.discovery import partials
from graphst_jax.structure.discovery.dynamics import Dynamics
from graphst_jax.structure.discovery.panel import Panel
from graphst_jax.structure.discovery.partials import product
from graphst_jax.structure.discovery.significance import against_the_crowd

_IMPLIED_ERROR = 0.5  # of the covariance that shared noise on the readings accounts for
_SHARED = 1.25  # mean squared z-score of the surprises' correlations; 1 if they are independent
_STEPS_PER_TERM = 6
_DENSE_TERMS, _DENSE_READINGS = 4_000, 120_000_000


class Evidence(NamedTuple):
    """Weights are in the panel's units, and zero for a link that cannot be selected.

    Attributes:
        lagged_z: (lags, sources, targets).
        lagged_weights: Likewise.
        same_z: (nodes, nodes), symmetric.
        same_weights: Likewise; partial correlations.
        shared: Whether the nodes' surprises are correlated at large.
        dense: Whether the dense model was asked.
    """

    lagged_z: np.ndarray
    lagged_weights: np.ndarray
    same_z: np.ndarray
    same_weights: np.ndarray
    shared: bool
    dense: bool


def weigh(panel: Panel, model: Dynamics, left_out: np.ndarray, surprises: np.ndarray) -> Evidence:
    """`left_out` has the z-scores of the terms that the model was not offered."""
    matrices = [matrix[:, : panel.nodes] for matrix in model.matrices(panel)]
    noise = sparse.diags_array(model.reading_noise.astype(np.float32))
    implied = sparse.csr_array(sum(matrix @ noise @ matrix.T for matrix in matrices)).toarray()
    np.fill_diagonal(implied, -panel.least_noise)
    same_weights, same_z, plain_z = map(np.array, _among(surprises, implied, panel.pairs))
    # Passengers who take one branch are missing from the other, and from where they were.
    sources = sparse.csr_array(sum(abs(matrix) for matrix in matrices))
    plain_z[((sources @ sources.T).toarray() > 0) & (plain_z < 0)] = 0
    pairs = np.triu_indices(panel.nodes, 1)
    shared = bool(np.mean(plain_z[pairs] ** 2) > _SHARED + 6 / np.sqrt(len(pairs[0])))

    # Noisy readings mislead a dense model, so it is not asked if they leave a plain one.
    if dense := shared and not (model.noisy and model.plain):
        lagged_z, lagged_weights, same_weights, same_z, plain_z = _dense(panel)
    else:
        lagged_z, lagged_weights = left_out.copy(), np.zeros_like(left_out)
        terms, solution, offered = model.terms, model.solution, model.terms.crossing
        at = (terms.lag[offered] - 1, terms.node[offered], np.nonzero(offered)[0])
        lagged_z[at], lagged_weights[at] = solution.z[offered], solution.coefficients[offered]
        lagged_z = _calibrated(lagged_z)

    centre, spread = against_the_crowd(same_z[pairs])
    # Holding a common effect fixed relates its causes, which on their own are unrelated.
    same_z = _agreed((same_z - centre) / spread, 2 * plain_z)
    np.fill_diagonal(same_z, 0)
    return Evidence(lagged_z, lagged_weights, same_z, same_weights, shared, dense)


def _calibrated(z: np.ndarray) -> np.ndarray:
    """(lags, sources, targets) z-scores in units of the widest lag's spread, with no self-loops."""
    others = ~np.eye(z.shape[1], dtype=bool)
    return z * others / max(against_the_crowd(lag[others])[1] for lag in z)


def _agreed(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The smaller of two z-scores of one sign, and zero where the signs differ."""
    return np.sign(one) * np.clip(np.sign(one) * other, 0, np.abs(one))


@jax.jit
def _among(surprises: jax.Array, implied: jax.Array, pairs: float) -> tuple[jax.Array, ...]:
    """Partial correlations and their z-scores, and the z-scores of the plain correlations."""
    count = (surprises != 0).sum(axis=1, dtype=float)
    implied *= jnp.outer(count, count) / count.max().clip(1)
    covariance = product(surprises, surprises.T) - implied
    scales = partials.inverse_scales(covariance) * partials.inverse_scales(covariance)[:, None]
    precision = partials.ridge_inverse(covariance, pairs)
    own = product(precision, surprises)
    variance = partials.correlation_variances(own, own, pairs)
    persistence = jnp.sum(surprises[:, 1:] * surprises[:, :-1], axis=1) * jnp.diag(scales)
    variance *= 1 + 2 * jnp.maximum(jnp.outer(persistence, persistence), 0)
    error = jnp.sqrt(variance + (_IMPLIED_ERROR * implied * scales) ** 2)
    partial = partials.partial_correlations(precision)
    return partial, partial / error, covariance * scales / error


def _dense(panel: Panel) -> tuple[np.ndarray, ...]:
    """Every node against all others, now and before.

    A hidden common driver defeats a sparse model, whose few terms then stand in for it. Here
    it is spread thinly over all the nodes. A lagged link must show both with and without the
    target's neighbours in time held fixed: whatever drives a node also seems to drive those
    that follow it within the step.
    """
    nodes = panel.nodes
    affordable = min(panel.pairs / _STEPS_PER_TERM, _DENSE_TERMS) // nodes - 1
    lags = int(np.clip(affordable, 1, panel.lags))
    values = panel.values[:, -(_DENSE_READINGS // (nodes * (lags + 1))) :]
    lag, node = np.divmod(np.arange(nodes * (lags + 1)), nodes)
    rows = panel.follows[panel.lags - values.shape[1] :]
    stacked = panel.lagged(values, node, lag)
    stacked *= rows
    samples = float(rows.sum()) * panel.freedom
    weights, plain, partial, held, together = map(
        np.asarray, _joint(stacked[:nodes], stacked[nodes:], samples)
    )
    lagged_z = _agreed(*(_calibrated(z.reshape(lags, nodes, nodes)) for z in (plain, held[nodes:])))
    same_z = (held[:nodes] + held[:nodes].T) / 2
    return lagged_z, weights.reshape(lagged_z.shape), partial, same_z, together


@jax.jit
def _joint(now: jax.Array, past: jax.Array, samples: float) -> tuple[jax.Array, ...]:
    nodes, both = len(now), jnp.vstack([now, past])
    covariance = product(both, both.T)

    inverse = partials.ridge_inverse(covariance[nodes:, nodes:], samples)
    weights = product(inverse, covariance[nodes:, :nodes])
    residuals = now - product(weights.T, past)
    sizes = jnp.outer(jnp.diag(inverse), jnp.sum(residuals**2, axis=1)).clip(1e-20)
    variances = partials.correlation_variances(product(inverse, past), residuals, samples)
    plain = weights * jax.lax.rsqrt(sizes * variances)

    precision = partials.ridge_inverse(covariance, samples)
    own = product(precision, both)
    partial = partials.partial_correlations(precision)[:, :nodes]
    held = partial * jax.lax.rsqrt(partials.correlation_variances(own, own[:nodes], samples))
    together = jnp.corrcoef(residuals) * jnp.sqrt(samples)
    return weights, plain, partial[:nodes], held, jnp.nan_to_num(together)

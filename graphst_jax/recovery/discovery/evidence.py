"""The z-score and weight of every possible link, from the sparse model or from a dense one."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from graphst_jax.recovery.discovery import partials
from graphst_jax.recovery.discovery.dense import dense_evidence
from graphst_jax.recovery.discovery.dynamics import Dynamics
from graphst_jax.recovery.discovery.panel import Panel
from graphst_jax.recovery.discovery.significance import against_the_crowd, agreed, calibrated

_IMPLIED_ERROR = 0.5  # of the covariance that shared noise on the readings accounts for
_SHARED = 1.25  # mean squared z-score of the surprises' correlations; 1 if they are independent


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
    same_weights, same_z, plain_z = _among(surprises, implied, panel.pairs)
    # Passengers who take one branch are missing from the other, and from where they were.
    sources = sparse.csr_array(sum(abs(matrix) for matrix in matrices))
    plain_z[((sources @ sources.T).toarray() > 0) & (plain_z < 0)] = 0
    pairs = np.triu_indices(panel.nodes, 1)
    shared = bool(np.mean(plain_z[pairs] ** 2) > _SHARED + 6 / np.sqrt(len(pairs[0])))

    # Noisy readings mislead a dense model, so it is not asked if they leave a plain one.
    if dense := shared and not (model.noisy and model.plain):
        lagged_z, lagged_weights, same_weights, same_z, plain_z = dense_evidence(panel)
    else:
        lagged_z, lagged_weights = left_out.copy(), np.zeros_like(left_out)
        terms, solution, offered = model.terms, model.solution, model.terms.crossing
        at = (terms.lag[offered] - 1, terms.node[offered], np.nonzero(offered)[0])
        lagged_z[at], lagged_weights[at] = solution.z[offered], solution.coefficients[offered]
        lagged_z = calibrated(lagged_z)

    centre, spread = against_the_crowd(same_z[pairs])
    # Holding a common effect fixed relates its causes, which on their own are unrelated.
    same_z = agreed((same_z - centre) / spread, 2 * plain_z)
    np.fill_diagonal(same_z, 0)
    return Evidence(lagged_z, lagged_weights, same_z, same_weights, shared, dense)


def _among(surprises: np.ndarray, implied: np.ndarray, pairs: float) -> tuple[np.ndarray, ...]:
    """Partial correlations and their z-scores, and the z-scores of the plain correlations."""
    count = np.count_nonzero(surprises, axis=1).astype(np.float32)
    implied = implied * np.outer(count, count) / max(1, count.max())
    covariance = np.asarray(partials.covariance_of(partials.blocks_of(surprises))) - implied
    precision = partials.ridge_inverse(covariance, pairs)
    variance = partials.correlation_variances(
        partials.blocks_of(surprises), precision, len(surprises), pairs
    )
    serial = np.einsum("nt,nt->n", surprises[:, 1:], surprises[:, :-1])
    return tuple(map(np.array, _tested(covariance, precision, variance, serial, implied)))


@jax.jit
def _tested(
    covariance: jax.Array,
    precision: jax.Array,
    variance: jax.Array,
    serial: jax.Array,
    implied: jax.Array,
) -> tuple[jax.Array, ...]:
    scales = partials.scales(covariance)
    persistence = serial * jnp.diag(scales)
    variance *= 1 + 2 * jnp.maximum(jnp.outer(persistence, persistence), 0)
    error = jnp.sqrt(variance + (_IMPLIED_ERROR * implied * scales) ** 2)
    partial = -partials.correlations(precision)
    return partial, partial / error, covariance * scales / error

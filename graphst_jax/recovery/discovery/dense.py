"""Every node against all others, now and before.

A hidden common driver defeats a sparse model, whose few terms then stand in for it. Here it is
spread thinly over all the nodes.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from graphst_jax.recovery.discovery import partials
from graphst_jax.recovery.discovery.panel import Panel
from graphst_jax.recovery.discovery.partials import product
from graphst_jax.recovery.discovery.significance import agreed, calibrated

_STEPS_PER_TERM = 6
_DENSE_TERMS = 4_000


def dense_evidence(panel: Panel) -> tuple[np.ndarray, ...]:
    """Lagged z-scores and weights; same-step weights, z-scores and plain z-scores.

    A lagged link must show both with and without the other nodes' present held fixed: whatever
    drives a node also seems to drive those that follow it within the step.
    """
    nodes = panel.nodes
    affordable = min(panel.pairs / _STEPS_PER_TERM, _DENSE_TERMS) // nodes - 1
    lags = int(np.clip(affordable, 1, panel.lags))

    def z_scores(correlation: jax.Array, mixing: jax.Array) -> np.ndarray:
        """(1 + lags, sources, targets)."""
        variance = partials.correlation_variances(panel.blocks(lags), mixing, nodes, panel.pairs)
        return (np.asarray(correlation) / np.sqrt(np.asarray(variance))).reshape(
            1 + lags, nodes, nodes
        )

    covariance = partials.covariance_of(panel.blocks(lags))
    weights, *plain_model = _on_the_past(covariance, nodes, panel.pairs)
    plain = z_scores(*plain_model)
    del plain_model
    partial, precision = _on_everything(covariance, nodes, panel.pairs)
    held = z_scores(partial, precision)
    lagged_z = agreed(calibrated(plain[1:]), calibrated(held[1:]))
    same_z = (held[0] + held[0].T) / 2
    weights, partial = np.asarray(weights).reshape(lagged_z.shape), np.asarray(partial)[:nodes]
    return lagged_z, weights, partial, same_z, (plain[0] + plain[0].T) / 2


@functools.partial(jax.jit, static_argnames="nodes")
def _on_the_past(covariance: jax.Array, nodes: int, samples: float) -> tuple[jax.Array, ...]:
    """Weights; the residuals' correlations with each other and with each term; their mixing."""
    inverse = partials.ridge_inverse(covariance[nodes:, nodes:], samples)
    weights = product(inverse, covariance[nodes:, :nodes])
    residual = jnp.hstack([jnp.eye(nodes), -weights.T])
    left = product(product(residual, covariance), residual.T)
    sizes = jnp.outer(jnp.diag(inverse), jnp.diag(left)).clip(1e-20)
    correlations = jnp.vstack([partials.correlations(left), weights * jax.lax.rsqrt(sizes)])
    return weights, correlations, jnp.vstack([residual, jnp.pad(inverse, [(0, 0), (nodes, 0)])])


@functools.partial(jax.jit, static_argnames="nodes")
def _on_everything(covariance: jax.Array, nodes: int, samples: float) -> tuple[jax.Array, ...]:
    precision = partials.ridge_inverse(covariance, samples)
    return -partials.correlations(precision)[:, :nodes], precision

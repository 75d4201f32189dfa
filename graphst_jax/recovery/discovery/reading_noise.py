"""The variance of the noise on each node's readings.

Such noise inflates the Gram diagonal, and least squares answers with edges from whatever else
helps to average it out. It is gone a step later, so the right variances are those under which
the terms left out, older readings above all, have nothing more to say.
"""

import numpy as np
from scipy import linalg

from graphst_jax.recovery.discovery.equations import Equations
from graphst_jax.recovery.discovery.screening import Terms
from graphst_jax.recovery.discovery.stepwise import design

_SPREAD = 0.2  # of the nodes' noise shares around their mean, where the data says little
_MOST_ROUNDS = 8
_SETTLED = 0.005


def fit_reading_noise(
    equations: Equations, terms: Terms, chosen: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, float]:
    """Gauss-Newton on the misfit of the `chosen` terms: the variances, and the misfit saved."""
    nodes = len(start)
    ceiling = np.maximum(equations.noise, 1e-12)  # such noise cannot be predicted
    node = np.minimum(terms.node, nodes - 1)
    pull = (np.eye(nodes) - 1 / nodes + 1e-6 * np.eye(nodes)) / _SPREAD**2
    response = equations.whitener @ equations.cross[..., None]
    share, misfits = np.minimum(start / ceiling, 1), []
    for _ in range(_MOST_ROUNDS):
        columns = design(equations, terms, share * ceiling) * chosen[:, None]
        normal = columns.mT @ columns
        normal += np.eye(chosen.shape[1]) * (1e-12 * normal + ~chosen[:, None])
        inverse = np.linalg.solve(normal, columns.mT)
        coefficients = inverse @ response
        residual = response - columns @ coefficients
        misfits.append(np.sum(residual**2))

        # How the residual moves with each term's share, once the coefficients have followed.
        lever = coefficients[..., 0] * equations.read * ceiling[node] * (terms.node < nodes)
        slope = equations.whitener * lever[:, None]
        slope -= columns @ (inverse @ slope)
        pairs = node[:, :, None] * nodes + node[:, None]
        curvature = np.bincount(pairs.ravel(), (slope.mT @ slope).ravel(), nodes**2)
        gradient = np.bincount(node.ravel(), (slope.mT @ residual).ravel(), nodes)
        factor = linalg.cho_factor(curvature.reshape(pull.shape) + pull, overwrite_a=True)
        before, share = (
            share,
            np.clip(share - linalg.cho_solve(factor, gradient + pull @ share), 0, 1),
        )
        if np.abs(share - before).mean() < _SETTLED:
            break
    return share * ceiling, misfits[0] - misfits[-1]

"""Stage 4: noise on the readings, as errors in variables (Fuller, 1987).

Least squares answers such noise with links from whatever else helps to average it out. The noise
is gone a step later, so its variance is the one at which older readings have nothing more to say.
"""

import numpy as np

from graphst_jax.recovery.discovery.lagged import regression
from graphst_jax.recovery.discovery.lagged.regression import Fit, Problem
from graphst_jax.recovery.discovery.lagged.search import Search
from graphst_jax.recovery.discovery.lagged.terms import FIXED, OWN

_LEAST_SPREAD, _MOST_SPREAD = 0.03, 0.2  # of the nodes' noise shares around their mean
_ROUNDS = 6
_CLEAR = 4.0  # standard errors


def allow_for_reading_noise(search: Search) -> bool:
    """Refits `search` with noisy readings, if that explains the moments with fewer terms."""
    if search.fit.z[:, OWN + 1].sum() < _CLEAR * np.sqrt(search.panel.nodes):
        return False  # such noise would make the second-last reading a help
    exact = search.problem()
    noise, fit = _estimate(search)
    if _cost(fit, exact) + 2 * np.count_nonzero(noise) > _cost(search.fit, exact):
        return False
    search.noise = noise
    search.adopt(fit, search.everyone)
    if search.panel.has_gaps:
        search.settle_gaps()
        search.noise, fit = _estimate(search)
        search.adopt(fit, search.everyone)
    return True


def _estimate(search: Search) -> tuple[np.ndarray, Fit]:
    """Newton's steps on each node's variance, shrunk towards a share that all have in common."""
    noise, fit = search.noise, search.fit
    for _ in range(_ROUNDS):
        chosen = _first_hand(search, fit)
        problem = search.problem(noise)._replace(chosen=chosen)
        (steps, doubt), scale = regression.own_noise_steps(problem), _unforeseen(problem, fit)
        noise = scale * _shrunk((noise + steps) / scale, doubt / scale**2)
        noise = noise.clip(0, search.fit.variance)  # noise cannot be predicted
        fit = regression.stepwise(search.problem(noise)._replace(chosen=chosen))
    return noise, fit


def _shrunk(shares: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """Towards their mean, by how little they differ beyond `doubt` (Efron and Morris, 1975)."""
    shares, weights = shares.clip(-1, 2), 1 / (doubt + _MOST_SPREAD**2)
    mean = np.average(shares, weights=weights)
    variance = np.median((shares - mean) ** 2 - doubt).clip(_LEAST_SPREAD**2, _MOST_SPREAD**2)
    return mean + (shares - mean) * variance / (variance + doubt)


def _unforeseen(problem: Problem, fit: Fit) -> np.ndarray:
    """Each node's noise, if that and its sources' noise were all that its residuals hold."""
    weights = np.column_stack([-fit.coefficients, np.ones(len(fit.variance))])
    variance = np.einsum("na,nab,nb->n", weights, problem.gram, weights)
    carried = np.delete(fit.coefficients**2 * problem.noise, OWN, axis=1).sum(axis=1)
    return (variance - carried).clip(1e-6) / (1 + fit.coefficients[:, OWN] ** 2)


def _first_hand(search: Search, fit: Fit) -> np.ndarray:
    """The chosen terms, without a node's later lags, which would stand in for its noise."""
    terms, nearness = search.terms, fit.chosen / search.terms.lag
    same = (terms.row[:, :, None] == terms.row[:, None]) & (terms.partner < 0)[:, None]
    chosen = fit.chosen & (nearness >= np.max(same * nearness[:, None], axis=2))
    chosen[:, OWN:FIXED] = np.arange(OWN, FIXED) == OWN
    chosen[:, 0] = True
    return chosen


def _cost(fit: Fit, problem: Problem) -> float:
    return float(fit.misfit.sum() + np.sum(problem.price, where=fit.chosen))

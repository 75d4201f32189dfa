"""Stage 4: noise on the readings, as errors in variables (Fuller, 1987).

Least squares answers such noise with links from whatever else helps to average it out. The noise
is gone a step later, so its variance is the one at which older readings have nothing more to say.
"""

import numpy as np

from graphst_jax.recovery.discovery.lagged import regression
from graphst_jax.recovery.discovery.lagged.regression import Fit, Problem
from graphst_jax.recovery.discovery.lagged.search import Search
from graphst_jax.recovery.discovery.lagged.terms import FIXED, OWN

_SPREAD = 0.2  # of the nodes' noise shares around their mean, where the data says little
_ROUNDS = 4
_CLEAR = 4.0  # standard errors


def allow_for_reading_noise(search: Search) -> bool:
    """Refits `search` with noisy readings, if that explains the moments with fewer terms."""
    if search.fit.z[:, OWN + 1].sum() < _CLEAR * np.sqrt(search.panel.nodes):
        return False  # such noise would make the second-last reading a help
    ceiling, exact = search.fit.variance.copy(), search.problem()  # noise cannot be predicted
    noise, fit = _estimate(search, ceiling)
    if _cost(fit, exact) + 2 * np.count_nonzero(noise) > _cost(search.fit, exact):
        return False
    search.noise = noise
    search.adopt(fit, search.everyone)
    if search.panel.has_gaps:
        search.settle_gaps()
        search.noise, fit = _estimate(search, ceiling)
        search.adopt(fit, search.everyone)
    return True


def _estimate(search: Search, ceiling: np.ndarray) -> tuple[np.ndarray, Fit]:
    """Newton's steps on each node's variance, shrunk towards their common share of `ceiling`."""
    noise, fit = search.noise, search.fit
    for _ in range(_ROUNDS):
        chosen = _first_hand(search, fit)
        steps, doubt = regression.own_noise_steps(search.problem(noise)._replace(chosen=chosen))
        shares, precision = (noise + steps) / ceiling, ceiling**2 / doubt.clip(1e-12)
        mean = np.average(shares.clip(-1, 2), weights=1 / (1 / precision + _SPREAD**2))
        noise = ceiling * (mean + (shares - mean) * precision / (precision + _SPREAD**-2)).clip(
            0, 1
        )
        fit = regression.stepwise(search.problem(noise)._replace(chosen=chosen))
    return noise, fit


def _first_hand(search: Search, fit: Fit) -> np.ndarray:
    """The chosen terms, without a node's weaker lags, which would stand in for its noise."""
    terms, size = search.terms, np.abs(fit.z) * fit.chosen
    same = (terms.row[:, :, None] == terms.row[:, None]) & (terms.partner < 0)[:, None]
    chosen = fit.chosen & (size >= np.max(same * size[:, None], axis=2))
    chosen[:, OWN:FIXED] = np.arange(OWN, FIXED) == OWN
    chosen[:, 0] = True
    return chosen


def _cost(fit: Fit, problem: Problem) -> float:
    return float(fit.misfit.sum() + np.sum(problem.price, where=fit.chosen))

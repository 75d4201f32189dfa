"""From z-scores to a selection, with no threshold for the user to pick."""

import numpy as np
from scipy import special

_LONE_ERROR = 1e-4  # false links expected when no others lie near the cutoff
_MARGINAL_ERROR = 0.03  # and for each link that does, beyond the first
_ENOUGH = 100_000
_NEAR = 1.6
_TRUSTED_PAIRS = 50
_QUIET = 0.3  # the share of the pairs that sets the spread


def cutoff(z: np.ndarray) -> float:
    """The least |z| that counts in a family of tests.

    A local false discovery rate: chance must explain few of the scores just above the cutoff.
    Where true links stand far clear of the noise, the cutoff is therefore strict and recovery
    exact; where many are faint, it comes down to them.
    """
    size = np.sort(np.abs(z[np.abs(z) > 2]))
    company = np.searchsorted(size, _NEAR * size) - np.arange(len(size)) - 2
    by_chance = z.size * 2 * special.ndtr(-size)
    return float(size[by_chance <= _MARGINAL_ERROR * company].min(initial=strict_cutoff(z.size)))


def strict_cutoff(tests: int) -> float:
    return float(-special.ndtri(_LONE_ERROR / (2 * max(1, tests))))


def against_the_crowd(z: np.ndarray) -> tuple[float, float]:
    """The centre and spread of a family's z-scores, most of which belong to no link.

    Real series share weather, holidays and markets, which makes every pair look somewhat
    related; a link has to stand out from that. A small family may be mostly links, so its
    figures stay near the textbook 0 and 1.
    """
    if not z.size:
        return 0.0, 1.0
    trust = z.size**2 / (z.size**2 + _TRUSTED_PAIRS**2)
    z = z[:: 1 + z.size // _ENOUGH]
    centre = np.median(z)
    spread = np.quantile(np.abs(z - centre), _QUIET) / special.ndtri((1 + _QUIET) / 2)
    return float(trust * centre), float(max(1, spread) ** trust)


def calibrated(z: np.ndarray) -> np.ndarray:
    """(lags, sources, targets) z-scores in units of the widest lag's spread, with no self-loops."""
    others = ~np.eye(z.shape[1], dtype=bool)
    return z * others / max(against_the_crowd(lag[others])[1] for lag in z)


def agreed(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The smaller of two z-scores of one sign, and zero where the signs differ."""
    return np.sign(one) * np.clip(np.sign(one) * other, 0, np.abs(one))

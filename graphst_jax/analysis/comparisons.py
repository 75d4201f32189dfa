"""Two periods' counts in each region, compared against sampling noise.

Every comparison is a chi-square statistic, and its size is the root of that statistic per count
(Cramér's φ). Sizes are therefore on one scale, and do not grow with a region's traffic.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse, special, stats

_CONFIDENCE = 0.99
_TRIMMED = 0.1
_WEIGHT_OF_MIX = 0.5  # so that moving a tenth of the trips weighs as much as losing a tenth


class Comparison(NamedTuple):
    """One aspect of every region. Each array is (regions,).

    Attributes:
        size: What is left of the difference after all that noise may explain, from 0.
        p_value: The chance of such a difference from noise; NaN where there is nothing to compare.
        describe: From a region's row to its difference in words.
    """

    size: np.ndarray
    p_value: np.ndarray
    describe: Callable[[int], str]


def compare_totals(before: np.ndarray, after: np.ndarray, noun: str) -> Comparison:
    """Whether a region's count grew or fell otherwise than the city's, by a binomial test."""
    both = before + after
    share = _usual_share(before, after)
    smaller_tail = np.minimum(
        stats.binom.cdf(after.round(), both.round(), share),
        stats.binom.sf(after.round() - 1, both.round(), share),
    )
    statistic = _binomial_statistic(before, after, share)
    size = _size(statistic, stats.chi2.ppf(_CONFIDENCE, 1), both)

    def describe(row: int) -> str:
        counts = f"{before[row]:,.0f} to {after[row]:,.0f}"
        if not before[row]:
            return f"new {noun} ({counts})"
        growth = after[row] / before[row] * (1 - share) / share - 1
        direction = "more" if growth > 0 else "fewer"
        return f"{abs(growth):.0%} {direction} {noun} than the city's trend gives ({counts})"

    return Comparison(size, np.where(both > 0, np.minimum(1, 2 * smaller_tail), np.nan), describe)


def compare_mixes(
    before: sparse.csr_array, after: sparse.csr_array, phrases: Sequence[str]
) -> Comparison:
    """Whether a region's counts are spread otherwise over the columns, which `phrases` name.

    Pearson's statistic is referred to a gamma distribution with its exact mean and variance,
    which stays right where most cells hold one count or none.
    """
    statistic, mean, variance = pearson_statistic(before, after)
    earlier, later = before.sum(axis=1), after.sum(axis=1)
    noise = stats.gamma(mean**2 / variance, scale=variance / mean)
    size = _WEIGHT_OF_MIX * _size(statistic, noise.ppf(_CONFIDENCE), earlier + later)

    def describe(row: int) -> str:
        was, now = before[row].toarray() / earlier[row], after[row].toarray() / later[row]
        moves = {"more": int(np.argmax(now - was)), "fewer": int(np.argmin(now - was))}
        largest = np.abs(now - was).max()
        digits = 0 if largest >= 0.03 else 1
        return " and ".join(
            f"{direction} {phrases[c]} ({was[c]:.{digits}%} to {now[c]:.{digits}%})"
            for direction, c in moves.items()
            if abs(now[c] - was[c]) >= largest / 2
        )

    return Comparison(size, noise.sf(statistic), describe)


def pearson_statistic(before: sparse.csr_array, after: sparse.csr_array) -> np.ndarray:
    """For each row: the statistic, and its mean and variance if its counts were shuffled.

    The moments are Haldane's (1940), in Dawson's (1954) notation. All three are NaN in a row that
    has too few counts to differ.
    """
    both = sparse.csr_array(before + after, dtype=float)
    both.eliminate_zeros()
    earlier, later = before.sum(axis=1), after.sum(axis=1)
    total, cells = earlier + later, np.diff(both.indptr)
    reciprocals = both.copy()
    reciprocals.data = 1 / both.data
    with np.errstate(divide="ignore", invalid="ignore"):
        explained = (after.power(2) * reciprocals).sum(axis=1) - later**2 / total
        statistic = explained * total**2 / (earlier * later)
        mean = total * (cells - 1) / (total - 1)
        nu, mu = (cells - 1) * (total - cells) / (total - 1), (total - 2) / (total - 1)
        sigma = (total * reciprocals.sum(axis=1) - cells**2) / (total - 2)
        tau = (total / earlier + total / later - 4) / (total - 2)
        variance = 2 * total / (total - 3) * (nu - sigma) * (mu - tau)
        variance += total**2 / (total - 1) * sigma * tau
    can_differ = (np.minimum(earlier, later) >= 2) & (cells > 1) & (variance > 1e-6)
    return np.where(can_differ, [statistic, mean, variance], np.nan)


def _size(statistic: np.ndarray, noise: np.ndarray | float, counts: np.ndarray) -> np.ndarray:
    return np.sqrt(np.nan_to_num(statistic - noise).clip(0) / counts.clip(1e-30))


def _binomial_statistic(before: np.ndarray, after: np.ndarray, share: float) -> np.ndarray:
    """The likelihood ratio, which unlike Pearson's stays bounded if one period is far shorter."""
    both = (before + after).clip(1e-30)
    return 2 * (
        special.rel_entr(after, both * share) + special.rel_entr(before, both * (1 - share))
    )


def _usual_share(before: np.ndarray, after: np.ndarray) -> float:
    """The later period's share of the counts, without the regions that would drag it most."""
    usual = before + after > 0
    share = after.sum() / (before + after).sum()
    for _ in range(3):
        statistic = _binomial_statistic(before, after, share)
        kept = usual & (statistic <= np.quantile(statistic[usual], 1 - _TRIMMED))
        if before[kept].any() and after[kept].any():
            share = after[kept].sum() / (before + after)[kept].sum()
    return float(share)

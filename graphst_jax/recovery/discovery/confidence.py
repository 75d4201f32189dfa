"""Stage 7: from z-scores to the chance that a link is real, and from those to a selection."""

from typing import NamedTuple

import numpy as np
from scipy import special

SELECTED = 0.75
"""The confidence from which a link is an edge."""

_SIZES = np.array([2.5, 3.5, 5, 7, 10, 14, 20])  # of the z-scores of true links
_MEANS = np.concatenate([-_SIZES, _SIZES])
_SPREADS = np.hypot(1, _MEANS / 5)
_LARGEST, _CELL = 25, 0.05
_GRID = np.linspace(-_LARGEST, _LARGEST, round(2 * _LARGEST / _CELL) + 1)
_LONE_LINKS = 0.01  # of each size, expected before any are seen
_ROUNDS = 40
_TRUSTED_PAIRS = 50
_LINKS_PER_NODE, _CROWD_MARGIN, _CROWD_SLOPE = 2, 1.0, 2.0
_ENOUGH = 100_000


class TwoGroups(NamedTuple):
    """The log odds of a link against chance at each z-score of a grid (Efron, 2004)."""

    table: np.ndarray

    @classmethod
    def fit(cls, z: np.ndarray, tests: int) -> TwoGroups:
        """`z` holds the largest of `tests` z-scores.

        How many links there are of each sign and size is learned from the other z-scores. So a
        faint link counts among many like it, and not alone.
        """
        counts = np.bincount(_cell(z), minlength=len(_GRID))
        standard = (_GRID[:, None] - _MEANS) / _SPREADS
        ratios = np.exp((_GRID[:, None] ** 2 - standard**2) / 2) / _SPREADS
        shares = np.zeros(ratios.shape)
        for _ in range(_ROUNDS):
            links = counts @ shares
            others = np.maximum(links - shares, 0) + _LONE_LINKS
            odds = ratios * others / max(tests - links.sum(), tests / 2)
            shares = odds / (1 + odds.sum(axis=1, keepdims=True))
        # Stronger evidence never counts for less, however few links are that strong.
        table, middle = np.log(odds.sum(axis=1)), len(_GRID) // 2
        table[middle:] = np.maximum.accumulate(table[middle:])
        table[middle::-1] = np.maximum.accumulate(table[middle::-1])
        return cls(table.astype(np.float32))

    def log_odds(self, z: np.ndarray) -> np.ndarray:
        return self.table[_cell(z)] + np.abs(z) / 100  # which orders those of one cell


def _cell(z: np.ndarray) -> np.ndarray:
    return np.rint((z.clip(-_LARGEST, _LARGEST) + _LARGEST) / _CELL).astype(np.int16)


def crowd_level(z: np.ndarray, nodes: int, tests: int) -> float:
    """The size of z-score at which a link is as likely as not, where all nodes are related.

    Neighbours' neighbours are then related beyond chance, too. A network has few links per node,
    so the pairs next in rank show how close such pairs come.
    """
    rank = min(_LINKS_PER_NODE * nodes, tests // 2)
    return float(np.sort(np.append(z, np.zeros(rank + 1)))[-rank - 1]) + _CROWD_MARGIN


def odds_in_a_crowd(z: np.ndarray, level: float) -> np.ndarray:
    """The highest log odds that z-scores may have, given their `crowd_level`."""
    return _CROWD_SLOPE * (z - level)


def empirical_null(z: np.ndarray) -> tuple[float, float]:
    """The centre and spread of a family's z-scores, most of which belong to no link.

    Real series make every pair look somewhat related, and a link has to stand out from that
    (Efron, 2004). A small family may be mostly links, so it keeps near the textbook 0 and 1.
    """
    trust = z.size**2 / (z.size**2 + _TRUSTED_PAIRS**2)
    z = z[:: 1 + z.size // _ENOUGH]
    centre = np.median(z)
    spread = np.median(np.abs(z - centre)) / special.ndtri(0.75)
    return float(trust * centre), float(max(1, spread) ** trust)

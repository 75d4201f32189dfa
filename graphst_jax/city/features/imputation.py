"""Fills a gap in a region's source from its other sources and from its neighbours."""

from collections.abc import Mapping

import numpy as np
from scipy import spatial
lazy from sklearn.linear_model import RidgeCV

_PENALTIES = np.logspace(-2, 3, 11)
_PASSES = 2
_NEIGHBOURS = 6
_LEAST_KNOWN = 3


def imputed(
    profile: np.ndarray,
    column_sources: np.ndarray,
    known: Mapping[str, np.ndarray],
    coordinates: np.ndarray | None,
) -> np.ndarray:
    """Chained ridge regressions, each fitted on the regions that have the source.

    Args:
        profile: (regions, columns), centred, and zero in the gaps.
        column_sources: (columns,) the source of each.
        known: For each source, the regions in which it is no gap.
        coordinates: (regions, 2) centres, if the city has them.
    """
    lacking = {s: mask for s, mask in known.items() if _LEAST_KNOWN <= mask.sum() < len(mask)}
    profile = profile.copy()
    for source, mask in list(lacking.items()) * _PASSES:
        if (columns := column_sources == source).any():
            values = profile[:, columns]
            around = neighbour_means(coordinates, values[:, None], mask[:, None])
            clues = np.hstack([profile[:, ~columns], around, np.ones((len(mask), 1))])
            ridge = RidgeCV(_PENALTIES).fit(clues[mask], values[mask])
            profile[np.ix_(~mask, columns)] = ridge.predict(clues[~mask]).reshape((~mask).sum(), -1)
    return profile


def neighbour_means(
    coordinates: np.ndarray | None, values: np.ndarray, seen: np.ndarray
) -> np.ndarray:
    """(regions, sources × components): each source in the nearest other regions that have it."""
    if coordinates is None:
        return np.zeros((len(values), 0))
    means = np.zeros_like(values)
    for source, members in enumerate(map(np.flatnonzero, seen.T)):
        if len(members) < 2:
            continue
        ranks = range(1, min(_NEIGHBOURS + 1, len(members)) + 1)
        gaps, nearest = spatial.KDTree(coordinates[members]).query(coordinates, list(ranks))
        others = members[nearest] != np.arange(len(values))[:, None]
        weights = others / np.maximum(gaps, 1e-3 * gaps.mean() + 1e-30) ** 2
        weights /= weights.sum(axis=1, keepdims=True)
        means[:, source] = np.einsum("rn,rnc->rc", weights, values[members[nearest], source])
    return means.reshape(len(values), -1)

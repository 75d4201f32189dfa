"""Where a graph's nodes go on a page."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg
from scipy.spatial import distance

_ROUNDS = 300
_MOST_WORK = 3e8  # pairs × rounds


def layout(joined: np.ndarray) -> np.ndarray:
    """(nodes, 2) positions whose distances follow those along the links of `joined`.

    Stress majorisation, in which near pairs count most, from classical scaling.
    """
    hops = _hops(joined)
    points = _classical_scaling(hops)
    pull = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    total, push = pull.sum(axis=1, keepdims=True), np.empty(hops.shape)
    for _ in range(int(min(_ROUNDS, _MOST_WORK / hops.size))):
        # In place, since each array of pairs may take hundreds of megabytes.
        distance.cdist(points, points, out=push).clip(1e-9, out=push)
        np.divide(pull, push, out=push)
        push *= hops
        pulled = pull @ points.astype(np.float32)
        goal = (pulled + push.sum(axis=1, keepdims=True) * points - push @ points) / total
        points += 0.8 * (goal - points)
    return points


def _hops(joined: np.ndarray) -> np.ndarray:
    """(nodes, nodes) lengths of the shortest paths. Parts that no path joins lie well apart."""
    hops = csgraph.shortest_path(sparse.csr_array(joined), directed=False, unweighted=True)
    apart = np.isinf(hops)
    hops[apart] = hops.max(where=~apart, initial=0) / 2 + np.sqrt(len(hops)) / 2
    return hops.astype(np.float32)


def _classical_scaling(hops: np.ndarray) -> np.ndarray:
    points = 0.3 * np.random.default_rng(0).normal(size=(len(hops), 2))  # twins would never part
    if len(hops) > 3:
        products = np.square(hops, dtype=float)
        products -= products.mean(axis=0)
        products -= products.mean(axis=1, keepdims=True)
        products /= -2
        sizes, axes = linalg.eigsh(products, 2, which="LA", v0=points[:, 0])
        points += axes[:, ::-1] * np.sqrt(np.abs(sizes[::-1]))
    return points


def shelved(points: np.ndarray) -> np.ndarray:
    """(nodes, 2) points, with those that are NaN set in rows below the others."""
    unplaced = np.isnan(points).any(axis=1)
    placed = points[~unplaced] if not unplaced.all() else np.zeros((1, 2))
    per_row = max(10, int(2 * np.sqrt(unplaced.sum())))
    gap = (np.ptp(placed, axis=0).max() or 1) / per_row
    row, column = np.divmod(np.arange(unplaced.sum()), per_row)
    points = points.copy()
    points[unplaced] = placed.min(axis=0) + gap * np.column_stack([column, -1 - row])
    return points

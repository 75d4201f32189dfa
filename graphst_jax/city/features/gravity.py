"""Flows beyond what distance explains.

Most of an origin-destination matrix only says where a region lies and how large it is. A doubly
constrained gravity model (Wilson, 1967) takes that out, and what is left says whom a region serves.
"""

import numpy as np

_BANDS = 16
_PASSES = 6


def expected_flows(flows: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """The Poisson fit of origin × destination × distance band to (origins, zones) `flows`.

    Iterative proportional fitting matches the totals of each in turn.
    """
    band = _bands(distances)
    by_band = np.bincount(band.ravel(), flows.ravel())
    expected = np.ones_like(flows)
    for _ in range(_PASSES):
        expected *= _ratio(flows.sum(axis=0), expected.sum(axis=0))
        expected *= _ratio(by_band, np.bincount(band.ravel(), expected.ravel()))[band]
        expected *= _ratio(flows.sum(axis=1), expected.sum(axis=1))[:, None]
    return expected


def _bands(distances: np.ndarray) -> np.ndarray:
    """Band 0 is the origin's own zone. The others widen by a constant factor."""
    logs = np.log1p(distances)
    return np.ceil(logs * (_BANDS / max(logs.max(), 1e-30))).astype(np.intp)


def _ratio(wanted: np.ndarray, found: np.ndarray) -> np.ndarray:
    return (wanted / found.clip(1e-20)).astype(np.float32)

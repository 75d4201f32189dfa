"""Flows beyond what distance explains.

Most of an origin-destination matrix only says where a region lies and how large it is. A doubly
constrained gravity model (Wilson, 1967) takes that out, and what is left says whom a region serves.
"""

import numpy as np
from scipy import sparse

_BANDS = 17
_PASSES = 6


class Gravity:
    """The model for some (origins, zones) distances.

    Band 0 is an origin's own zone. The other bands of distance widen by a constant factor.
    """

    def __init__(self, distances: np.ndarray) -> None:
        (origins, zones), logs = distances.shape, np.log1p(distances)
        band = np.ceil(logs * ((_BANDS - 1) / max(logs.max(), 1e-30))).clip(0, _BANDS - 1)
        self._ring = band.astype(np.int32) + _BANDS * np.arange(origins, dtype=np.int32)[:, None]
        # A ring is one origin's zones in one band. Sums over rings are then sparse products.
        starts = origins * np.arange(zones + 1, dtype=np.int32)
        entries = np.ones(self._ring.size, np.float32), self._ring.T.ravel(), starts
        self._rings = sparse.csc_array(entries, (origins * _BANDS, zones))

    def expected(self, flows: np.ndarray) -> np.ndarray:
        """The Poisson fit of origin × destination × band to (origins, zones) `flows`.

        Iterative proportional fitting matches the totals of each in turn.
        """
        sent, received, has_flow = flows.sum(axis=1), flows.sum(axis=0), flows != 0
        by_band = np.bincount(self._ring[has_flow] % _BANDS, flows[has_flow], _BANDS)
        push, decay = np.ones_like(sent), np.ones(_BANDS, np.float32)
        for _ in range(_PASSES):
            pull = _ratio(received, np.outer(push, decay).ravel() @ self._rings)
            reached = (self._rings @ pull).reshape(-1, _BANDS)
            decay = _ratio(by_band, push @ reached)
            push = _ratio(sent, reached @ decay)
        return np.outer(push, decay).ravel()[self._ring] * pull


def _ratio(wanted: np.ndarray, found: np.ndarray) -> np.ndarray:
    return (wanted / found.clip(1e-20)).astype(np.float32)

"""How closely each pair moves together in slow, medium and fast swings, given all other nodes.

This is partial coherence by band (Dahlhaus, 2000). Neighbours show in different bands in
different systems, so each band counts by how far its best pairs stand out.
"""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import fft

from graphst_jax.recovery.discovery.preparation.panel import Prepared
from graphst_jax.recovery.discovery.same_step.partials import partials_alone, unit_rows

_BANDS = (0, 1 / 8, 1 / 3, 1)
_DRIFT = 6  # the slowest waves, which are trends and not evidence
_BAND_RIDGE, _PROFILE_RIDGE = 4.0, 0.05
_SKEW_POWER = 0.75  # 0 weighs the bands alike; 1 by the skewness of their pairs
_STRONGEST = 4
_SAMPLE = 300  # rows


def closeness(measures: Sequence[Prepared]) -> np.ndarray:
    """(nodes, nodes), symmetric, as z-scores against the other pairs."""
    total = np.zeros((measures[0].panel.nodes,) * 2, np.float32)
    width = math.ceil(max(np.diff(_BANDS)) * measures[0].panel.steps) + 1
    for rows, ridge in itertools.chain.from_iterable(map(_views, measures)):
        # Zeros change no product, and views of one width share their compiled code.
        padded = np.pad(unit_rows(rows), [(0, 0), (0, max(0, width - rows.shape[1]))])
        partial = np.array(partials_alone(padded, ridge))
        partial -= partial.mean()
        np.fill_diagonal(partial, 0)
        _rescale(partial, np.sqrt(np.einsum("st,st->s", partial, partial) / len(partial)))
        skewness = np.einsum("st,st,st->", partial, partial, partial) / partial.size
        partial *= max(skewness, 0.01) ** _SKEW_POWER
        total += partial
    # Some nodes are tied more loosely than others, so a pair is judged against their strongest.
    count = min(_STRONGEST, len(total) - 1)
    strongest = np.partition(total, -count, axis=1)[:, -count:].mean(axis=1)
    _rescale(total, np.maximum(strongest, total.std()))
    # Links are close and not distant, so the pairs below the median show how far chance goes.
    sample = total[:: 1 + len(total) // _SAMPLE]
    total -= np.median(sample)
    total /= np.sqrt(np.mean(np.minimum(sample, 0) ** 2) * 2).clip(1e-12)
    np.fill_diagonal(total, 0)
    return total


def _views(measure: Prepared) -> Iterator[tuple[np.ndarray, float]]:
    """(nodes, samples) arrays, each with a ridge that grows as its samples run short."""
    panel = measure.panel
    values = (panel.values * panel.observed)[:, panel.observed.any(axis=0)]
    waves = fft.dct(values, overwrite_x=True)[:, min(_DRIFT, values.shape[1] // 8) :]
    for low, high in itertools.pairwise(np.ceil(np.array(_BANDS) * waves.shape[1]).astype(int)):
        yield waves[:, low:high], _BAND_RIDGE * float(np.sqrt(panel.nodes / max(1, high - low)))
    if measure.profile is not None:  # the slowest swing of all is the usual day
        shapes = np.log(measure.profile.clip(0) + 0.01 * measure.profile.mean(axis=0).clip(1e-30))
        yield (shapes - shapes.mean(axis=0)).T, _PROFILE_RIDGE


def _rescale(matrix: np.ndarray, sizes: np.ndarray) -> None:
    """Divides each pair by the geometric mean of its nodes' sizes."""
    roots = np.sqrt(sizes).clip(1e-12)
    matrix /= roots
    matrix /= roots[:, None]

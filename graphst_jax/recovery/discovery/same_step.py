"""Links faster than one step: how to rank them, and which way they point."""

import itertools

import jax
import numpy as np
from scipy import fft

from graphst_jax.recovery.discovery import partials
from graphst_jax.recovery.discovery.panel import Panel

_BANDS = (0, 1 / 16, 1 / 4, 1)
_STRONGEST = 3


def closeness(panel: Panel, partial: np.ndarray) -> np.ndarray:
    """Ranks pairs by their partial correlation in slow, medium and fast swings.

    Slow swings are evidence too, though too few to test on. Pairs gain from shared neighbours,
    and are judged against each node's strongest, since some are tied more loosely than others.
    """
    waves = fft.dct(panel.values[: panel.nodes, panel.places], overwrite_x=True)
    edges = np.ceil(np.array(_BANDS) * waves.shape[1]).astype(int)
    bands = [_partial(waves[:, low:high]) for low, high in itertools.pairwise(edges)]
    mean = np.mean([*bands, partial], axis=0)
    np.fill_diagonal(mean, 0)
    positive = np.maximum(mean, 0)
    mean += positive @ positive / 2
    np.fill_diagonal(mean, 0)
    usual = np.maximum(np.sort(mean, axis=1)[:, -_STRONGEST:].mean(axis=1), panel.pairs**-0.5)
    return mean / np.sqrt(np.outer(usual, usual))


def directions(panel: Panel, surprises: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """For (pairs, 2) nodes, z-scores for the first being the cause: it leads, and is more skewed.

    An effect mixes its cause's shocks with its own, which makes it more nearly symmetric
    (Hyvärinen and Smith, 2013).
    """
    sizes = np.sqrt(np.einsum("nt,nt->n", surprises, surprises) / surprises.shape[1]).clip(1e-12)
    skews = np.einsum("nt,nt,nt->n", surprises, surprises, surprises) / sizes**3

    def evidence(pair: np.ndarray) -> float:
        x, y = surprises[pair] / sizes[pair, None]
        sign = np.sign(x @ y)
        lean = np.sign(skews[pair[0]] + sign * skews[pair[1]] + (1 + sign) * skews.mean())
        skew = lean * x * y * (sign * x - y)
        a, b = panel.values[pair]
        lead = sign * (a[:-1] * b[1:] - b[:-1] * a[1:])
        return (_z_of_mean(skew) + _z_of_mean(lead)) / np.sqrt(2)

    return np.array([evidence(pair) for pair in pairs])


def _z_of_mean(values: np.ndarray) -> float:
    return float(values.sum()) / max(float(np.linalg.norm(values)), 1e-12)


@jax.jit
def _partial(rows: jax.Array) -> jax.Array:
    precision = partials.ridge_inverse(partials.product(rows, rows.T), max(1, rows.shape[1]))
    return -partials.correlations(precision)

"""Each target's regression on its few terms, measured on the rows themselves.

The rows give what the moments cannot: exact handling of gaps, and errors that hold up under
uneven, heavy-tailed or serially correlated noise. The problems are small and ragged, so they
stay in NumPy.
"""

from typing import NamedTuple

import numpy as np

from graphst_jax.recovery.discovery.panel import ROUNDING, Panel
from graphst_jax.recovery.discovery.screening import Terms

_HARMLESS_REPETITION = 1.25  # how far chance takes the long-run variance above the plain one
_ROWS_PER_TERM = 10
_LEAST_ROW_SHARE = 0.1


class Equations(NamedTuple):
    """At the right coefficients a, `whitener @ (cross − gram @ a)` is standard normal.

    Attributes:
        gram: (targets, terms, terms) means of products of the terms.
        cross: (targets, terms) means of their products with the target.
        whitener: (targets, terms, terms).
        read: (targets, terms), the share of the rows in which each term was really read.
        noise: (targets,), the variance that least squares on all the terms leaves.
    """

    gram: np.ndarray
    cross: np.ndarray
    whitener: np.ndarray
    read: np.ndarray
    noise: np.ndarray

    @classmethod
    def blank(cls, terms: Terms) -> "Equations":
        targets, width = terms.used.shape
        shapes = [(width, width), (width,), (width, width), (width,), ()]
        return cls(*(np.zeros((targets, *shape)) for shape in shapes))


def measure(
    panel: Panel,
    terms: Terms,
    *,
    need: np.ndarray,
    into: Equations | None = None,
    targets: np.ndarray | None = None,
    coefficients: np.ndarray | None = None,
) -> Equations:
    """The equations of all targets, or `into` with those of `targets` measured again.

    Args:
        need: (targets, terms). Rows that lack a term of positive need are left out, the greatest
            need first, for as long as enough rows remain. Other terms keep their filled values.
        coefficients: Whose residuals set the errors; by default those of least squares.
    """
    equations = Equations.blank(terms) if into is None else Equations(*map(np.copy, into))
    for target in range(panel.nodes) if targets is None else np.flatnonzero(targets):
        count = terms.used[target].sum()
        nodes, lags = terms.node[target, :count], terms.lag[target, :count]
        observed = panel.lagged(panel.observed, nodes, lags)
        rows = (panel.observed[target] & panel.follows)[panel.lags :]
        rows = _complete(rows, observed, need[target, :count])
        gram, cross, whitener, equations.noise[target] = _regress(
            panel.lagged(panel.values, nodes, lags),
            panel.values[target, panel.lags :],
            rows,
            panel.least_noise[target],
            None if coefficients is None else coefficients[target, :count],
        )
        equations.gram[target, :count, :count] = gram
        equations.whitener[target, :count, :count] = whitener * np.sqrt(panel.freedom)
        equations.cross[target, :count] = cross
        equations.read[target, :count] = [np.count_nonzero(o & rows) for o in observed]
        equations.read[target] /= max(1, np.count_nonzero(rows))
    return equations


def _complete(rows: np.ndarray, observed: np.ndarray, need: np.ndarray) -> np.ndarray:
    least = max(_ROWS_PER_TERM * len(need), _LEAST_ROW_SHARE * np.count_nonzero(rows))
    for term in np.argsort(-need)[: np.count_nonzero(need)]:
        if np.count_nonzero(fewer := rows & observed[term]) >= least:
            rows = fewer
    return rows


def _regress(
    past: np.ndarray,
    target: np.ndarray,
    rows: np.ndarray,
    least_noise: float,
    coefficients: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Gram, cross, whitener and noise of the regression on (terms, places) `past`; spoils it."""
    count, kept = max(1, int(np.count_nonzero(rows))), rows.astype(np.float32)
    past *= kept
    target = target * kept
    gram, cross = (past @ past.T).astype(float) / count, (past @ target).astype(float) / count
    variances, axes = np.linalg.eigh(gram)
    unmix = (axes / np.sqrt(np.maximum(variances, ROUNDING))).T
    least_squares = unmix.T @ (unmix @ cross)
    residual = target - least_squares.astype(np.float32) @ past
    noise = float(residual @ residual) / count
    if coefficients is not None:
        residual = target - coefficients.astype(np.float32) @ past

    # A row that decides its own fit hides its error, so it counts as if it had been left out.
    pulls = unmix.astype(np.float32) @ past
    leverage = np.einsum("kt,kt->t", pulls, pulls) / count
    pulls *= residual / np.maximum(1 - leverage, 1e-3)
    # Noise on a reading is in two consecutive residuals, so a row also counts with the last.
    np.multiply(pulls, 0.5, out=past)
    past[:, 1:] += pulls[:, :-1]
    half = pulls @ past.T / count
    covariance = half + half.T + count * ROUNDING**2 * (unmix @ unmix.T)
    # The robust estimate is itself noisy, so it may widen the textbook error but not narrow it.
    squares = max(float(residual @ residual), 1e-30)
    persistence = float(residual[1:] @ residual[:-1]) / squares
    repetition = (1 + persistence) / max(1 - persistence, 1e-6) / _HARMLESS_REPETITION
    textbook = squares / max(1, count - len(past)) * max(1, repetition)
    errors, axes = np.linalg.eigh(covariance)
    whitener = (axes * np.sqrt(count / np.maximum(errors, max(textbook, least_noise)))).T @ unmix
    return gram, cross, whitener, noise

"""Which terms an equation needs, by adding and dropping one at a time."""

from typing import NamedTuple

import numpy as np

from graphst_jax.recovery.discovery.equations import Equations
from graphst_jax.recovery.discovery.screening import Terms

_COLLINEAR = 1e-9


class Solution(NamedTuple):
    """(targets, terms) arrays, and each target's chi-squared misfit.

    `z` is the signed evidence for keeping a chosen term, or for adding another.
    """

    chosen: np.ndarray
    coefficients: np.ndarray
    z: np.ndarray
    misfit: np.ndarray


def design(equations: Equations, terms: Terms, reading_noise: np.ndarray) -> np.ndarray:
    """The whitened Gram matrices, without the variance that noise on the readings adds to them."""
    variance = np.append(reading_noise, [0, 0])[terms.node] * equations.read
    return equations.whitener @ equations.gram - equations.whitener * variance[:, None]


def solve(
    equations: Equations,
    terms: Terms,
    reading_noise: np.ndarray,
    thresholds: np.ndarray,
    start: np.ndarray,
) -> Solution:
    """A local minimum, for each target, of misfit + the sum of its chosen terms' thresholds².

    The search begins with the terms of `start`. A threshold of 0 forces a term in, and one of
    infinity keeps it out.
    """
    response = equations.whitener @ equations.cross[..., None]
    columns = np.concatenate([design(equations, terms, reading_noise), response], axis=2)
    table = columns.mT @ columns
    width = terms.used.shape[1]
    term = np.arange(width)
    negligible = _COLLINEAR * table[:, term, term]
    chosen = np.zeros_like(terms.used)

    def evidence(at: np.ndarray) -> np.ndarray:
        pivots = np.abs(table[at[:, None], term, term])
        usable = chosen[at] | (pivots > negligible[at])
        return np.where(usable, table[at, :-1, -1], 0) / np.sqrt(np.where(usable, pivots, 1))

    def toggle(at: np.ndarray, which: np.ndarray) -> None:
        table[at] = _sweep(table[at], which)
        chosen[at, which] ^= True

    for first in term:
        at = np.flatnonzero(start[:, first] & (table[:, first, first] > negligible[:, first]))
        toggle(at, np.full_like(at, first))
    everyone = moving = np.arange(len(table))
    for _ in range(4 * width):
        surplus = evidence(moving) ** 2 - thresholds[moving] ** 2
        gain = np.where(chosen[moving], -surplus, surplus)
        worthwhile = gain.max(axis=1) > 1e-9
        moving, best = moving[worthwhile], gain.argmax(axis=1)[worthwhile]
        if not len(moving):
            break
        toggle(moving, best)
    coefficients = np.where(chosen, table[:, :-1, -1], 0)
    return Solution(chosen, coefficients, evidence(everyone), table[:, -1, -1])


def _sweep(tables: np.ndarray, term: np.ndarray) -> np.ndarray:
    """The sweep operator: takes a term into each regression, or out of it if it was in."""
    each = np.arange(len(tables))
    row = tables[each, term]
    pivot = row[each, term][:, None]
    tables -= row[:, :, None] * (row / pivot)[:, None]
    tables[each, term] = tables[each, :, term] = row / np.abs(pivot)
    tables[each, term, term] = -1 / pivot[:, 0]
    return tables

"""What a learner returns."""

import dataclasses
import math
from typing import NamedTuple, Protocol

import numpy as np

from graphst_jax.recovery.series import Series


class Edge(NamedTuple):
    """`source` moves `target`, `lag` steps later. A link at lag 0 may have no direction.

    `confidence` is the chance that the link is real; NaN if the learner gives none.
    """

    source: int
    target: int
    weight: float
    lag: int = 1
    directed: bool = True
    confidence: float = math.nan


@dataclasses.dataclass(frozen=True, eq=False)
class Graph:
    """The selected edges, best first, and (sources, targets) scores that rank every pair.

    Attributes:
        self_weights: (nodes,), each node's weight on its own last step; these are not edges.
        notes: What the learner found out about the series.
        confidence: (sources, targets), the chance that a link joins each pair; None if the
            learner gives none.
    """

    edges: list[Edge]
    scores: np.ndarray
    self_weights: np.ndarray
    notes: tuple[str, ...] = ()
    confidence: np.ndarray | None = None

    @property
    def weights(self) -> np.ndarray:
        """(sources, targets), zero where there is no edge. A pair takes its best edge's weight."""
        weights = np.zeros(self.scores.shape, np.float32)
        for source, target, weight, _, directed, _ in reversed(self.edges):
            weights[source, target] = weight
            if not directed:
                weights[target, source] = weight
        return weights


class Forecaster(Protocol):
    def forecast(self, series: Series, first: int) -> np.ndarray:
        """Each row from `first` on, from the rows before it in its episode."""

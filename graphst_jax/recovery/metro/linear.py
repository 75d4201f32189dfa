"""The article's model, next = now @ weights, whichever way its weights were learned."""

import dataclasses
from typing import NamedTuple

import numpy as np

from graphst_jax.recovery.graph import Edge, Graph
from graphst_jax.recovery.series import Series


class StepPairs(NamedTuple):
    """(pairs, nodes) readings and the next ones, and where those were really read."""

    inputs: np.ndarray
    targets: np.ndarray
    observed: np.ndarray

    @classmethod
    def of(cls, series: Series) -> StepPairs:
        """A gap holds its node's mean. All values share one scale, which keeps the weights."""
        values = _filled(series.values, node_means(series))
        values = (values / max(values.std(), 1e-30)).astype(np.float32)
        later = np.flatnonzero(series.age > 0)
        return cls(values[later - 1], values[later], ~np.isnan(series.values[later]))


@dataclasses.dataclass(frozen=True)
class LinearModel:
    """(sources, targets) `weights`, the (nodes,) `means` that fill gaps, and the least edge."""

    weights: np.ndarray
    means: np.ndarray
    min_weight: float

    def forecast(self, series: Series, first: int) -> np.ndarray:
        return _filled(series.previous(first), self.means) @ self.weights

    def graph(self) -> Graph:
        scores = self.weights * ~np.eye(len(self.weights), dtype=bool)
        pairs = np.argwhere(scores > self.min_weight).tolist()
        edges = [Edge(source, target, float(scores[source, target])) for source, target in pairs]
        return Graph(sorted(edges, key=lambda edge: -edge.weight), scores, np.diag(self.weights))


def node_means(series: Series) -> np.ndarray:
    read = ~np.isnan(series.values)
    return series.values.sum(axis=0, where=read, dtype=float) / np.maximum(read.sum(axis=0), 1)


def _filled(values: np.ndarray, means: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), means.astype(values.dtype), values)

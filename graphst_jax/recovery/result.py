"""A recovered graph, with what is known about how good it is."""

import dataclasses
import functools

import numpy as np

from graphst_jax.recovery.durations import duration
from graphst_jax.recovery.graph import Graph
from graphst_jax.recovery.metrics import Match, compare
from graphst_jax.recovery.metro.network import Network
from graphst_jax.recovery.series import Series

Figures = dict[str, dict[str, float]]

_VIEWS = {"directed": "Directed", "undirected": "Undirected", "stations": "Between stations"}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Recovered:
    """In every matrix, row is source and column is target, in the order of `ids`.

    Attributes:
        forecast: RMSE and MAE on the held-out steps, of the "model" and of "persistence".
        truth: The true graph, if known.
        network: The metro, if the series was simulated.
        metrics: Each training step's losses, for the gradient-trained methods.
        notes: What the series held, and what was left out of it.
        measures: The series that the graph was learned from, with the same nodes and steps.
        positions: (nodes, 2) points on a plane, if they were given; NaN for a node not placed.
    """

    ids: tuple[str, ...]
    graph: Graph
    forecast: Figures | None
    truth: np.ndarray | None
    network: Network | None
    metrics: list[dict[str, float]]
    notes: tuple[str, ...]
    measures: tuple[Series, ...] = ()
    positions: np.ndarray | None = None

    def __repr__(self) -> str:
        return f"<Recovered: {len(self.graph.edges):,} edges among {len(self.ids):,} nodes>"

    @property
    def confidence(self) -> np.ndarray:
        """The chance that a link joins each pair; NaN from the article's learners."""
        if self.graph.confidence is None:
            return np.full(self.scores.shape, np.nan, np.float32)
        return self.graph.confidence

    @property
    def step_seconds(self) -> float | None:
        """The length of a step, if the series has a clock."""
        return self.measures[0].step_seconds if self.measures else None

    def delay(self, lag: int) -> str:
        """A lag in words: "45 minutes", "3 steps", or for 0 "under 15 minutes"."""
        if lag == 0:
            return f"under {duration(1, self.step_seconds)}"
        return duration(lag, self.step_seconds)

    @property
    def weights(self) -> np.ndarray:
        """Zero where no edge was selected."""
        return self.graph.weights

    @property
    def scores(self) -> np.ndarray:
        """Rank every pair; higher is more likely."""
        return self.graph.scores

    @property
    def edges(self) -> list[dict[str, str | float | int | bool]]:
        """The rows of edges.csv, best first; `pandas.DataFrame` takes them as they are."""
        return [
            edge._asdict() | {"source": self.ids[edge.source], "target": self.ids[edge.target]}
            for edge in self.graph.edges
        ]

    @functools.cached_property
    def accuracy(self) -> Figures | None:
        """Precision, recall and F1 between nodes, "directed" and "undirected", and "stations"."""
        if self.truth is None:
            return None
        figures = compare(self.weights, self.scores, self.truth)
        if self.network:
            found, real = (self.network.by_station(np.abs(m)) for m in (self.weights, self.truth))
            figures["stations"] = Match.of(found, real).figures
        return figures

    @property
    def findings(self) -> list[str]:
        """The result in sentences."""
        count = len(self.graph.edges)
        lines = [
            f"Selected {count:,} edge{'s' * (count != 1)} among {len(self.ids):,} nodes."
            if count
            else "There is no reliable graph: no link stands out from chance. "
            "The scores still rank every pair."
        ]
        lines += self.graph.notes
        if self.forecast:
            model, persistence = self.forecast["model"], self.forecast["persistence"]
            lines.append(
                f"Held-out forecast: RMSE {model['rmse']:.4g} and MAE {model['mae']:.4g}; "
                f"persistence has {persistence['rmse']:.4g} and {persistence['mae']:.4g}."
            )
        else:
            lines.append("No forecast error: --holdout is 0, or the series is too short to split.")
        for view, figures in (self.accuracy or {}).items():
            named = (
                f"{name.replace('_', ' ').replace('f1', 'F1')} {x:.3f}"
                for name, x in figures.items()
            )
            lines.append(f"{_VIEWS[view]}: {', '.join(named)}.")
        return lines

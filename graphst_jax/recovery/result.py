"""A recovered graph, with what is known about how good it is."""

import dataclasses
import functools
import html
from typing import Any

import numpy as np
lazy import networkx as nx
lazy import pandas as pd

from graphst_jax.recovery.durations import duration
from graphst_jax.recovery.graph import Edge, Graph
from graphst_jax.recovery.metrics import Match, compare
from graphst_jax.recovery.metro.network import Network
from graphst_jax.recovery.series import Series

Figures = dict[str, dict[str, float]]

_SHOWN_EDGES = 10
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
        names: The nodes' names from the table of positions, if it had any.
        on_earth: (nodes, 2) longitudes and latitudes, if the positions were those.

    Example:
        >>> import graphst_jax as gj
        >>> result = gj.recover(gj.simulate_metro())
        >>> result
        <Recovered: 42 edges among 28 nodes>
        >>> result.accuracy["directed"]["f1"], result.confidence.shape
        (1.0, (28, 28))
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
    names: tuple[str, ...] = ()
    on_earth: np.ndarray | None = None

    def __repr__(self) -> str:
        return f"<Recovered: {len(self.graph.edges):,} edges among {len(self.ids):,} nodes>"

    def _repr_html_(self) -> str:
        """For notebooks: the findings, and the best edges."""
        rows = [["source", "target", "weight", "delay", "confidence"]] + [
            [
                self.ids[edge.source],
                self.ids[edge.target],
                f"{edge.weight:.3g}",
                self.delay(edge.lag),
                "" if np.isnan(edge.confidence) else f"{edge.confidence:.2f}",
            ]
            for edge in self.graph.edges[:_SHOWN_EDGES]
        ]
        cells = ("".join(f"<td>{html.escape(cell)}</td>" for cell in row) for row in rows)
        table = "".join(f"<tr>{row}</tr>" for row in cells)
        return f"<p>{'<br>'.join(map(html.escape, self.findings))}</p><table>{table}</table>"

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

    def to_frame(self) -> Any:
        """The edges as a pandas data frame, with each `delay` as a time if the series has a clock.

        Example:
            >>> import graphst_jax as gj
            >>> list(gj.recover(gj.simulate_metro()).to_frame().columns)
            ['source', 'target', 'weight', 'lag', 'directed', 'confidence']
        """
        frame = pd.DataFrame(self.edges, columns=Edge._fields)
        if self.step_seconds:
            frame["delay"] = pd.to_timedelta(frame["lag"] * self.step_seconds, unit="s")
        return frame

    def to_networkx(self) -> Any:
        """A `networkx.DiGraph` of all nodes, with each pair's best edge and its columns.

        An edge without a direction is there both ways, and a node with a position has `pos`.

        Example:
            >>> import graphst_jax as gj
            >>> gj.recover(gj.simulate_metro()).to_networkx().number_of_edges()
            42
        """
        graph = nx.DiGraph()
        graph.add_nodes_from(self.ids)
        if self.positions is not None:
            for node in np.flatnonzero(np.isfinite(self.positions).all(axis=1)):
                graph.nodes[self.ids[node]]["pos"] = tuple(self.positions[node].tolist())
        for edge in reversed(self.edges):
            ends = (edge.pop("source"), edge.pop("target"))
            graph.add_edges_from([ends] if edge["directed"] else [ends, ends[::-1]], **edge)
        return graph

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
            f"Selected {count:,} {'edge' if count == 1 else 'edges'} among {len(self.ids):,} nodes."
            if count
            else "There is no reliable graph: no link stands out from chance. "
            "The scores still rank every pair."
        ]
        if lags := sorted({edge.lag for edge in self.graph.edges}):
            delays = " to ".join(map(self.delay, dict.fromkeys((lags[0], lags[-1]))))
            lines.append(f"Delays: {delays}.")
        lines += self.graph.notes
        if self.forecast:
            measured = f" of {self.measures[0].name}" if len(self.measures) > 1 else ""
            model, persistence = self.forecast["model"], self.forecast["persistence"]
            lines.append(
                f"Held-out forecast{measured}: RMSE {model['rmse']:.4g} and "
                f"MAE {model['mae']:.4g}; persistence has {persistence['rmse']:.4g} and "
                f"{persistence['mae']:.4g}."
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

"""The default learner, from a series to a graph."""

import dataclasses

import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.recovery.discovery.dynamics import Dynamics, fit_dynamics
from graphst_jax.recovery.discovery.evidence import Evidence, weigh
from graphst_jax.recovery.discovery.panel import Panel, Scaling
from graphst_jax.recovery.discovery.screening import screen
from graphst_jax.recovery.discovery.selection import Selection, select
from graphst_jax.recovery.graph import Edge, Graph
from graphst_jax.recovery.series import LEAST_PAIRS, Series

_CONTEXT = 100  # rows before the first forecast, for its lags and to fill their gaps
_LAGS, _LAGGED_TERMS = (3, 6), 1_800


@dataclasses.dataclass(frozen=True)
class Discovery:
    """The fitted dynamics of the usable nodes, which forecast and give a graph."""

    series: Series
    scaling: Scaling
    panel: Panel
    model: Dynamics
    left_out: np.ndarray
    expected: np.ndarray

    @classmethod
    def fit(
        cls, series: Series, *, lags: int | None = None, prior: np.ndarray | None = None
    ) -> "Discovery":
        """`prior` is (sources, targets); its links need less evidence, but still need some."""
        nodes = np.flatnonzero(series.usable())
        if len(nodes) < 2:
            raise InputError(
                f"A graph needs 2 nodes that vary and have at least {LEAST_PAIRS} usable step "
                f"pairs each; this series has {len(nodes)}. Give it more steps."
            )
        lags = lags or int(np.clip(_LAGGED_TERMS // len(nodes), *_LAGS))
        scaling = Scaling.of(series, nodes)
        panel = Panel.of(series, scaling, min(lags, int(series.age.max())))
        links = np.zeros((series.nodes,) * 2, bool) if prior is None else prior != 0
        expected = links[np.ix_(nodes, nodes)]
        terms, left_out = screen(panel, expected)
        return cls(series, scaling, panel, fit_dynamics(panel, terms), left_out, expected)

    def forecast(self, series: Series, first: int) -> np.ndarray:
        """A node that was left out keeps its last reading."""
        context = min(first, _CONTEXT)
        series = series.rows(first - context, None)
        panel = Panel.of(series, self.scaling, self.panel.lags, first - context)
        forecast = series.previous()
        predicted = self.model.predict(panel)[:, panel.places].T
        forecast[:, self.scaling.nodes] = self.scaling.restore(series, predicted)
        return forecast[context:]

    def graph(self) -> Graph:
        surprises = self.model.surprises(self.panel)
        evidence = weigh(self.panel, self.model, self.left_out, surprises)
        selection = select(self.panel, evidence, surprises, self.expected)

        nodes, terms = self.scaling.nodes, self.model.terms
        scores = np.zeros((self.series.nodes,) * 2, np.float32)
        scores[np.ix_(nodes, nodes)] = selection.scores
        own = np.zeros(self.series.nodes, np.float32)
        own[nodes] = np.sum(self.model.solution.coefficients * (terms.own & (terms.lag == 1)), 1)
        return Graph(self._edges(evidence, selection), scores, own, self._notes(evidence))

    def _edges(self, evidence: Evidence, selection: Selection) -> list[Edge]:
        nodes, scales, links = self.scaling.nodes, self.scaling.scales, selection.links
        ranked = []
        for lag, source, target in np.argwhere(links).tolist():
            directed = lag > 0 or not links[0, target, source]
            if lag:
                z = evidence.lagged_z[lag - 1, source, target]
                weight = evidence.lagged_weights[lag - 1, source, target]
                weight *= scales[target] / scales[source]
            else:
                z, weight = evidence.same_z[source, target], evidence.same_weights[source, target]
            if directed or source < target:
                edge = Edge(int(nodes[source]), int(nodes[target]), float(weight), lag, directed)
                ranked.append((-selection.scores[source, target], -abs(z), edge))
        return [edge for *_, edge in sorted(ranked)]

    def _notes(self, evidence: Evidence) -> tuple[str, ...]:
        notes = [f"Looked at the same step and at lags up to {len(evidence.lagged_z)}."]
        if self.model.noisy and not evidence.dense:
            notes.append(
                f"Noise on the readings makes up {self.model.reading_noise.mean():.0%} of the "
                "variance, and was corrected for."
            )
        if evidence.shared:
            notes.append(
                "The nodes move together within a step, so links had to stand out from that."
            )
        return tuple(notes)

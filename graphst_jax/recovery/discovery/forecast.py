"""A quick forecast from the early part of a series, by which to judge how predictable it is."""

import dataclasses
from typing import Self

import numpy as np

from graphst_jax.recovery.discovery.lagged.search import Search
from graphst_jax.recovery.discovery.lagged.terms import Rows, predictions
from graphst_jax.recovery.discovery.learner import longest_lag
from graphst_jax.recovery.discovery.preparation.cleaning import cleaned
from graphst_jax.recovery.discovery.preparation.cycles import Cycles
from graphst_jax.recovery.discovery.preparation.panel import Panel, deviations_from
from graphst_jax.recovery.series import Series

_REACH = 24


@dataclasses.dataclass(frozen=True)
class Autoregression:
    """The cycles and the first rounds of the search for linear links; nothing is tested."""

    nodes: np.ndarray
    cycles: Cycles
    search: Search

    @classmethod
    def fit(cls, series: Series, cut: int, lags: int | None = None) -> Self:
        """To the rows of `series` before `cut`."""
        early = series.rows(0, cut)
        nodes = np.flatnonzero(early.usable())
        early = cleaned(early.columns(nodes))[0]
        cycles, longest = Cycles.fit(early), longest_lag(series, lags)
        cycles = cycles.with_habits(deviations_from(cycles, early))
        search = Search(
            Panel.of(deviations_from(cycles, early), early.age), longest, room=series.steps
        )
        search.add_links(longest if lags else min(longest, _REACH), rounds=1)
        return cls(nodes, cycles, search)

    def forecast(self, series: Series, first: int) -> np.ndarray:
        """Each row from `first` on. A node that was left out keeps its last reading."""
        search, part = self.search, series.columns(self.nodes)
        usual, scales = self.cycles.usual(part), search.panel.scales
        panel = Panel.of(part.values - usual, series.age, scales=scales)
        rows = Rows.of(panel, search.longest_lag).with_drivers(search.drivers)
        predicted = predictions(rows, search.terms, search.fit.coefficients)
        forecast = series.previous(first)
        forecast[:, self.nodes] = usual[first:] + predicted[:, first : series.steps].T * scales
        return forecast

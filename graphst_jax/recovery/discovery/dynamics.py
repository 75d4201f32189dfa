"""How each node follows from the past: sparse lagged terms, with or without noisy readings."""

import dataclasses
from typing import Self

import numpy as np
from scipy import sparse

from graphst_jax.recovery.discovery.equations import Equations, measure
from graphst_jax.recovery.discovery.panel import Panel
from graphst_jax.recovery.discovery.reading_noise import fit_reading_noise
from graphst_jax.recovery.discovery.screening import Terms
from graphst_jax.recovery.discovery.stepwise import Solution, solve

# In standard errors. These shape the model; which of its terms are edges is decided afterwards.
_RECENT, _OLDER, _CERTAIN = 3.0, 4.0, 6.0
_ODD = 0.15
_GAP_ROUNDS = 3
_NOISE_ROUNDS = 3


@dataclasses.dataclass(frozen=True)
class Dynamics:
    """A solved equation per target.

    Attributes:
        reading_noise: (nodes,) variances, in the panel's units.
        need: (targets, terms), positive where rows that lack the term were left out.
    """

    terms: Terms
    equations: Equations
    solution: Solution
    reading_noise: np.ndarray
    need: np.ndarray

    @property
    def noisy(self) -> bool:
        return bool(self.reading_noise.any())

    @property
    def plain(self) -> bool:
        """Whether nearly all its links are positive and recent, as stand-ins seldom are."""
        chosen = self.solution.chosen & self.terms.crossing
        odd = chosen & ((self.terms.lag > 1) | (self.solution.coefficients < 0))
        return bool(odd.sum() < _ODD * chosen.sum())

    @property
    def cost(self) -> float:
        """Misfit, and a price for each parameter."""
        terms = _OLDER**2 * np.sum(
            np.minimum(np.abs(self.solution.z) / _OLDER, 1) ** 2 * self.solution.chosen
        )
        return float(self.solution.misfit.sum() + terms + 4 * np.count_nonzero(self.reading_noise))

    def matrices(self, panel: Panel) -> list[sparse.csr_array]:
        """The (targets, panel rows) coefficients of lags 1, 2, ..."""
        shape = (panel.nodes, len(panel.values))
        masks = (self.solution.chosen & (self.terms.lag == lag + 1) for lag in range(panel.lags))
        return [
            sparse.csr_array(
                (self.solution.coefficients[m], (np.nonzero(m)[0], self.terms.node[m])),
                shape,
                np.float32,
            )
            for m in masks
        ]

    def predict(self, panel: Panel) -> np.ndarray:
        """(nodes, places), each place from those before it."""
        predicted = np.zeros_like(panel.values[: panel.nodes])
        for lag, matrix in enumerate(self.matrices(panel), 1):
            if len(targets := np.unique(matrix.nonzero()[0])):
                predicted[targets, lag:] += (matrix[targets] @ panel.values)[:, :-lag]
        return predicted

    def surprises(self, panel: Panel) -> np.ndarray:
        """(nodes, places) residuals; zero wherever a reading, or one it needs, is missing."""
        residuals = self.predict(panel)
        np.subtract(panel.values[: panel.nodes], residuals, out=residuals)
        residuals *= panel.observed[: panel.nodes] & panel.follows
        for target in np.flatnonzero(self.need.any(axis=1)):
            needed = self.need[target] > 0
            nodes, lags = self.terms.node[target, needed], self.terms.lag[target, needed]
            residuals[target, panel.lags :] *= panel.lagged(panel.observed, nodes, lags).all(axis=0)
        return residuals

    def solved(self, equations: Equations, reading_noise: np.ndarray) -> Self:
        # Older terms must earn their place again, since together they can mimic a recent one.
        start = self.solution.chosen & (self.terms.lag == 1)
        solution = solve(equations, self.terms, reading_noise, _thresholds(self.terms), start)
        return dataclasses.replace(
            self, equations=equations, solution=solution, reading_noise=reading_noise
        )


def fit_dynamics(panel: Panel, terms: Terms) -> Dynamics:
    """Noise on the state and long memory, or noise on the readings: whichever needs less."""
    model = fit_exact_readings(panel, terms)
    # Both are judged by the same errors, or the one with wider errors would seem to fit better.
    noisy = _with_reading_noise(panel, model)
    if noisy and noisy.cost < model.solved(noisy.equations, model.reading_noise).cost:
        model = noisy
    # An episode's first steps say the most, and are given up only for a lag that is certain.
    return _on_complete_rows(panel, model, panel.gappy[terms.node] | (terms.lag > 1))


def fit_exact_readings(panel: Panel, terms: Terms) -> Dynamics:
    exact, gappy = np.zeros(panel.nodes), panel.gappy[terms.node]
    need = 1.0 * (terms.own & (terms.lag == 1) & gappy)
    equations = measure(panel, terms, need=need)
    solution = solve(equations, terms, exact, _thresholds(terms), terms.used & (terms.lag == 1))
    model = Dynamics(terms, equations, solution, exact, need)
    for _ in range(_GAP_ROUNDS):
        model = _on_complete_rows(panel, model, gappy)
    return model


def _thresholds(terms: Terms) -> np.ndarray:
    forced = (terms.lag == 1) & (terms.own | (terms.node == len(terms.node)))
    thresholds = np.where(forced, 0, np.where(terms.lag == 1, _RECENT, _OLDER))
    return np.where(terms.used, thresholds, np.inf)


def _on_complete_rows(panel: Panel, model: Dynamics, incomplete: np.ndarray) -> Dynamics:
    """Solves again on the rows where each certain term was read, not filled in."""
    size = np.abs(model.solution.z)
    need = np.where(incomplete & model.solution.chosen & (size > _CERTAIN), size, 0)
    changed = ((need > 0) != (model.need > 0)).any(axis=1)
    return _measured_again(panel, model, need, changed) if changed.any() else model


def _measured_again(
    panel: Panel, model: Dynamics, need: np.ndarray, targets: np.ndarray | None = None
) -> Dynamics:
    equations = measure(
        panel,
        model.terms,
        need=need,
        into=model.equations,
        targets=targets,
        coefficients=model.solution.coefficients if model.noisy else None,
    )
    return dataclasses.replace(model, need=need).solved(equations, model.reading_noise)


def _with_reading_noise(panel: Panel, model: Dynamics) -> Dynamics | None:
    terms, gappy = model.terms, panel.gappy[model.terms.node]
    recent = model.solution.chosen & (terms.lag == 1)
    noise, saved = fit_reading_noise(model.equations, terms, recent, model.reading_noise)
    if saved < 2 * np.count_nonzero(noise) + _CERTAIN**2:
        return None
    model = model.solved(model.equations, noise)
    for done in range(_NOISE_ROUNDS):
        # Only now are there residuals that hold the noise, from which the errors must come.
        model = (
            _on_complete_rows(panel, model, gappy)
            if done
            else _measured_again(panel, model, model.need)
        )
        # A node's own older readings would stand in for its noise.
        chosen = model.solution.chosen & ~(terms.own & (terms.lag > 1))
        noise, _ = fit_reading_noise(model.equations, terms, chosen, model.reading_noise)
        model = model.solved(model.equations, noise)
    return model

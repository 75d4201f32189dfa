"""A varied family of simulated series with known graphs, on which to choose and check constants.

A seed draws the size, the graph, the strengths and the troubles of a series. Seeds below
`HELD_OUT` serve for design, and the others, which also draw other sizes, only for reports.
"""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import integrate, signal

from graphst_jax.recovery.series import Series

HELD_OUT = 2000
_DESIGN_SIZES = ((8, 1008), (20, 504), (20, 2016), (40, 1008))
_HELD_OUT_SIZES = ((6, 1512), (15, 672), (30, 1344), (50, 840))
_MONDAY = 4 * 86_400
_WARM_UP = 100


class Simulated(NamedTuple):
    """`truth` is (sources, targets)."""

    series: Series
    truth: np.ndarray


@dataclasses.dataclass
class System:
    """A random sparse system of hourly readings, which each kind of series then alters."""

    rng: np.random.Generator
    weights: np.ndarray
    delays: np.ndarray
    memory: np.ndarray
    shocks: np.ndarray

    @classmethod
    def draw(cls, seed: int) -> System:
        rng = np.random.default_rng(seed)
        sizes = _DESIGN_SIZES if seed < HELD_OUT else _HELD_OUT_SIZES
        nodes, steps = sizes[rng.integers(len(sizes))]
        linked = rng.random((nodes, nodes)) < rng.uniform(0.7, 2) / nodes
        np.fill_diagonal(linked, False)
        strongest = rng.uniform(0.15, 0.5)
        weights = linked * rng.uniform(strongest / 4, strongest, linked.shape)
        weights *= np.where(rng.random(linked.shape) < rng.choice([0, 0.4]), -1, 1)
        memory = rng.uniform(0, rng.uniform(0.2, 0.8), nodes)
        while np.abs(np.linalg.eigvals(np.abs(weights) + np.diag(memory))).max() > 0.95:
            weights, memory = 0.95 * weights, 0.95 * memory
        shocks = rng.normal(size=(steps + _WARM_UP, nodes))
        return cls(rng, weights, np.ones(linked.shape, int), memory, shocks)

    def run(self, response: Callable[[np.ndarray], np.ndarray] = np.positive) -> np.ndarray:
        """(steps, nodes) states, where a target feels `response` of each of its sources."""
        states = self.shocks.copy()
        sources, targets = np.nonzero(self.weights)
        weights, delays = self.weights[sources, targets], self.delays[sources, targets]
        for step in range(delays.max(initial=1), len(states)):
            felt = weights * response(states[step - delays, sources])
            states[step] += self.memory * states[step - 1]
            states[step] += np.bincount(targets, felt, len(self.memory))
        return states[_WARM_UP:]

    def driver(self, reach: int) -> np.ndarray:
        """(steps, nodes) effects of a persistent hidden series on `reach` of the nodes."""
        persistence, (steps, nodes) = self.rng.uniform(0, 0.95), self.shocks.shape
        hidden = signal.lfilter([1], [1, -persistence], self.rng.normal(size=steps))
        loadings = self.rng.uniform(0.5, 1.2, nodes) * (self.rng.permutation(nodes) < reach)
        return np.outer(hidden / hidden.std(), loadings)


def plain(system: System) -> np.ndarray:
    return system.run()


def delays(system: System) -> np.ndarray:
    system.delays = system.rng.integers(1, system.rng.choice([4, 12, 40]), system.delays.shape)
    return system.run()


def heavy_tails(system: System) -> np.ndarray:
    system.shocks = system.rng.standard_t(3, system.shocks.shape)
    return system.run()


def skewed(system: System) -> np.ndarray:
    return np.exp(system.rng.uniform(0.5, 1.2) * system.run())


def saturating(system: System) -> np.ndarray:
    return system.run(lambda state: 1.5 * np.tanh(2 * state))


def rectified(system: System) -> np.ndarray:
    return system.run(lambda state: np.clip(2 * state, 0, 6))


def noisy_readings(system: System) -> np.ndarray:
    states = system.run()
    return states + system.rng.uniform(0.3, 0.8) * system.rng.normal(size=states.shape)


def shared_driver(system: System) -> np.ndarray:
    return system.run() + system.driver(len(system.memory))[_WARM_UP:]


def local_drivers(system: System) -> np.ndarray:
    for _ in range(1 + len(system.memory) // 20):
        system.shocks += system.driver(system.rng.integers(5, 9))
    return system.run()


def same_step(system: System) -> np.ndarray:
    """Half of the links act within the step."""
    fast = np.triu(system.weights * (system.rng.random(system.weights.shape) < 0.9))
    states = system.rng.exponential(size=system.shocks.shape)
    mixing = np.linalg.inv(np.eye(len(fast)) - fast)
    slow = system.weights - fast + np.diag(system.memory)
    for step in range(1, len(states)):
        states[step] = (states[step] + states[step - 1] @ slow) @ mixing
    return states[_WARM_UP:]


def counts(system: System) -> np.ndarray:
    """Poisson counts with rush hours, closed nights, weekday habits, holidays and weather."""
    rng, states = system.rng, system.run()
    steps, nodes = states.shape
    day, hour = np.divmod(np.arange(steps), 24)
    peaks = np.exp(-((hour[:, None] - [8, 13, 18]) ** 2) / [3, 20, 5])
    is_off = (day % 7 >= 5) | np.isin(day, rng.choice(day[-1], 2))
    working, resting = (0.2 + peaks @ rng.gamma(2, 0.5, (3, nodes)) for _ in range(2))
    rate = np.where(is_off[:, None], 0.6 * resting, working) * (hour >= rng.choice([0, 5]))[:, None]
    rate *= rng.lognormal(0, rng.choice([0, 0.15]), (7, nodes))[day % 7]
    weather = rng.choice([0, 0.15]) * system.driver(nodes)[_WARM_UP:]
    return rng.poisson(rng.lognormal(5, 0.7, nodes) * rate * np.exp(0.2 * states + weather))


def outages(system: System) -> np.ndarray:
    """Gaps, nodes that open late or stick, wild readings and bad rows."""
    rng, values = system.rng, 50 + system.run()
    steps, nodes = values.shape
    values[rng.integers(steps, size=10), rng.integers(nodes, size=10)] = rng.uniform(100, 5000, 10)
    values[rng.integers(steps, size=2)] = rng.uniform(-500, 0)
    opening, dying = rng.choice(nodes, (2, 2), replace=False)
    values[-steps // 4 :, dying] = values[-steps // 4, dying]
    values[: steps // 3, opening] = np.nan
    values[rng.random(values.shape) < 0.03] = np.nan
    return values


def level_shifts(system: System) -> np.ndarray:
    """Sensors that are recalibrated, several at once, and a few days when a group runs wild."""
    rng, values = system.rng, system.run()
    steps, nodes = values.shape
    for start in rng.integers(steps // 10, steps - steps // 10, 3):
        values[start:, rng.choice(nodes, 3, replace=False)] += rng.normal(0, 5, 3)
    start, event = rng.integers(steps - 60), 3 * rng.normal(size=51)
    first, second = rng.choice(nodes, 2, replace=False)
    values[start : start + 50, first] += event[1:]
    values[start : start + 50, second] += event[:-1]
    return values


KINDS = (
    plain,
    delays,
    heavy_tails,
    skewed,
    saturating,
    rectified,
    noisy_readings,
    shared_driver,
    local_drivers,
    same_step,
    counts,
    outages,
    level_shifts,
)


def simulated(seed: int) -> Simulated:
    """The series of `seed`; the kinds take turns."""
    system = System.draw(seed)
    return Simulated(hourly(KINDS[seed % len(KINDS)](system)), system.weights != 0)


def hourly(values: np.ndarray) -> Series:
    """(steps, nodes) readings, an hour apart from a Monday's midnight."""
    hours = np.arange(len(values))
    return dataclasses.replace(
        Series.from_array(values),
        phase=hours % 24,
        times=_MONDAY + 3600.0 * hours,
        step_seconds=3600,
    )


def lorenz_96(
    seed: int, *, nodes: int = 20, steps: int = 1000, forcing: float = 10, interval: float = 0.1
) -> Simulated:
    """Lorenz's ring, where a node is moved by the next one and the two before it."""
    rng = np.random.default_rng(seed)

    def change(x: np.ndarray, _: float) -> np.ndarray:
        return (np.roll(x, -1) - np.roll(x, 2)) * np.roll(x, 1) - x + forcing

    times = interval * np.arange(steps + 1000)
    states = integrate.odeint(change, rng.normal(0, 0.01, nodes), times)[-steps:]
    truth = sum(np.roll(np.eye(nodes), shift, axis=0) for shift in (1, -1, -2))
    return Simulated(Series.from_array(states + rng.normal(0, 0.1, states.shape)), truth != 0)

"""Readings of several nodes over time, as every learner takes them."""

import collections
import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.names import listed
from graphst_jax.recovery.durations import duration

MAX_SERIES_NODES = 5_000
MAX_STEPS = 2_000_000
MAX_READINGS = 100_000_000
LEAST_PAIRS = 8


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Series:
    """One row per step and one column per node. Episodes lie end to end.

    Attributes:
        ids: The nodes' names.
        values: (steps, nodes), NaN where a reading is missing.
        starts: (steps,), true for a row that does not follow the one above it.
        phase: (steps,), equal for rows at the same point of a cycle, such as the time of day.
        notes: What the reader chose and dropped.
        times: (steps,) seconds since 1970 on the local clock, if the rows have dates.
        step_seconds: The length of a step, if the rows have a clock.
        name: What was measured, such as "entries"; it tells several measures apart.

    Raises:
        InputError: If there are under 2 nodes or too many, an id repeats, a reading is infinite,
            or no node is read at two consecutive steps.

    Example:
        >>> import graphst_jax as gj
        >>> gj.Series.from_array([[1, 5], [2, 3], [4, 4]], ids=["north", "south"])
        <Series: 2 nodes, 3 steps>
    """

    ids: tuple[str, ...]
    values: np.ndarray
    starts: np.ndarray
    phase: np.ndarray
    notes: tuple[str, ...] = ()
    times: np.ndarray | None = None
    step_seconds: float | None = None
    name: str = ""

    def __post_init__(self) -> None:
        check_size(*self.values.shape)
        if len(self.ids) != self.nodes:
            raise InputError(f"There are {len(self.ids)} ids for {self.nodes} columns.")
        if self.nodes < 2:
            raise InputError("A graph needs at least 2 nodes: give the series a column for each.")
        if repeated := [id for id, n in collections.Counter(self.ids).items() if n > 1]:
            raise InputError(f"Several columns are called {listed(repeated)}; rename them.")
        if (infinite := np.isinf(self.values).any(axis=0)).any():
            raise InputError(
                f"The series of {self.names(infinite)} holds an infinite value; leave it empty."
            )
        if not self.step_pairs().any():
            raise InputError(
                "The series has no usable step pair: no node has readings at two consecutive "
                "steps of one episode. Check the time and episode columns, and the array's axes."
            )

    def __repr__(self) -> str:
        return f"<Series{f' {self.name!r}' if self.name else ''}: {self.summary[:-1]}>"

    @classmethod
    def from_array(cls, values: Any, ids: Sequence[Any] | None = None) -> Self:
        """From (steps, nodes) or (episodes, steps, nodes). The ids default to 0, 1, ..."""
        array = np.asanyarray(values)
        if array.ndim not in (2, 3) or array.dtype.kind not in "biuf":
            raise InputError(
                "A series must be numbers of shape (steps, nodes) or (episodes, steps, nodes), "
                f"not {array.dtype} of shape {array.shape}."
            )
        steps, nodes = array.shape[-2:]
        episodes = len(array) if array.ndim == 3 else 1
        check_size(episodes * steps, nodes)
        array = np.ma.filled(array.astype(np.result_type(array, np.float32), copy=False), np.nan)
        age = np.tile(np.arange(steps), episodes)
        names = tuple(map(str, range(nodes) if ids is None else ids))
        return cls(names, np.asarray(array).reshape(len(age), nodes), age == 0, age)

    @property
    def nodes(self) -> int:
        return self.values.shape[1]

    @property
    def steps(self) -> int:
        return len(self.values)

    @property
    def age(self) -> np.ndarray:
        """(steps,): how many rows lead up to each without a break."""
        row = np.arange(self.steps)
        return row - np.maximum.accumulate(np.where(self.starts, row, 0))

    @property
    def summary(self) -> str:
        episodes = int(self.starts.sum())
        parts = f" in {episodes:,} episodes" if episodes > 1 else ""
        length = f" of {duration(1, self.step_seconds)}" if self.step_seconds else ""
        return f"{self.nodes:,} nodes, {self.steps:,} steps{length}{parts}."

    def step_pairs(self) -> np.ndarray:
        """(nodes,): how often each node was read at two consecutive steps."""
        read = ~np.isnan(self.values)
        return (read[1:] & read[:-1] & ~self.starts[1:, None]).sum(axis=0)

    def varies(self) -> np.ndarray:
        """(nodes,): whether each node has two different readings."""
        return np.fmax.reduce(self.values) > np.fmin.reduce(self.values)

    def usable(self) -> np.ndarray:
        """(nodes,): whether there is anything to learn about each node."""
        return self.varies() & (self.step_pairs() >= LEAST_PAIRS)

    def previous(self, first: int = 0) -> np.ndarray:
        """For each row from `first` on, the reading a step earlier, or NaN after a break."""
        previous = self.values[np.arange(first, self.steps) - 1]
        previous[self.age[first:] == 0] = np.nan
        return previous

    def problems(self) -> list[str]:
        """A sentence for each kind of node that a user should know about."""
        missing, scarce = np.isnan(self.values), self.step_pairs() < LEAST_PAIRS
        kinds = {
            "Too few readings to learn from": scarce,
            "Constant, with nothing to learn from": ~scarce & ~self.varies(),
            f"Gaps ({missing.sum():,} readings in all), which cost only their own steps": (
                ~scarce & missing.any(axis=0)
            ),
        }
        return [f"{kind}: {self.names(nodes)}." for kind, nodes in kinds.items() if nodes.any()]

    def rows(self, start: int, stop: int | None) -> Self:
        rows = slice(start, stop)
        times = None if self.times is None else self.times[rows]
        return dataclasses.replace(
            self,
            values=self.values[rows],
            starts=self.starts[rows],
            phase=self.phase[rows],
            times=times,
        )

    def columns(self, nodes: np.ndarray) -> Self:
        """The series of some `nodes`, given by their increasing numbers."""
        if len(nodes) == self.nodes:
            return self
        ids = tuple(self.ids[node] for node in nodes)
        return dataclasses.replace(self, ids=ids, values=self.values[:, nodes])

    def names(self, mask: np.ndarray) -> str:
        return listed([self.ids[node] for node in np.flatnonzero(mask)])


def check_size(steps: int, nodes: int) -> None:
    if nodes > MAX_SERIES_NODES:
        raise InputError(
            f"There are {nodes:,} nodes; the limit is {MAX_SERIES_NODES:,}. A series has one "
            "column per node and one row per step: transpose it, or keep fewer nodes."
        )
    if steps * nodes > MAX_READINGS:
        raise InputError(
            f"{steps:,} steps of {nodes:,} nodes exceed the limit of {MAX_READINGS:,} readings. "
            "Keep a shorter period or fewer nodes."
        )
    if steps > MAX_STEPS:
        raise InputError(
            f"There are {steps:,} steps; the limit is {MAX_STEPS:,}. Keep a shorter period, or "
            "add the readings up over longer steps."
        )

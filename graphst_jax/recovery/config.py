"""Settings of graph recovery and of the simulation. Each field is also a flag."""

import dataclasses
from typing import Literal

from graphst_jax.settings import Settings, setting

MAX_LAGS = 10_000


@dataclasses.dataclass(frozen=True, kw_only=True)
class RecoveryConfig(Settings):
    """The settings of `recover`. The default method needs none of them.

    Each field's help says which methods read it, and `recover` refuses one that the chosen
    method would ignore.

    Raises:
        InputError: If a value is out of its range.

    Example:
        >>> import graphst_jax as gj
        >>> gj.RecoveryConfig(method="matrix").replace(top_k=4).top_k
        4
    """

    method: Literal["auto", "matrix", "embedding", "markov"] = setting(
        "auto", "auto needs no tuning. The article's: matrix, embedding, and its baseline markov."
    )
    lags: int | None = setting(
        None,
        "auto: the longest delay to look for, in steps. Default: a tenth of the series.",
        low=1,
        high=MAX_LAGS,
    )
    holdout: float = setting(
        0.2,
        "The last share of the series, on which to measure forecasts; 0 skips that.",
        low=0,
        high=0.9,
    )
    seed: int = setting(0, "Seed of the simulation and of training.", low=0, high=2**31 - 1)

    min_weight: float = setting(0.01, "All but auto: a smaller weight is no edge.", low=0)
    positivity: Literal["relu", "exp"] = setting(
        "relu", "matrix, embedding: keeps weights positive."
    )
    top_k: int = setting(3, "matrix, embedding: a source keeps k + 1 weights; 0 keeps all.", low=0)
    gradient: Literal["through", "masked"] = setting(
        "through", "matrix, embedding: whether it passes through ReLU and top-k to every pair."
    )
    width: int = setting(32, "embedding: the size of a node's two vectors.", low=1, high=4096)
    corruption: float = setting(
        0.0, "matrix, embedding: the share of --prior's edges to rewire first.", low=0, high=1
    )
    steps: int = setting(3000, "matrix, embedding: training steps.", low=0)
    batch: int = setting(256, "matrix, embedding: step pairs per training step.", low=1, high=65536)
    learning_rate: float = setting(0.05, "matrix, embedding: Adam's first rate.", low=0)


@dataclasses.dataclass(frozen=True, kw_only=True)
class SimulationConfig(Settings):
    """Many short episodes say more than one long one, which settles into a steady state."""

    episodes: int = setting(256, "Simulated episodes, each from a fresh random start.", low=1)
    episode_steps: int = setting(20, "Steps in each.", low=2)
    state_multiplicative: float = setting(
        0.0, "Noise level l: a count x becomes x (1 ± l/2).", low=0, high=2
    )
    state_additive: float = setting(
        0.0, "Noise level l: x becomes x ± l/2. The mean count is 50.", low=0, high=1e6
    )
    reading_multiplicative: float = setting(
        0.0, "Likewise, but only in what is recorded.", low=0, high=2
    )
    reading_additive: float = setting(
        0.0, "Likewise, but only in what is recorded.", low=0, high=1e6
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class PassengerConfig(Settings):
    """Of the simulator that follows each passenger, and records only the gates."""

    days: int = setting(28, "gates: days to simulate, from a Monday.", low=1)
    step_minutes: int = setting(15, "gates: the length of a step.", low=1, high=1440)
    daily_entries: int = setting(4000, "gates: at the mean station on a weekday.", low=1)
    headway_minutes: float = setting(6.0, "gates: the time between trains.", low=1, high=120)

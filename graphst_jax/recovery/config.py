"""Settings of graph recovery and of the simulation. Each field is also a flag."""

import dataclasses
from typing import Literal

from graphst_jax.settings import Settings, setting

MAX_LAGS = 48
GRADIENT_METHODS = ("matrix", "embedding")


@dataclasses.dataclass(frozen=True, kw_only=True)
class RecoveryConfig(Settings):
    """The default method needs none of these."""

    method: Literal["auto", "matrix", "embedding", "markov"] = setting(
        "auto", "auto needs no tuning. The article's: matrix, embedding, and its baseline markov."
    )
    lags: int | None = setting(
        None,
        "auto: steps to look back. Default: 6, down to 3 for many nodes.",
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

    def unused(self) -> list[str]:
        """The settings that were changed although the method does not read them."""
        read = {"auto": {"lags"}, "markov": {"min_weight"}}.get(self.method)
        fields = dataclasses.fields(self)
        if read is None:
            read = {f.name for f in fields} - {"lags", "width" * (self.method == "matrix")}
        read |= {"method", "holdout", "seed"}
        return [f.name for f in fields if f.name not in read and getattr(self, f.name) != f.default]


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

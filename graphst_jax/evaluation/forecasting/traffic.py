"""Traffic forecasts 1, 2 and 3 slots ahead: by ST-GCN, by persistence and by the weekly profile."""

import dataclasses
import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.evaluation.config import ForecastConfig
from graphst_jax.evaluation.forecasting.fitting import (
    Backbone,
    Inputs,
    check_regions,
    split_in_time,
)
from graphst_jax.evaluation.forecasting.stgcn import HISTORY, STGCN, chebyshev
from graphst_jax.training.objective import Params

HORIZONS = 3
EPOCHS = 6
_BATCH = 16
_VALIDATION_START, _TEST_START = 0.7, 0.8


class Errors(NamedTuple):
    """(horizons,) each, in the series' own unit."""

    mae: np.ndarray
    rmse: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False)
class Traffic:
    """A series, split in time.

    Attributes:
        values: (steps, regions), NaN in gaps.
        starts: (steps,) mask of the steps that do not follow from the one before.
        week: (steps,) each step's place in the week.
    """

    values: np.ndarray
    starts: np.ndarray
    week: np.ndarray

    @property
    def training_steps(self) -> int:
        return round(_VALIDATION_START * len(self.values))

    @functools.cached_property
    def periods(self) -> list[np.ndarray]:
        """The steps at which a forecast begins, for training, validation and test."""
        check_regions(self.values.shape[1])
        run, steps = np.cumsum(self.starts), np.arange(HISTORY, len(self.values) - HORIZONS + 1)
        whole = steps[run[steps - HISTORY] == run[steps + HORIZONS - 1]]
        starts = self.training_steps, round(_TEST_START * len(self.values))
        need = f"{HISTORY} slots of history and the {HORIZONS} that follow, with no jump in time"
        periods = split_in_time(whole, starts, HORIZONS, need)
        if not all(np.nan_to_num(self.values[period]).any() for period in periods):
            raise InputError("The training, validation or test period has no traffic at all.")
        return periods

    def errors(self, predicted: np.ndarray, steps: np.ndarray) -> Errors:
        """Of (steps, horizons, regions) forecasts."""
        misses = predicted - self.values[steps[:, None] + np.arange(HORIZONS)]
        squares = np.nanmean(misses**2, axis=(0, 2))
        return Errors(np.nanmean(np.abs(misses), axis=(0, 2)), np.sqrt(squares))

    def naive(self) -> dict[str, Errors]:
        test, filled = self.periods[2], self._filled()
        seen, places = self.week[: self.training_steps], self.week.max() + 1
        profile = np.tile(filled[: len(seen)].mean(axis=0), (places, 1))
        for place in np.unique(seen):
            profile[place] = filled[: len(seen)][seen == place].mean(axis=0)
        return {
            "persistence": self.errors(filled[test - 1, None], test),
            "weekly profile": self.errors(
                profile[self.week[test[:, None] + np.arange(HORIZONS)]], test
            ),
        }

    def forecast(self, vectors: np.ndarray, graph: np.ndarray, config: ForecastConfig) -> Errors:
        """ST-GCN's errors on the test period, given symmetric (regions, regions) weights."""
        training, validation, test = self.periods
        early = self.values[: self.training_steps]
        mean, spread = np.nanmean(early), np.nanstd(early) or 1
        history, targets = ((values - mean) / spread for values in (self._filled(), self.values))
        tuning = float(config.tuning == "fine" and vectors.any())
        inputs = jax.device_put(Inputs(history, targets, chebyshev(graph), vectors, tuning))
        backbone = Backbone(STGCN(config.scale), HISTORY, _BATCH)

        def errors(params: Params, steps: np.ndarray, horizons: int) -> Errors:
            batches = np.resize(steps, (-(-len(steps) // _BATCH), _BATCH))
            ahead = np.concatenate(_roll_out(backbone, horizons, params, inputs, batches))
            return self.errors(mean + spread * ahead[: len(steps)], steps)

        def validate(params: Params) -> float:
            return errors(params, validation, 1).rmse[0]

        config = config.with_usual_epochs(EPOCHS)
        return errors(backbone.fit(inputs, training, validate, config), test, HORIZONS)

    def _filled(self) -> np.ndarray:
        means = np.ma.masked_invalid(self.values[: self.training_steps]).mean(axis=0).filled(0)
        return np.where(np.isnan(self.values), means, self.values)


@functools.partial(jax.jit, static_argnums=(0, 1))
def _roll_out(
    backbone: Backbone, horizons: int, params: Params, inputs: Inputs, batches: jax.Array
) -> jax.Array:
    """(batches, batch, horizons, regions): each forecast is fed back in for the next."""

    def advance(windows: jax.Array, _: None) -> tuple[jax.Array, jax.Array]:
        predicted = backbone.predict(params, inputs, windows)
        return jnp.concatenate([windows[:, 1:], predicted[:, None]], axis=1), predicted

    def ahead(steps: jax.Array) -> jax.Array:
        return jax.lax.scan(advance, backbone.windows(inputs, steps), length=horizons)[1]

    return jax.lax.map(ahead, batches).swapaxes(1, 2)

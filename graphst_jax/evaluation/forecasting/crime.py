"""Daily crime forecasts: by ST-SHN, by the constant 1 and by historical means."""

import dataclasses
import functools

import jax
import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.evaluation.config import ForecastConfig
from graphst_jax.evaluation.forecasting.fitting import (
    Backbone,
    Inputs,
    check_regions,
    split_in_time,
)
from graphst_jax.evaluation.forecasting.stshn import HISTORY, STSHN, Neighbours
from graphst_jax.training.objective import Params

EPOCHS = 2
_ELIGIBLE = (0.2, 0.8)
_VALIDATION_DAYS = 30


@dataclasses.dataclass(frozen=True, eq=False)
class Crime:
    """(days, regions, categories) `counts`. The last eighth is the test, as in ST-SHN."""

    counts: np.ndarray
    categories: tuple[str, ...]

    @functools.cached_property
    def periods(self) -> list[np.ndarray]:
        """The days to predict in training, validation and test."""
        check_regions(self.counts.shape[1])
        days = len(self.counts)
        test = days * 7 // 8
        starts = test - min(_VALIDATION_DAYS, days // 10), test
        need = f"a day that follows {HISTORY} days of history"
        periods = split_in_time(np.arange(HISTORY, days), starts, 1, need)
        for name, period in zip(("training", "validation", "test"), periods, strict=True):
            if not self.counts[period].any():
                raise InputError(f"The {name} period has no incident, so nothing can be scored.")
        return periods

    @property
    def early(self) -> np.ndarray:
        return self.counts[: self.periods[1][0]]

    @property
    def density(self) -> np.ndarray:
        """(regions, categories) the share of training days with an incident."""
        return (self.early > 0).mean(axis=0)

    @property
    def eligible(self) -> np.ndarray:
        """ST-SHN scores only the pairs that are neither rare nor daily."""
        return (self.density > _ELIGIBLE[0]) & (self.density < _ELIGIBLE[1])

    def errors(self, predicted: np.ndarray, pairs: np.ndarray | None = None) -> dict[str, float]:
        """Of test forecasts: where `pairs`, by default the eligible ones, had an incident."""
        actual = self.counts[self.periods[2]]
        scored = (actual > 0) & (self.eligible if pairs is None else pairs)
        if not scored.any():
            return {}
        misses = np.abs(predicted - actual)[scored]
        return {"mae": float(misses.mean()), "mape": float((misses / actual[scored]).mean())}

    def scores(self, predicted: np.ndarray) -> dict[str, dict[str, float]]:
        """Under the mask in all and by category, and then on every cell, zeros too."""
        kinds = np.eye(len(self.categories), dtype=bool)
        found = {"all": self.errors(predicted)} | {
            name: self.errors(predicted, self.eligible & kind)
            for name, kind in zip(self.categories, kinds, strict=True)
            if len(kinds) > 1
        }
        misses = predicted - self.counts[self.periods[2]]
        unmasked = {"mae": float(np.abs(misses).mean()), "rmse": float(np.mean(misses**2) ** 0.5)}
        return {name: errors for name, errors in found.items() if errors} | {"unmasked": unmasked}

    def naive(self) -> dict[str, np.ndarray]:
        """The last knows, as ST-SHN does, that only days with an incident are scored."""
        busy_days = (self.early > 0).sum(axis=0)
        return {
            "constant 1": np.ones(self.counts.shape[1:]),
            "historical mean": self.early.mean(axis=0),
            "mean of non-zero days": (self.early.sum(axis=0) / busy_days.clip(1)).clip(1),
        }

    def forecast(
        self, vectors: np.ndarray, touching: np.ndarray, config: ForecastConfig
    ) -> np.ndarray:
        """ST-SHN's (test days, regions, categories) forecasts. It never trains on a zero."""
        training, validation, test = self.periods
        history = (self.counts - self.early.mean()) / (self.early.std() or 1)
        targets = np.where(self.counts > 0, self.counts, np.nan)
        tuning = float(config.tuning == "fine" and vectors.any())
        inputs = jax.device_put(Inputs(history, targets, Neighbours.of(touching), vectors, tuning))
        backbone = Backbone(STSHN(config.scale), HISTORY, None)

        def validate(params: Params) -> float:
            predicted = np.asarray(_predict(backbone, params, inputs, validation))
            return float(np.nanmean((predicted - targets[validation]) ** 2))

        config = config.with_usual_epochs(EPOCHS)
        params = backbone.fit(inputs, training, validate, config)
        return np.asarray(_predict(backbone, params, inputs, test))


@functools.partial(jax.jit, static_argnums=0)
def _predict(backbone: Backbone, params: Params, inputs: Inputs, days: jax.Array) -> jax.Array:
    return jax.lax.map(
        lambda d: backbone.predict(params, inputs, backbone.windows(inputs, d)), days
    )

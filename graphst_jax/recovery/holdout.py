"""Forecasts of the end of a series by a model that has not seen it."""

import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.recovery.graph import Forecaster
from graphst_jax.recovery.series import Series


def first_held_out(series: Series, holdout: float) -> int | None:
    """The row at which the last `holdout` of the steps begin, in whole episodes if those are short.

    None if nothing is held out, or too little would be left on either side.
    """
    cut = int(series.steps * (1 - holdout))
    if cut >= series.steps:
        return None
    if (age := int(series.age[cut])) < series.steps - cut:
        cut -= age
    try:
        part = series.rows(0, cut)
    except InputError:
        return None
    return cut if part.usable().sum() >= 2 and _scored(series, cut).any() else None


def forecast_errors(model: Forecaster, series: Series, cut: int) -> dict[str, dict[str, float]]:
    """RMSE and MAE of one-step forecasts from row `cut` on: the model's, and of no change."""
    scored = _scored(series, cut)

    def errors(forecast: np.ndarray) -> dict[str, float]:
        misses = (forecast - series.values[cut:])[scored].astype(float)
        return {"rmse": float(np.sqrt(np.mean(misses**2))), "mae": float(np.abs(misses).mean())}

    return {
        "model": errors(model.forecast(series, cut)),
        "persistence": errors(series.previous(cut)),
    }


def _scored(series: Series, cut: int) -> np.ndarray:
    read = ~np.isnan(series.values[cut - 1 :])
    return read[1:] & read[:-1] & ~series.starts[cut:, None]

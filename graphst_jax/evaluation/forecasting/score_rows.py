"""The rows of scores of each forecasting task: the embeddings, the controls, naive forecasts."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.evaluation.config import ForecastConfig
from graphst_jax.evaluation.forecasting.crime import Crime
from graphst_jax.evaluation.forecasting.graphs import learned_graph
from graphst_jax.evaluation.forecasting.stgcn import distance_graph
from graphst_jax.evaluation.forecasting.traffic import Errors, Traffic
from graphst_jax.evaluation.result import Row
from graphst_jax.names import listed, rows_of
from graphst_jax.recovery.series import Series
from graphst_jax.tables.time_forms import DAY

Features = Mapping[str, np.ndarray]
"""By name, (regions, width) vectors; "none" has zeros."""


def crime_rows(
    crime: Crime, features: Features, graph: np.ndarray, config: ForecastConfig
) -> Iterator[Row]:
    """`graph` is the (regions, regions) mask of the neighbours."""
    found = {
        (n, "ST-SHN"): crime.forecast(vectors, graph, config) for n, vectors in features.items()
    }
    found |= {("none", name): predicted for name, predicted in crime.naive().items()}
    for (name, probe), predicted in found.items():
        for part, errors in crime.scores(predicted).items():
            task = "crime" if part == "all" else f"crime: {part}"
            yield {"task": task, "regions": len(graph), "features": name, "probe": probe, **errors}


def traffic_rows(
    traffic: Traffic, features: Features, metres: np.ndarray | None, config: ForecastConfig
) -> Iterator[Row]:
    regions = traffic.values.shape[1]
    graph = np.zeros((regions, regions)) if metres is None else distance_graph(metres)
    found: dict[tuple[str, str], Errors] = {
        (name, "ST-GCN"): traffic.forecast(vectors, graph, config)
        for name, vectors in features.items()
    }
    learned = traffic.forecast(features["none"], learned_graph(traffic), config)
    found["none", "ST-GCN, learned graph"] = learned
    found |= {("none", name): errors for name, errors in traffic.naive().items()}
    for (name, probe), errors in found.items():
        for horizon, (mae, rmse) in enumerate(np.transpose(errors).tolist(), 1):
            head: Row = {"task": f"traffic, {horizon} ahead", "regions": regions}
            yield head | {"features": name, "probe": probe, "mae": mae, "rmse": rmse}


def traffic_of(series: Series, ids: tuple[str, ...], notes: list[str]) -> tuple[Traffic, Any]:
    """The columns that are regions, and their rows among `ids`."""
    rows = rows_of(series.ids, ids)
    known, unknown = rows >= 0, [id for id, row in zip(series.ids, rows, strict=True) if row < 0]
    if known.sum() < max(2, min(len(ids), len(rows)) / 2):
        raise InputError(
            f"--series needs a column per region, called by its id, but has {listed(unknown)}. "
            f"The regions are {listed(ids)}."
        )
    if len(set(rows[known])) < known.sum():
        raise InputError("--series has two columns for one region; keep one.")
    notes += series.notes
    if unknown:
        notes.append(f"Left out the columns {listed(unknown)}, which are no regions.")
    per_day = series.phase.max() + 1
    if per_day == 1:
        notes.append("The series has no time of day, so its weekly profile takes a step for a day.")
    if series.times is None:
        days = np.cumsum(np.diff(series.phase, prepend=per_day) <= 0)
    else:
        days = (series.times // DAY).astype(int)
    week = days % 7 * per_day + series.phase
    return Traffic(series.values[:, known], series.starts, week), rows[known]

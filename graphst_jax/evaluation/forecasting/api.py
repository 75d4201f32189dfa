"""`evaluate_crime` and `evaluate_traffic`: any embeddings inside a forecasting backbone."""

import dataclasses
from typing import Any

import numpy as np

from graphst_jax.city.data.city import City
from graphst_jax.city.features.scaling import centre_and_scale
from graphst_jax.city.readers.incidents import daily_counts
from graphst_jax.city.readout import MEAN_SQUARE_LENGTH
from graphst_jax.city.results.embedding_files import read_embeddings
from graphst_jax.evaluation.compared import Compared, compared
from graphst_jax.evaluation.config import ForecastConfig
from graphst_jax.evaluation.forecasting.crime import Crime
from graphst_jax.evaluation.forecasting.fitting import check_regions
from graphst_jax.evaluation.forecasting.tasks import crime_rows, traffic_of, traffic_rows
from graphst_jax.evaluation.scoring import Evaluation
from graphst_jax.recovery.readers.series_files import read_series
from graphst_jax.recovery.series import Series
from graphst_jax.tables.files.paths import Source
from graphst_jax.tables.options import TableOptions
from graphst_jax.training.devices import in_float32

_UNSEEN = "Embeddings that were trained on that period would make the scores too good."


@in_float32
def evaluate_crime(
    embeddings: Any,
    points: Source,
    *,
    regions: Source = None,
    city: City | None = None,
    **options: Any,
) -> Evaluation:
    """Forecasts the daily counts of the incidents in `points` with ST-SHN.

    `embeddings` and `city` are as for `evaluate`, and `regions` has the polygons to count into.
    `options` are fields of `ForecastConfig` and of `PointOptions`.
    """
    config = _take_config(options)
    check_regions(len(read_embeddings(embeddings, TableOptions.among(options)).embeddings))
    ids, features, city, rows, notes = _compared(embeddings, city, options, config)
    counts, categories, said = daily_counts(points, ids, regions=regions, **options)
    crime = Crime(counts, categories)
    notes += [*said, f"The test is on the last {len(crime.periods[2]):,} days. {_UNSEEN}"]
    notes.append(
        f"Masked errors count the days with an incident, in the {crime.eligible.sum():,} pairs of "
        "region and category that have one on 20 to 80% of the training days."
    )
    return Evaluation(list(crime_rows(crime, features, city, rows, config)), tuple(notes))


@in_float32
def evaluate_traffic(
    embeddings: Any, series: Source | Series, *, city: City | None = None, **options: Any
) -> Evaluation:
    """Forecasts a series, which has a column for each region's id, with ST-GCN.

    `options` are fields of `ForecastConfig` and of `SeriesOptions`.
    """
    config = _take_config(options)
    read = series if isinstance(series, Series) else read_series(series, **options)
    regions = len(read_embeddings(embeddings, TableOptions.among(options)).embeddings)
    check_regions(min(read.nodes, regions))
    ids, features, city, rows, notes = _compared(embeddings, city, options, config)
    traffic, kept = traffic_of(read, ids, notes)
    notes.append(f"The test is on the last {len(traffic.periods[2]):,} windows. {_UNSEEN}")
    metres = None if city is None or city.coordinates is None else city.coordinates[rows[kept]]
    features = {name: vectors[kept] for name, vectors in features.items()}
    return Evaluation(list(traffic_rows(traffic, features, metres, config)), tuple(notes))


def _take_config(options: dict[str, Any]) -> ForecastConfig:
    """Takes the backbone's settings out of `options`."""
    names = {field.name for field in dataclasses.fields(ForecastConfig)} & options.keys()
    return ForecastConfig(**{name: options.pop(name) for name in names})


def _compared(
    embeddings: Any, city: City | None, options: dict[str, Any], config: ForecastConfig
) -> Compared:
    found = compared(embeddings, city, None, TableOptions.among(options), config.seed)
    if found.city is None or found.city.coordinates is None:
        found.notes.append("There is no geography, so the backbone's graph has no links.")
    features = {
        name: centre_and_scale(vectors, MEAN_SQUARE_LENGTH).astype(np.float32)
        for name, vectors in found.features.items()
        if name != "totals"
    }
    return found._replace(features=features | {"none": 0 * features["random"]})

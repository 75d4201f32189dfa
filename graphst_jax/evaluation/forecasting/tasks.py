"""`evaluate_crime` and `evaluate_traffic`: any embeddings inside a forecasting backbone."""

import dataclasses
from typing import Any

import numpy as np

from graphst_jax.city.data.city import City
from graphst_jax.city.features.scaling import MEAN_SQUARE_LENGTH, centre_and_scale
from graphst_jax.city.readers.incidents import daily_counts
from graphst_jax.errors import InputError
from graphst_jax.evaluation.config import ForecastConfig
from graphst_jax.evaluation.forecasting.crime import Crime
from graphst_jax.evaluation.forecasting.fitting import check_regions
from graphst_jax.evaluation.forecasting.graphs import touching
from graphst_jax.evaluation.forecasting.score_rows import crime_rows, traffic_of, traffic_rows
from graphst_jax.evaluation.result import Evaluation
from graphst_jax.evaluation.runs import UNNAMED, ScoredRun, read_variants
from graphst_jax.evaluation.scoring import NO_FEATURES
from graphst_jax.evaluation.surroundings import Surroundings, surroundings_of
from graphst_jax.recovery.readers.series_files import read_series
from graphst_jax.recovery.series import Series
from graphst_jax.tables.files.paths import Source
from graphst_jax.tables.options import TableOptions
from graphst_jax.training.devices import in_float32

_CONTROLS = ("PCA", "random")  # the graph already tells a backbone where the regions lie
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
    """Forecasts the daily counts of incidents with ST-SHN, given the embeddings and each control.

    Args:
        embeddings: One run, in any form that `evaluate` takes.
        points: A table or data frame of incidents, each with a place and a date.
        regions: The polygons to count them into. H3 cells need none.
        city: The inputs, for the controls and the neighbours; by default the run's own.
        **options: Fields of `ForecastConfig`, such as `epochs`, and of `PointOptions`.

    Returns:
        The errors on the last eighth of the days, in all and by category.

    Raises:
        InputError: If there are over 2,000 regions, or too few days or incidents to score.

    Example:
        >>> import graphst_jax as gj
        >>> import numpy as np, pandas as pd
        >>> rng = np.random.default_rng(0)
        >>> found = gj.Embeddings(("a", "b", "c"), rng.normal(size=(3, 2)))
        >>> days = rng.choice(pd.date_range("2024-01-01", periods=60), 120)
        >>> points = pd.DataFrame({"region": rng.choice(found.ids, 120), "date": days})
        >>> gj.evaluate_crime(found, points, epochs=1).score("crime", "mae") < 2
        True
    """
    config, run = _take_config(options), _only_run(embeddings, options)
    check_regions(len(run.found.embeddings))
    around, features = _compared(run, city, config)
    counts, categories, said = daily_counts(points, around.ids, regions=regions, **options)
    crime = Crime(counts, categories)
    notes = (
        *around.notes,
        *said,
        f"The test is on the last {len(crime.periods[2]):,} days. {_UNSEEN}",
        f"Masked errors count the days with an incident, in the {crime.eligible.sum():,} pairs of "
        "region and category that have one on 20 to 80% of the training days.",
    )
    return Evaluation(list(crime_rows(crime, features, touching(around), config)), notes)


@in_float32
def evaluate_traffic(
    embeddings: Any, series: Source | Series, *, city: City | None = None, **options: Any
) -> Evaluation:
    """Forecasts a series with ST-GCN, given the embeddings and each control.

    Args:
        embeddings: One run, in any form that `evaluate` takes.
        series: A `Series`, or a table or data frame with a row per slot and a column per region.
        city: The inputs, for the controls and the distances; by default the run's own.
        **options: Fields of `ForecastConfig`, such as `epochs`, and of `SeriesOptions`.

    Returns:
        The errors 1, 2 and 3 slots ahead, on the last fifth of the series.

    Raises:
        InputError: If there are over 2,000 regions, the columns are not the regions' ids, or the
            series is too short.

    Example:
        >>> import graphst_jax as gj
        >>> import numpy as np, pandas as pd
        >>> rng = np.random.default_rng(0)
        >>> found = gj.Embeddings(("a", "b", "c"), rng.normal(size=(3, 2)))
        >>> hours = pd.date_range("2024-01-01", periods=200, freq="h", name="time")
        >>> series = pd.DataFrame(rng.poisson(9, (200, 3)), hours, list(found.ids))
        >>> gj.evaluate_traffic(found, series, epochs=1).score("traffic, 1 ahead", "mae") < 5
        True
    """
    config, run = _take_config(options), _only_run(embeddings, options)
    read = series if isinstance(series, Series) else read_series(series, **options)
    check_regions(min(read.nodes, len(run.found.embeddings)))
    around, features = _compared(run, city, config)
    traffic, kept = traffic_of(read, around.ids, around.notes)
    notes = (
        *around.notes,
        f"The test is on the last {len(traffic.periods[2]):,} windows. {_UNSEEN}",
    )
    metres = None if around.coordinates is None else around.coordinates[kept]
    features = {name: vectors[kept] for name, vectors in features.items()}
    return Evaluation(list(traffic_rows(traffic, features, metres, config)), notes)


def _take_config(options: dict[str, Any]) -> ForecastConfig:
    """Takes the backbone's settings out of `options`."""
    names = {field.name for field in dataclasses.fields(ForecastConfig)} & options.keys()
    return ForecastConfig(**{name: options.pop(name) for name in names})


def _only_run(embeddings: Any, options: dict[str, Any]) -> ScoredRun:
    variants = read_variants(embeddings, TableOptions.among(options))
    if variants.are_several:
        raise InputError("A forecast takes one run as --embeddings. Score each run by itself.")
    return variants.first


def _compared(
    run: ScoredRun, city: City | None, config: ForecastConfig
) -> tuple[Surroundings, dict[str, np.ndarray]]:
    """With the vectors that each get a backbone, all at one scale."""
    around = surroundings_of(run, city, None, config.seed)
    if around.coordinates is None:
        around.notes.append("There is no geography, so the backbone's graph has no links.")
    chosen = {name: around.controls[name] for name in _CONTROLS if name in around.controls}
    features = {
        name: centre_and_scale(vectors, MEAN_SQUARE_LENGTH).astype(np.float32)
        for name, vectors in ({UNNAMED: run.found.embeddings} | chosen).items()
    }
    return around, features | {NO_FEATURES: np.zeros_like(features["random"])}

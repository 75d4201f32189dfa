"""`predict`: a label in every region, from the regions that have it."""

import collections
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn import metrics

from graphst_jax.analysis import ridge
from graphst_jax.analysis.answer import Folder, check_folder, check_seed, open_regions
from graphst_jax.analysis.prediction.conformal import intervals
from graphst_jax.analysis.prediction.inputs import candidate_inputs
from graphst_jax.analysis.prediction.labels import count_labels, read_labels
from graphst_jax.analysis.prediction.splits import (
    city_numbers,
    deal_folds,
    far_from_labels,
    places_of,
)
from graphst_jax.analysis.predictions import PredictedLabel, Predictions, Score, is_labelled
from graphst_jax.city.readers.options import PointOptions
from graphst_jax.city.results.embeddings import Embeddings
from graphst_jax.errors import InputError
from graphst_jax.names import listed
from graphst_jax.tables.options import TableOptions

Tables = Mapping[str, np.ndarray]
_EMBEDDINGS = "embeddings"


def predict(
    embeddings: Any,
    labels: Any = None,
    *,
    points: Any = None,
    empty: str = "keep",
    classes: str | Sequence[str] = (),
    label_id: str | None = None,
    seed: int = 0,
    out: Folder | None = None,
    **options: Any,
) -> Predictions:
    """Predicts each label everywhere: a number with a 90% interval, or a class and its chance.

    Cross-validation weighs linear and kernel models of the vectors, the named features and the
    position. The intervals are conformal, and wider far from any labelled region.

    Args:
        embeddings: What `pretrain` returns, a run folder, or a table or data frame with ids. A
            list of them, from one model of many cities, lets one city's labels predict another's.
        labels: A table, data frame or series with the regions' ids and a column per label. It may
            cover any part of the regions. A pattern or a list gives several tables.
        points: In place of `labels`, events such as sales or trips. Their count in each region is
            a label, and so is their median price if they have one.
        empty: "fill" takes a region with no point as unlabelled, where "keep" counts 0.
        classes: The columns whose numbers stand for classes. Text is always a class.
        label_id: The labels' id column. By default it is found by its values.
        seed: Seeds the folds.
        out: A new or empty folder for predictions.csv and .parquet, scores.csv and report.html.
        **options: Fields of `PointOptions`, such as `encoding`, `missing` and `point_place`.

    Returns:
        The predictions. `to_frame()` has a row per region and label, and `scores` the errors to
        expect. The prediction for a labelled region is made without its label.

    Raises:
        InputError: If no label has 10 values, the ids do not match, or the embeddings come from
            different models.

    Example:
        >>> import graphst_jax as gj
        >>> import pandas as pd
        >>> city = gj.synthetic_city().to_city()
        >>> rents = pd.Series(gj.synthetic_city().rents, city.ids, name="rent")
        >>> found = gj.predict(gj.Embeddings.of(city, city.pois), rents[::2])
        >>> list(found.to_frame().columns)
        ['label', 'prediction', 'low', 'high', 'observed', 'far']
    """
    check_folder(out, "predictions")
    check_seed(seed)
    _check_sources(labels, points, empty, classes or label_id, PointOptions().replace(**options))
    table_options = TableOptions.among(options)
    regions = open_regions(embeddings, **vars(table_options))
    if points is None:
        columns, notes = read_labels(labels, regions, classes, label_id, table_options)
    else:
        columns, notes = count_labels(points, regions, options, zeros_are_gaps=empty == "fill")
    predictor = Predictor(regions, seed)
    # Labels that cover the same regions share their folds, and so most of the work.
    alike: dict[bytes, dict[str, np.ndarray]] = collections.defaultdict(dict)
    for name, values in columns.items():
        alike[is_labelled(values).tobytes()][name] = values
    found = {label.name: label for group in alike.values() for label in predictor(group)}
    result = Predictions(
        regions, tuple(found[name] for name in columns), (*notes, *dict.fromkeys(predictor.notes))
    )
    if out is not None:
        result.write(out)
    return result


def _check_sources(
    labels: Any, points: Any, empty: str, of_labels: object, options: PointOptions
) -> None:
    if (labels is None) == (points is None):
        raise InputError("Give either --labels, a table with a row per region, or --points.")
    if empty not in ("keep", "fill"):
        raise InputError(f"--empty must be keep or fill, not {empty!r}.")
    of_points = [name for name in options.changed() if name not in vars(TableOptions())]
    if points is None and (of_points or empty == "fill"):
        raise InputError(f"--{[*of_points, 'empty'][0]} does not apply to --labels; leave it out.")
    if labels is None and of_labels:
        raise InputError("--classes and --label_id do not apply to --points; leave them out.")


class Predictor:
    """Predicts labels in some regions, and gathers `notes` on what it cannot promise."""

    def __init__(self, regions: Embeddings, seed: int) -> None:
        self._regions, self._seed = regions, seed
        self._places, self._cities = places_of(regions), city_numbers(regions)
        self._inputs = candidate_inputs(regions, self._places)
        self.notes: list[str] = []
        if self._places is None:
            self.notes.append(
                "The regions have no positions, so there is no spatial split, and no region can "
                "be marked as far from the labels."
            )

    def __call__(self, columns: Tables) -> list[PredictedLabel]:
        """For labels that all cover the same regions."""
        labelled = is_labelled(next(iter(columns.values())))
        rows, others = np.flatnonzero(labelled), np.flatnonzero(~labelled)
        targets = {name: _as_target(values[rows]) for name, values in columns.items()}
        places = None if self._places is None else self._places[rows]
        folds = deal_folds(places, self._cities[rows], self._seed)
        held_out = {
            (split, inputs): predicted
            for split, fold in folds.items()
            for inputs, predicted in _cross_validate(self._inputs, targets, rows, fold).items()
        }
        final = _fit(_paths(self._inputs, rows, others), targets)
        far = self._far(labelled, folds)
        found = []
        for name, observed in columns.items():
            own = {key: values[name] for key, values in held_out.items()}
            values = np.empty((len(labelled), *targets[name].shape[1:]))
            values[rows], values[others] = own["random", _EMBEDDINGS], final[name].values
            label = PredictedLabel(
                name=name,
                observed=observed,
                far=np.any(list(far.values()), axis=0),
                model=final[name].model,
                scores=tuple(_score(*key, targets[name], each) for key, each in own.items()),
                **_answers(values, observed[rows], own, far),
            )
            found.append(label)
        return found

    def _far(self, labelled: np.ndarray, folds: Tables) -> dict[str, np.ndarray]:
        """Masks of the regions far from every label, by the split whose errors stand for theirs."""
        abroad = ~np.isin(self._cities, self._cities[labelled])
        far = abroad if self._places is None else abroad | far_from_labels(self._places, labelled)
        if abroad.any():
            cities = listed(sorted(set(np.array(self._regions.cities)[abroad].tolist())))
            doubt = "hold only if it is like the cities that have labels"
            if "city" not in folds:
                doubt = (
                    "are likely too narrow, since labels in one city cannot show how cities differ"
                )
            self.notes.append(f"There are no labels in {cities}. Such a city's intervals {doubt}.")
        return {"spatial": far, "city": abroad}


def _as_target(labels: np.ndarray) -> np.ndarray:
    """Numbers as they are; classes as (labels, classes) indicators, in sorted order."""
    if labels.dtype.kind != "U":
        return labels
    return (labels[:, None] == np.unique(labels)).astype(float)


def _paths(inputs: Tables, known: np.ndarray, asked: np.ndarray) -> dict[str, ridge.RidgePath]:
    return {name: ridge.RidgePath(table[known], table[asked]) for name, table in inputs.items()}


def _fit(paths: Mapping[str, ridge.RidgePath], targets: Tables) -> dict[str, ridge.Averaged]:
    return {
        name: (ridge.predict_numbers if target.ndim == 1 else ridge.predict_classes)(paths, target)
        for name, target in targets.items()
    }


def _cross_validate(
    inputs: Tables, targets: Tables, rows: np.ndarray, folds: np.ndarray
) -> dict[str, dict[str, np.ndarray]]:
    """Each label's predictions from all the `inputs`, and from the control if that is among them.

    A fold's labels have no part in its model, or in that model's choice.
    """
    choices = {_EMBEDDINGS: list(inputs)}
    if ridge.POSITION_ALONE in inputs:
        choices[ridge.POSITION_ALONE] = [ridge.POSITION_ALONE]
    predicted = {
        choice: {name: np.empty_like(target) for name, target in targets.items()}
        for choice in choices
    }
    for fold in np.unique(folds):
        hidden = folds == fold
        seen = {name: target[~hidden] for name, target in targets.items()}
        paths = _paths(inputs, rows[~hidden], rows[hidden])
        for choice, used in choices.items():
            for name, fitted in _fit({each: paths[each] for each in used}, seen).items():
                predicted[choice][name][hidden] = fitted.values
    return predicted


def _score(split: str, inputs: str, target: np.ndarray, predicted: np.ndarray) -> Score:
    if target.ndim == 2:
        right = predicted.argmax(axis=1) == target.argmax(axis=1)
        return Score(split, inputs, accuracy=float(right.mean()))
    error = float(np.abs(predicted - target).mean())
    return Score(split, inputs, float(metrics.r2_score(target, predicted)), error)


def _answers(
    values: np.ndarray,
    labels: np.ndarray,
    held_out: Mapping[tuple[str, str], np.ndarray],
    far: Tables,
) -> dict[str, np.ndarray]:
    """A `PredictedLabel`'s prediction, interval and probability."""
    nothing = np.full(len(values), np.nan)
    if values.ndim == 2:
        best = np.unique(labels)[values.argmax(axis=1)]
        return {
            "prediction": best,
            "low": nothing,
            "high": nothing,
            "probability": values.max(axis=1),
        }
    if labels.min() >= 0:
        values = values.clip(0)
    low, high = intervals(values, labels, held_out["random", _EMBEDDINGS])
    for split, mask in far.items():
        if (split, _EMBEDDINGS) in held_out:
            wide_low, wide_high = intervals(values[mask], labels, held_out[split, _EMBEDDINGS])
            near_low, near_high = low[mask], high[mask]
            lower, higher = np.minimum(near_low, wide_low), np.maximum(near_high, wide_high)
            low[mask], high[mask] = lower, higher
    return {"prediction": values, "low": low, "high": high, "probability": nothing}

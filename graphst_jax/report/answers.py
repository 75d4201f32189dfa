"""The pages of `predict`, `cluster` and `change`."""

import dataclasses

import numpy as np

from graphst_jax.analysis.changes import Changes
from graphst_jax.analysis.cluster import Clusters
from graphst_jax.analysis.predictions import PredictedLabel, Predictions
from graphst_jax.city.data.city import SOURCE_NAMES
from graphst_jax.report.regions import Column, regions_page
from graphst_jax.report.wording import interval, number

_MOST_PREDICTIONS = 250_000  # regions × labels
_LISTED_PREDICTIONS = 5
_LISTED_CHANGES = 10
_LABELS_IN_TABLE = 3


def prediction_report(result: Predictions) -> str:
    """The page of what `predict` returned: each label on the map, and the error to expect."""
    labels = result.labels[: max(1, _MOST_PREDICTIONS // len(result.regions.ids))]
    columns = []
    for index, label in enumerate(labels):
        for column in _label_columns(label):
            name = f"{label.name}: {column.name.lower()}" if len(labels) > 1 else column.name
            columns.append(
                dataclasses.replace(column, name=name, in_table=index < _LABELS_IN_TABLE)
            )
    ranked = [_ranked(label) for label in labels]
    return regions_page(
        "predictions.html",
        result.regions,
        columns,
        order=ranked[0],
        labels=labels,
        labels_left_out=len(result.labels) - len(labels),
        highest=[rows[:_LISTED_PREDICTIONS].tolist() for rows in ranked],
        notes=[*result.notes, *result.regions.fillings],
    )


def cluster_report(result: Clusters) -> str:
    """The page of what `cluster` returned: the types on the map, and what sets each apart."""
    return regions_page(
        "types.html",
        result.regions,
        [type_column(result)],
        clusters=result,
        listed_traits=None,
        notes=[*result.regions.notes, *result.regions.fillings],
    )


def change_report(result: Changes) -> str:
    """The page of what `change` returned: the regions that changed, and in what."""
    beyond_noise = np.where(result.changed, result.score, np.nan)
    columns = [
        Column("Size of change", beyond_noise, blank="no clear change"),
        Column("What changed", texts=[what or "no clear change" for what in result.what]),
    ]
    for source, (before, after) in result.totals.items():
        name = SOURCE_NAMES[source][0].upper() + SOURCE_NAMES[source][1:]
        pairs = zip(before, after, strict=True)
        texts = [f"{number(earlier)} → {number(later)}" for earlier, later in pairs]
        columns.append(
            Column(f"{name}, before and after", after - before, texts=texts, signed=True)
        )
    order = np.argsort(result.rank)
    return regions_page(
        "changes.html",
        result.regions,
        columns,
        order=order,
        changes=result,
        most_changed=order[result.changed[order]][:_LISTED_CHANGES].tolist(),
        notes=result.notes,
    )


def type_column(clusters: Clusters) -> Column:
    return Column("Type", clusters.numbers - 1, classes=[kind.name for kind in clusters.types])


def _ranked(label: PredictedLabel) -> np.ndarray:
    """The regions with no label first, from the highest or the surest prediction down."""
    return np.lexsort(
        (-(label.probability if label.is_class else label.prediction), label.labelled)
    )


def _label_columns(label: PredictedLabel) -> list[Column]:
    if label.is_class:
        classes = np.union1d(label.prediction, label.observed[label.labelled])
        names = classes.tolist()
        predicted = np.searchsorted(classes, label.prediction)
        given = np.where(label.labelled, np.searchsorted(classes, label.observed), np.nan)
        chances = [f"{chance:.0%}" for chance in label.probability]
        doubt = Column("Probability", label.probability, texts=chances)
    else:
        names, predicted, given = None, label.prediction, label.observed
        intervals = list(map(interval, label.low, label.high, strict=True))
        doubt = Column("90% interval", label.high - label.low, texts=intervals)
    return [
        Column("Predicted", predicted, names, unsure=label.far),
        doubt,
        Column("Observed", given, names, blank="no label"),
    ]

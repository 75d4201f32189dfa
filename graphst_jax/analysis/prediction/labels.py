"""The labels that `predict` learns from: read, joined to the regions, and checked."""

import collections
import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import shapely

from graphst_jax.analysis.prediction.conformal import LEAST_LABELS
from graphst_jax.analysis.predictions import is_labelled
from graphst_jax.city.readers.places.regions import polygon_table
from graphst_jax.city.readers.points import count_points
from graphst_jax.city.readers.region_tables import RegionColumns, UnknownIdsError, read_columns
from graphst_jax.city.results.embeddings import CITY_SEPARATOR, Embeddings
from graphst_jax.errors import InputError
from graphst_jax.names import listed
from graphst_jax.tables.files.opening import Tables
from graphst_jax.tables.files.paths import is_path, matches
from graphst_jax.tables.options import TableOptions

MAX_LABELS = 100
MAX_CLASSES = 100


def read_labels(
    sources: Any,
    regions: Embeddings,
    classes: str | Sequence[str],
    id_column: str | None,
    options: TableOptions,
) -> tuple[dict[str, np.ndarray], list[str]]:
    """The usable labels by name, a value per region with NaN or "" for none; and notes."""
    names = classes.split(",") if isinstance(classes, str) else classes
    coded = [name.strip() for name in names if name.strip()]
    labels: dict[str, np.ndarray] = {}
    with Tables(options) as tables:
        for source in _tables(sources):
            read = functools.partial(
                read_columns, tables, source, flag="labels", id_column=id_column, classes=coded
            )
            found = _by_id_or_name(read, regions)
            for name, values in found.values.items():
                labels[name] = _merged(name, labels[name], values) if name in labels else values
    return _usable(labels, "labels", tables.notes)


def count_labels(
    points: Any, regions: Embeddings, options: Mapping[str, Any], *, zeros_are_gaps: bool
) -> tuple[dict[str, np.ndarray], list[str]]:
    """As `read_labels`, from events that are counted into the regions."""
    shapes, polygons = regions.facts.shapes, None
    if shapes is not None and regions.facts.on_earth and shapely.area(shapes).all():
        polygons = polygon_table(regions.ids, shapes)
    labels, notes = count_points(points, regions.ids, regions=polygons, **options)
    is_gap = (labels["points"] == 0) & zeros_are_gaps
    return _usable({n: np.where(is_gap, np.nan, v) for n, v in labels.items()}, "points", notes)


def _usable(
    labels: dict[str, np.ndarray], flag: str, notes: Sequence[str]
) -> tuple[dict[str, np.ndarray], list[str]]:
    faults = {name: fault for name, values in labels.items() if (fault := _fault(values))}
    reasons = [f"{name!r} {fault}" for name, fault in faults.items()]
    if len(faults) == len(labels):
        reason = "; ".join(reasons[:3]) or "it has no column of numbers or classes beside its ids"
        raise InputError(f"--{flag} has nothing to learn from: {reason}.")
    if len(labels) - len(faults) > MAX_LABELS:
        raise InputError(
            f"--labels has {len(labels):,} columns, such as {listed(list(labels))}; the limit is "
            f"{MAX_LABELS}. Keep those that you need."
        )
    notes = [*notes, *(f"Left out a label: {reason}." for reason in reasons)]
    return {name: values for name, values in labels.items() if name not in faults}, notes


def _by_id_or_name(read: Callable[..., RegionColumns], regions: Embeddings) -> RegionColumns:
    try:
        return read(regions.ids, keep_spelling=True)
    except UnknownIdsError as error:
        if names := regions.facts.names:
            # A name that several regions share labels none of them, and is reported as unknown.
            uses = collections.Counter(names)
            own = [
                n if n and uses[n] == 1 else id for n, id in zip(names, regions.ids, strict=True)
            ]
            with contextlib.suppress(UnknownIdsError):
                return read(own, keep_spelling=True)
        if regions.cities and regions.ids[0].startswith(regions.cities[0] + CITY_SEPARATOR):
            hint = f"The cities share ids, so write each as CITY{CITY_SEPARATOR}ID."
            raise InputError(f"{error.with_flags} {hint}") from error
        raise


def _tables(sources: Any) -> list[Any]:
    found = []
    for source in sources if isinstance(sources, list | tuple) else [sources]:
        if is_path(source):
            found += matches(source, "labels")
        elif isinstance(source, Mapping):
            found.append(pd.Series(source, name="label"))
        elif hasattr(source, "axes") or hasattr(source, "columns"):
            found.append(source)
        else:
            raise InputError(
                "--labels takes tables, data frames or series with the regions' ids, not "
                f"{type(source).__name__}."
            )
    return found


def _merged(name: str, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    """One label from two tables, such as two cities'."""
    both = is_labelled(earlier) & is_labelled(later)
    if earlier.dtype.kind != later.dtype.kind or (earlier[both] != later[both]).any():
        raise InputError(f"--labels: two tables disagree on {name!r}. Rename it in one of them.")
    return np.where(is_labelled(earlier), earlier, later)


def _fault(values: np.ndarray) -> str | None:
    known = values[is_labelled(values)]
    if len(known) < LEAST_LABELS:
        return f"has too few labels, {len(known)} where an interval needs {LEAST_LABELS}"
    if (distinct := len(np.unique(known))) < 2:
        return "has the same value everywhere"
    if known.dtype.kind == "U" and distinct > MAX_CLASSES:
        return f"has {distinct:,} classes, where the limit is {MAX_CLASSES}"
    if known.dtype.kind != "U" and not np.abs(known).max() < 1e100:
        return "has an infinite or absurdly large value"
    return None

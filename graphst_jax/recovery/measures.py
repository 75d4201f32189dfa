"""Several measures of the same nodes, such as entries and exits."""

import collections
import dataclasses
from collections.abc import Sequence

import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.names import listed, rows_of
from graphst_jax.recovery.series import Series


def aligned(measures: Sequence[Series]) -> tuple[Series, ...]:
    """The measures with names of their own, and their nodes in the order of the first's."""
    if not measures:
        raise InputError("--series is empty; give at least one measure.")
    if len(measures) == 1:
        return tuple(measures)
    counts = collections.Counter(measure.name for measure in measures)
    first, *others = (
        measure
        if measure.name and counts[measure.name] == 1
        else dataclasses.replace(measure, name=f"{measure.name or 'measure'} {number}")
        for number, measure in enumerate(measures, 1)
    )
    for other in others:
        _check_steps(first, other)
    return (first, *(_with_nodes_of(first, other) for other in others))


def _with_nodes_of(first: Series, other: Series) -> Series:
    columns = rows_of(first.ids, other.ids)
    unmatched = {
        first.name: [id for id, column in zip(first.ids, columns, strict=True) if column < 0],
        other.name: [other.ids[column] for column in np.setdiff1d(range(other.nodes), columns)],
    }
    if any(unmatched.values()):
        found = "; ".join(
            f"only {name!r} has {listed(ids)}" for name, ids in unmatched.items() if ids
        )
        raise InputError(f"--series: the measures must have the same nodes, but {found}.")
    return dataclasses.replace(other, ids=first.ids, values=other.values[:, columns])


def _check_steps(first: Series, other: Series) -> None:
    if first.times is not None and other.times is not None:
        for one, two in ((first, other), (other, first)):
            if len(extra := np.setdiff1d(np.asarray(one.times), np.asarray(two.times))):
                moments = [str(t).replace("T", " ") for t in extra[:3].astype("datetime64[s]")]
                raise InputError(
                    f"--series: the measures must have the same times, but {one.name!r} has "
                    f"{len(extra):,} that {two.name!r} lacks, such as {listed(moments)}. "
                    "Keep the period and the step that they share."
                )
    if not np.array_equal(first.starts, other.starts) or first.step_seconds != other.step_seconds:
        raise InputError(
            f"--series: the measures must have the same steps, but {first.name!r} has "
            f"{first.summary[:-1]} and {other.name!r} has {other.summary}"
        )

"""Users' arrays, checked and put in the form of a `City`'s fields."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from graphst_jax.errors import InputError


def city_of_arrays(
    arrays: Mapping[str, Any], ids: Iterable[object] | None, called: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """A `City`'s fields from the arguments of `from_arrays`. Errors use the names in `called`."""
    name = {source: source for source in (*arrays, "ids")} | dict(called or {})
    fields: dict[str, Any] = {}
    gaps, sizes = {}, {}
    if "trips" in arrays:
        fields["flows"], gaps["trips"] = flow_matrix(name["trips"], arrays["trips"])
        sizes[name["trips"]] = len(gaps["trips"])
    if "pois" in arrays:
        fields["pois"], gaps["pois"] = _count_table(name["pois"], arrays["pois"])
    if "attributes" in arrays:
        fields["attributes"] = attribute_table(name["attributes"], arrays["attributes"])
    if "coordinates" in arrays:
        fields["coordinates"] = _coordinates(arrays["coordinates"])
    sizes |= {name[source]: len(table) for source, table in fields.items() if source != "flows"}

    labels = _shared_labels(arrays)
    if (ids := labels if ids is None else list(ids)) is not None:
        sizes[name["ids"]] = len(ids)
    if len(set(sizes.values())) > 1:
        listing = ", ".join(f"{source} has {size}" for source, size in sizes.items())
        raise InputError(f"The inputs' shapes disagree on the number of regions: {listing}.")
    for field, source in (("categories", "pois"), ("attribute_names", "attributes")):
        fields[field] = tuple(map(str, getattr(arrays.get(source), "columns", ())))
    fields["ids"] = tuple(map(str, range(max(sizes.values(), default=0)) if ids is None else ids))
    return fields | {"gaps": {source: mask for source, mask in gaps.items() if mask.any()}}


def attribute_table(name: str, values: Any) -> np.ndarray:
    """Checks (regions, attributes) numbers, in which NaN is unknown."""
    table = _numbers(name, values)
    if table.ndim != 2 or np.isinf(table).any() or not np.nan_to_num(table).any():
        raise InputError(
            f"{name} must be finite numbers, not all zero, of shape (regions, attributes); "
            f"its shape is {table.shape}."
        )
    return table


def flow_matrix(name: str, trips: Any) -> tuple[sparse.csr_array, np.ndarray]:
    """An array of trips as `City.flows`, and the mask of the regions whose trips are unknown."""
    counts = (
        sparse.coo_array(trips, dtype=float) if sparse.issparse(trips) else _numbers(name, trips)
    )
    if counts.ndim not in (2, 3) or counts.shape[-1] != counts.shape[-2]:
        raise InputError(
            f"{name} must have the shape (regions, regions) or (slots, regions, regions), "
            f"not {counts.shape}."
        )
    entries, regions = sparse.coo_array(counts), counts.shape[-1]
    slots, slot = (counts.shape[0], entries.coords[0]) if counts.ndim == 3 else (1, 0)
    origin, destination = entries.coords[-2:]
    is_nan = np.isnan(entries.data)
    no_row, no_column = (
        np.bincount(end[is_nan], minlength=regions) == slots * regions
        for end in (origin, destination)
    )
    known = _known_counts(name, entries.data, no_row[origin] | no_column[destination])
    nodes = origin * slots + slot, destination * slots + slot
    flows = sparse.csr_array((known, nodes), shape=(regions * slots,) * 2)
    flows.eliminate_zeros()
    return flows, no_row | no_column


def _count_table(name: str, values: Any) -> tuple[np.ndarray, np.ndarray]:
    """(regions, categories) counts, and the mask of the regions whose counts are unknown."""
    table = _numbers(name, values)
    if table.ndim != 2:
        raise InputError(f"{name} must have the shape (regions, categories), not {table.shape}.")
    unknown = np.isnan(table).all(axis=1)
    return _known_counts(name, table, unknown[:, None]), unknown


def _known_counts(name: str, counts: np.ndarray, is_gap: np.ndarray) -> np.ndarray:
    """`counts` with zeros in the gaps."""
    counts = np.where(is_gap, 0, counts)
    for bad, kind in ((~np.isfinite(counts), "non-finite"), (counts < 0, "negative")):
        if bad.any():
            raise InputError(
                f"{name} has {kind} counts ({bad.sum():,}, such as {counts[bad][0]:g}). Write 0 "
                "where there is none, or NaN across a region's whole row where it is unknown."
            )
    if not counts.any():
        raise InputError(f"{name} is empty: it has no count above 0. Leave it out or fill it.")
    return counts


def _shared_labels(inputs: Mapping[str, Any]) -> list[str] | None:
    """The row labels of the data frames among `inputs`, which must not contradict one another."""
    axes = {f"the rows of {name}": x.index for name, x in inputs.items() if hasattr(x, "axes")}
    if hasattr(inputs.get("trips"), "axes"):
        axes["the columns of trips"] = inputs["trips"].columns
    labels = {
        name: list(map(str, axis))
        for name, axis in axes.items()
        if list(axis) != list(range(len(axis)))
    }
    if len(set(map(tuple, labels.values()))) > 1:
        raise InputError(f"The labels on {' and '.join(labels)} differ; put them in one order.")
    return next(iter(labels.values()), None)


def _coordinates(values: ArrayLike) -> np.ndarray:
    coordinates = _numbers("coordinates", values)
    if coordinates.ndim != 2 or coordinates.shape[1] != 2:
        raise InputError(f"coordinates must have the shape (regions, 2), not {coordinates.shape}.")
    if not np.isfinite(coordinates).all():
        raise InputError("coordinates has non-finite values; every region needs a position.")
    return coordinates


def _numbers(name: str, values: Any) -> np.ndarray:
    try:
        return np.array(
            values.toarray() if sparse.issparse(values) else values, np.float64, order="C"
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}.") from error

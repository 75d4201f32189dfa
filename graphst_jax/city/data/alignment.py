"""New data for a known city, put in that city's rows, columns and scale."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from scipy import sparse

from graphst_jax.city.data.city import City
from graphst_jax.errors import InputError
from graphst_jax.names import counted, listed, rows_of

_LEAST_OVERLAP = 0.5
_FARTHEST_SHIFT = 0.1  # of the city's radius


def aligned(new: City, known: City) -> City:
    """`known` with the sources that `new` has in place of its own."""
    rows = rows_of(new.ids, known.ids)
    notes = [*new.notes, *_check_matches(new.ids, rows, known.ids, "regions")]
    _check_same_places(new, known, rows)
    changes: dict[str, Any] = {}
    for source, field, absent in (
        ("pois", "categories", 0),
        ("attributes", "attribute_names", np.nan),
    ):
        ours, theirs = getattr(known, source), getattr(new, source)
        if not _replaces(source, theirs, ours):
            continue
        names, their_names = getattr(known, field), getattr(new, field)
        columns = np.arange(theirs.shape[1])
        if names and their_names:
            columns = rows_of(their_names, names)
            notes += _check_matches(their_names, columns, names, field.replace("_", " "))
        elif theirs.shape[1] != ours.shape[1]:
            raise InputError(
                f"The new {source} have {theirs.shape[1]} columns and the model's "
                f"{ours.shape[1]}; give the same ones, in the same order."
            )
        table = selector(rows, known.regions) @ theirs @ selector(columns, ours.shape[1]).T
        table[np.setdiff1d(range(known.regions), rows)] = absent
        table[:, np.setdiff1d(range(ours.shape[1]), columns)] = absent
        changes[source] = table
    if _replaces("trips", new.flows, known.flows):
        changes["flows"] = _flows(new, known, selector(rows, known.regions))
    if not changes:
        raise InputError("The new data has no trips, POIs or attributes to embed.")
    if absent_ids := [known.ids[row] for row in np.setdiff1d(range(known.regions), rows)]:
        notes.append(
            f"The new data has nothing for {len(absent_ids):,} regions: {listed(absent_ids)}."
        )
    gaps = {source: mask for source, mask in known.gaps.items() if source not in new.has_data}
    gaps |= {source: np.isin(range(known.regions), rows[mask]) for source, mask in new.gaps.items()}
    return dataclasses.replace(known, notes=tuple(notes), gaps=gaps, **changes)


def _check_same_places(new: City, known: City, rows: np.ndarray) -> None:
    """Ids such as 1 to 77 match in any two cities, so the geography must agree too."""
    theirs, ours = np.flatnonzero(rows >= 0), rows[rows >= 0]
    are_numbered = all(city.ids == tuple(map(str, range(city.regions))) for city in (new, known))
    if all(city.polygons is not None and city.boundaries is not None for city in (new, known)):
        here, there = np.asarray(new.boundaries)[theirs], np.asarray(known.boundaries)[ours]
        shared = shapely.area(shapely.intersection(here, there))
        differs = shared < _LEAST_OVERLAP * (shapely.area(here) + shapely.area(there) - shared)
    elif new.coordinates is not None and known.coordinates is not None:
        here, there = _layout(new.coordinates[theirs]), _layout(known.coordinates[ours])
        differs = np.linalg.norm(here - there, axis=1) > _FARTHEST_SHIFT
    elif (are_numbered and new.regions != known.regions) or 2 * len(ours) < known.regions:
        raise InputError(
            f"The new data has {new.regions:,} regions and the model {known.regions:,}, so they "
            "may "
            "be another city's. If they are the same, give their polygons as --regions."
        )
    else:
        return
    if differs.any():
        raise InputError(
            f"The regions {listed([new.ids[row] for row in theirs[differs]])} have the ids of the "
            "model's, but lie elsewhere. Use the polygons of the training run, or train anew."
        )


def _layout(coordinates: np.ndarray) -> np.ndarray:
    """Positions, whatever their unit and origin."""
    centred = coordinates - coordinates.mean(axis=0)
    return centred / max(np.sqrt(np.mean(np.sum(centred**2, axis=1))), 1e-30)


def _replaces(source: str, theirs: object, ours: object) -> bool:
    if theirs is not None and ours is None:
        raise InputError(f"The model was trained without {source}; leave them out, or train anew.")
    return theirs is not None


def _flows(new: City, known: City, into: sparse.csr_array) -> sparse.csr_array:
    """Scaled to the known total, so that a week and a month of the same traffic embed alike."""
    assert new.flows is not None and known.flows is not None
    if (new.slots, new.period) != (known.slots, known.period):
        raise InputError(
            f"The new trips have {counted(new.slots, 'slot')} a {new.period}, and the model's "
            f"{known.slots} a {known.period}. Read them with the model's slots and period."
        )
    nodes = sparse.kron(into, sparse.eye_array(known.slots), "csr")
    flows = sparse.csr_array(nodes @ new.flows @ nodes.T)
    if not flows.sum():
        raise InputError("None of the new trips runs between the model's regions.")
    return flows * (known.flows.sum() / flows.sum())


def _check_matches(
    names: Sequence[str], found: np.ndarray, known: Sequence[str], what: str
) -> list[str]:
    unknown = [name for name, row in zip(names, found, strict=True) if row < 0]
    if len(names) - len(unknown) < min(len(names), len(known)) / 2:
        raise InputError(
            f"The model does not know most of these {what}: {listed(unknown)}. "
            f"Its own are {listed(known)}. Use the same ones as in training."
        )
    note = f"Left out {len(unknown):,} {what} that the model does not know: {listed(unknown)}."
    return [note] * bool(unknown)


def selector(places: np.ndarray, size: int) -> sparse.csr_array:
    """(size, items): moves each item to its place, and drops those with a negative one."""
    items = np.flatnonzero(places >= 0)
    return sparse.csr_array((np.ones(len(items)), (places[items], items)), (size, len(places)))

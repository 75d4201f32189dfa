"""New data for a known city, put in that city's rows, columns and scale."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from graphst_jax.city.data.city import City
from graphst_jax.errors import InputError
from graphst_jax.names import listed, rows_of


def aligned(new: City, known: City) -> City:
    """`known` with the sources that `new` has in place of its own."""
    rows = rows_of(new.ids, known.ids)
    notes = [*new.notes, *_check_matches(new.ids, rows, known.ids, "regions")]
    into = _selector(rows, known.regions)
    changes = {}
    for source, field in (("pois", "categories"), ("attributes", "attribute_names")):
        ours, theirs = getattr(known, source), getattr(new, source)
        if _replaces(source, theirs, ours):
            names, their_names = getattr(known, field), getattr(new, field)
            if names and their_names:
                columns = rows_of(their_names, names)
                notes += _check_matches(their_names, columns, names, field.replace("_", " "))
                theirs = theirs @ _selector(columns, len(names)).T
            elif theirs.shape[1] != ours.shape[1]:
                raise InputError(
                    f"The new {source} have {theirs.shape[1]} columns and the model's "
                    f"{ours.shape[1]}; give the same ones, in the same order."
                )
            changes[source] = into @ theirs
    if _replaces("trips", new.flows, known.flows):
        changes["flows"] = _flows(new, known, into)
    if not changes:
        raise InputError("The new data has no trips, POIs or attributes to embed.")
    return dataclasses.replace(known, notes=tuple(notes), **changes)


def _replaces(source: str, theirs: object, ours: object) -> bool:
    if theirs is not None and ours is None:
        raise InputError(f"The model was trained without {source}; leave them out, or train anew.")
    return theirs is not None


def _flows(new: City, known: City, into: sparse.csr_array) -> sparse.csr_array:
    """Scaled to the known total, so that a week and a month of the same traffic embed alike."""
    assert new.flows is not None and known.flows is not None
    if (new.slots, new.period) != (known.slots, known.period):
        raise InputError(
            f"The new trips have {new.slots} slot(s) a {new.period}, and the model's "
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


def _selector(places: np.ndarray, size: int) -> sparse.csr_array:
    """(size, items): moves each item to its place, and drops those with a negative one."""
    items = np.flatnonzero(places >= 0)
    return sparse.csr_array((np.ones(len(items)), (places[items], items)), (size, len(places)))

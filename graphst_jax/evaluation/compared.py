"""Embeddings matched to their city, beside the controls that they are measured against."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from graphst_jax.city.data.city import City
from graphst_jax.city.readers.benchmark import read_benchmark
from graphst_jax.city.results.embedding_files import read_embeddings
from graphst_jax.city.results.embeddings import Embeddings
from graphst_jax.city.results.model_files import MODEL_FILE, load_model
from graphst_jax.errors import InputError
from graphst_jax.evaluation.controls import controls, random_vectors
from graphst_jax.names import listed, rows_of
from graphst_jax.runs.fingerprint import fingerprint
from graphst_jax.tables.files.paths import is_path
from graphst_jax.tables.options import TableOptions


class Compared(NamedTuple):
    """`features` by name, each in the order of `ids`; `rows` has the city's row for each."""

    ids: tuple[str, ...]
    features: dict[str, np.ndarray]
    city: City | None
    rows: np.ndarray
    notes: list[str]


def compared(
    embeddings: Any, city: City | None, benchmark: Path | None, options: TableOptions, seed: int
) -> Compared:
    found, notes = read_embeddings(embeddings, options), list[str]()
    city = city or _trained_on(embeddings, found, benchmark)
    rows = _rows_in(city, found, notes, benchmark=benchmark is not None)
    features = {"embeddings": found.embeddings}
    if city and (plain := controls(city)):
        features |= {name: values[rows] for name, values in plain.items()}
    else:
        notes.append("For PCA and the totals as controls, give the city's inputs.")
    features["random"] = random_vectors(len(rows), seed)[rows.argsort().argsort()]
    ids = found.ids or (city.ids if city else tuple(map(str, rows)))
    return Compared(ids, features, city, rows, notes)


def saved_city(source: Any) -> City | None:
    """That of a result of `pretrain`, or of the run folder in which a file of embeddings lies."""
    if not is_path(source):
        return source.model.city if getattr(source, "model", None) else None
    path = Path(source).expanduser()
    run = path if path.is_dir() else path.parent
    is_own = (path.is_dir() or path.stem == "embeddings") and (run / MODEL_FILE).exists()
    return load_model(run).city if is_own else None


def _trained_on(source: Any, found: Embeddings, benchmark: Path | None) -> City | None:
    """The city of the run that made the embeddings, or else the benchmark's."""
    city = saved_city(source)
    city = city if city and city.ids == found.ids else None
    if benchmark is None:
        return city
    theirs = read_benchmark(benchmark)
    # A run on this folder has its rows in the folder's order, whatever its polygons call them.
    return city if city and _same_counts(city, theirs) else theirs


def _same_counts(one: City, other: City) -> bool:
    return all(
        fingerprint(getattr(one, n)) == fingerprint(getattr(other, n)) for n in ("pois", "flows")
    )


def _rows_in(
    city: City | None, found: Embeddings, notes: list[str], *, benchmark: bool
) -> np.ndarray:
    """The city's row for each embedding."""
    count = len(found.embeddings)
    if city is None:
        return np.arange(count)
    if count != city.regions and (benchmark or not found.ids):
        raise InputError(
            f"There are {count:,} embeddings, but the city has {city.regions:,} regions."
        )
    if found.ids and (rows := rows_of(found.ids, city.ids)).min() >= 0 and len(set(rows)) == count:
        return rows
    numbered = benchmark and city.ids == tuple(map(str, range(count)))
    if found.ids and not numbered:
        unknown = [id for id, row in zip(found.ids, rows, strict=True) if row < 0]
        raise InputError(
            f"The embeddings' ids do not match the city's: {listed(unknown or found.ids)}. "
            f"The city's are {listed(city.ids)}; choose its id column with --region_id."
        )
    from_one = rows_of(found.ids, [str(row + 1) for row in range(count)])
    if len(set(from_one[from_one >= 0])) == count:
        notes.append("The embeddings' ids count the city's rows from 1.")
        return from_one
    notes.append("The embeddings are taken to be in the order of the city's rows.")
    return np.arange(count)

"""What the analyses share: taking embeddings in, and writing a folder of results."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graphst_jax.city.results.embedding_files import load_embeddings
from graphst_jax.city.results.embeddings import Embeddings, join_embeddings
from graphst_jax.city.results.geoparquet import write_geoparquet
from graphst_jax.errors import InputError
from graphst_jax.names import listed
from graphst_jax.runs import atomic
from graphst_jax.runs.csv_files import write_csv
from graphst_jax.tables.files.paths import is_path

Folder = str | os.PathLike[str]


def open_regions(embeddings: Any, **options: Any) -> Embeddings:
    """Anything that `load_embeddings` takes; or a list or mapping of such, from one model."""
    if isinstance(embeddings, list | tuple) and all(map(_is_source, embeddings)):
        names = [_name_of(source, number) for number, source in enumerate(embeddings, 1)]
        if len(set(names)) < len(names):
            names = [str(s) if is_path(s) else n for s, n in zip(embeddings, names, strict=True)]
        embeddings = dict(zip(names, embeddings, strict=True))
    sources = embeddings if isinstance(embeddings, Mapping) else {"": embeddings}
    parts = {str(name): load_embeddings(source, **options) for name, source in sources.items()}
    if not parts:
        raise InputError("--embeddings is empty. Name a run folder.")
    for name, part in parts.items():
        if not part.ids:
            raise InputError(f"--embeddings: {name or 'it'} has no ids. Give a table with some.")
    if len(parts) == 1:
        return next(iter(parts.values()))
    axes = {(part.model_id, part.embeddings.shape[1]) for part in parts.values()}
    if len(axes) > 1:
        raise InputError(
            f"--embeddings: {listed(list(parts))} come from different models, so their axes mean "
            "different things. Pretrain on the cities together, or embed each with one model."
        )
    return join_embeddings(parts)


def _is_source(source: Any) -> bool:
    """As opposed to a row of numbers."""
    return is_path(source) or isinstance(source, Embeddings | pd.DataFrame)


def _name_of(source: Any, number: int) -> str:
    if not is_path(source):
        return f"city {number}"
    path = Path(source).expanduser().resolve()
    return path.parent.name if path.stem == "embeddings" and path.is_file() else path.name


def is_filled(regions: Embeddings) -> np.ndarray:
    """The mask of the regions whose POIs, trips or attributes were filled in."""
    ids = {id for source, ids in regions.filled.items() if " " not in source for id in ids}
    return np.array([id in ids for id in regions.ids])


def check_folder(out: Folder | None, stem: str) -> None:
    """Refuses, before any work is done, a folder that cannot be that of a result called `stem`."""
    if out is None or not (folder := Path(out).expanduser()).exists():
        return
    if not folder.is_dir():
        raise InputError(f"--out: {folder} is a file. Name a new or empty folder.")
    is_empty = all(entry.name.startswith(".") for entry in folder.iterdir())
    if not is_empty and not (folder / f"{stem}.csv").exists():
        raise InputError(f"--out: {folder} holds other files. Name a new or empty folder.")


def check_seed(seed: object) -> None:
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**32:
        raise InputError(f"--seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}.")


def write_folder(
    out: Folder,
    regions: Embeddings,
    tables: Mapping[str, pd.DataFrame],
    layer: pd.DataFrame,
    page: Callable[[], str],
) -> None:
    """Writes each of `tables` as CSV, `layer` as GeoParquet named like the first, and the page.

    No file is ever replaced: a folder that holds this very result stays as it is.
    """
    folder, stem = Path(out).expanduser(), next(iter(tables))
    check_folder(folder, stem)
    with atomic.new_files(folder) as scratch:
        for name, table in tables.items():
            cells = table.reset_index().astype(object)
            rows = cells.where(cells.notna(), "").itertuples(index=False)
            write_csv(scratch / f"{name}.csv", list(cells.columns), rows)
        for new in scratch.iterdir():
            if (old := folder / new.name).exists() and old.read_bytes() != new.read_bytes():
                raise InputError(f"--out: {folder} holds another result. Name a new folder.")
        rows_of_layer = regions.index.get_indexer(layer.index)
        columns = {"id": np.array(regions.ids)[rows_of_layer]} | dict(layer.items())
        shapes = None if regions.facts.shapes is None else regions.facts.shapes[rows_of_layer]
        write_geoparquet(scratch / f"{stem}.parquet", columns, shapes, regions.facts.on_earth)
        atomic.write_text(scratch / "report.html", page())
        for new in list(scratch.iterdir()):
            if (folder / new.name).exists():
                new.unlink()

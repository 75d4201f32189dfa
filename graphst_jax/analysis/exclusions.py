"""The regions that a user leaves out: by id, by name, or by the points that they hold."""

import collections
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from graphst_jax.city.readers.places.finding import point_places, with_crs
from graphst_jax.city.readers.places.regions import Regions
from graphst_jax.city.readers.region_tables import with_index
from graphst_jax.city.results.embeddings import Embeddings
from graphst_jax.names import counted, from_spreadsheet, id_key, listed
from graphst_jax.tables import columns
from graphst_jax.tables.files.opening import Tables
from graphst_jax.tables.files.paths import is_path
from graphst_jax.tables.options import TableOptions
from graphst_jax.tables.table import Table

logger = logging.getLogger(__name__)


def as_list(items: Any) -> list[Any]:
    is_one = is_path(items) or hasattr(items, "columns") or not isinstance(items, Iterable)
    return [items] if is_one else list(items)


def excluded(exclude: Any, regions: Embeddings, options: TableOptions) -> np.ndarray:
    """The mask of the regions in `exclude`: ids, names and tables, or a list of them."""
    mask, sources = np.zeros(len(regions.ids), bool), []
    known = _Lookup(regions)
    for item in [] if exclude is None else as_list(exclude):
        if hasattr(item, "columns") or isinstance(item, Path):
            sources.append(item)
        elif rows := known.rows(str(item)):
            mask[rows] = True
        elif isinstance(item, str) and Path(item).suffix:
            sources.append(item)
        else:
            regions.row_of(item)  # raises, with the nearest spellings
    if sources:
        with Tables(options) as tables:
            for table in tables.open_all(list(map(with_index, sources)), "exclude"):
                rows = _rows_at_points(table, regions) or _rows_named(table, known)
                if not rows:
                    raise table.error(
                        f"--exclude found no id or name of a region in it, such as "
                        f"{listed(regions.called, 3)}, and no point in one."
                    )
                logger.info("Left out the %s in %s.", counted(len(set(rows)), "region"), table.name)
                mask[rows] = True
        for note in tables.notes:
            logger.info("%s", note)
    return mask


class _Lookup:
    """From an id or a name to the rows of all the regions that have it."""

    def __init__(self, regions: Embeddings) -> None:
        self._by_id = {id: [row] for row, id in enumerate(regions.ids)}
        self._by_key = collections.defaultdict(list)
        for row, name in enumerate(regions.facts.names):
            self._by_key[id_key(name)].append(row)
        self._by_key |= {id_key(id): rows for id, rows in self._by_id.items()}
        self._by_key.pop("", None)

    def rows(self, text: str) -> list[int]:
        text = from_spreadsheet(text)
        return self._by_id.get(text) or self._by_key.get(id_key(text), [])


def _rows_at_points(table: Table, regions: Embeddings) -> list[int]:
    if not regions.facts.on_earth:
        return []
    ground = Regions(regions.ids, regions.facts.shapes, ())
    ends = [
        place for end in ("origin", "destination") for place in point_places(table, end, "exclude")
    ]
    rows: set[int] = set()
    for place in ends or point_places(table, None, "exclude")[:1]:
        place = with_crs(place, None)
        for values in table.batches(place.select):
            rows.update(np.unique(place.locate(values, ground)).tolist())
    return [row for row in rows if row >= 0]


def _rows_named(table: Table, known: _Lookup) -> list[int]:
    """Those in the column that names the most regions; by preference, one called an id."""
    found = {}
    for column in filter(table.is_plain, table.every_column):
        name = table.columns[column]
        texts = set(table.texts(column).tolist()) - {""}
        # A bare list's first entry may pass for a header.
        if len(table.columns) == 1 and table.has_names and known.rows(name):
            texts.add(name)
        rows = [known.rows(text) for text in texts]
        if 2 * sum(map(bool, rows)) >= len(rows) - 1 and any(rows):
            is_called_id = bool(columns.meanings(name) & {"id", "zone", "name"})
            rank = (is_called_id, not columns.numbers_rows(name), sum(map(bool, rows)), -column)
            found[rank] = sorted(texts)
    best = found[max(found)] if found else []
    if unknown := [text for text in best if not known.rows(text)]:
        table.say(f"no region is called {listed(unknown)}.")
    return [row for text in best for row in known.rows(text)]

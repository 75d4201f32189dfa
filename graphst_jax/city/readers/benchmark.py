"""A `City` from a folder in the field's benchmark layout."""

import dataclasses
import os
from pathlib import Path
from typing import Any

from graphst_jax.city.data.arrays import city_of_arrays
from graphst_jax.city.data.city import City
from graphst_jax.city.readers.city_files import geography
from graphst_jax.city.readers.options import ReadOptions
from graphst_jax.city.readers.places.boundaries import Boundaries
from graphst_jax.errors import InputError
from graphst_jax.names import counted
from graphst_jax.tables.files.arrays import open_array
from graphst_jax.tables.files.opening import Tables
from graphst_jax.tables.files.paths import Source

FILES = {"trips": "mob-adj.npy", "pois": "poi_dist.npy", "attributes": "landUse_dist.npy"}


def read_benchmark(
    folder: str | os.PathLike[str], *, regions: Source = None, **options: Any
) -> City:
    """Reads a folder in HAFusion's layout. The labels that may lie in it are never opened.

    Args:
        folder: Holds mob-adj.npy, poi_dist.npy or both, and perhaps landUse_dist.npy.
        regions: Polygons in the order of the arrays' rows.
        **options: Fields of `ReadOptions`.

    Returns:
        The city, whose ids are the polygons' or else the row numbers.

    Raises:
        InputError: If the folder has neither array, or their shapes disagree.

    Example:
        >>> import graphst_jax as gj
        >>> import numpy as np
        >>> np.save("mob-adj.npy", [[0, 5], [4, 0]])
        >>> gj.read_benchmark(".")
        <City: 2 regions, no POIs, 9 trips in 1 time slot, no geography>
    """
    chosen, folder = ReadOptions().replace(**options), Path(folder).expanduser()
    if not folder.is_dir():
        raise InputError(f"--city: {folder} is not a folder. Check the path.")
    paths = {source: folder / name for source, name in FILES.items() if (folder / name).exists()}
    if not paths.keys() & {"trips", "pois"}:
        raise InputError(
            f"--city: {folder} holds neither {FILES['trips']} nor {FILES['pois']}. Check the path."
        )
    arrays = {source: open_array(path) for source, path in paths.items()}
    called = {source: str(path) for source, path in paths.items()}
    notes = [f"Read {', '.join(path.name for path in paths.values())} in {folder}."]
    notes += [f"There is no {FILES[s]} in {folder}." for s in ("trips", "pois") if s not in paths]
    ids, placed = None, dict[str, Any](integer_ids=True)
    if regions is not None:
        with Tables(chosen) as tables:
            boundaries = Boundaries.open(tables, regions)
            found = boundaries.by_row(chosen.region_id)
        ids, placed, called["ids"] = found.ids, geography(found), boundaries.table.name
        placed["integer_ids"] = found.integer_ids
        notes += [*found.notes, *tables.notes]
    city = City(**city_of_arrays(arrays, ids, called))
    if chosen.slots not in (None, city.slots):
        raise InputError(
            f"{folder} has trips in {counted(city.slots, 'time slot')}; leave out --slots."
        )
    return dataclasses.replace(city, notes=tuple(notes), **placed)

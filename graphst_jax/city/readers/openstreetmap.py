"""The POIs in an OpenStreetMap extract, read by GDAL."""

import collections
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely
lazy import pyarrow
lazy import pyogrio

from graphst_jax.errors import InputError
from graphst_jax.tables.files.opening import Tables
from graphst_jax.tables.files.paths import Source, is_path, matches
from graphst_jax.tables.table import Table

_KEYS = ("amenity", "shop", "leisure", "tourism", "office", "craft", "healthcare", "historic")
_STOPS = {
    "railway": ("station", "halt", "tram_stop"),
    "highway": ("bus_stop",),
    "aeroway": ("aerodrome", "terminal"),
}
# How densely these are mapped tells of the mappers, not of the place.
_FURNITURE = (
    "bench bicycle_parking clock drinking_water grit_bin information motorcycle_parking no "
    "parking_entrance parking_space picnic_table post_box recycling shelter telephone vacant "
    "vending_machine waste_basket waste_disposal"
)
_MOST_CATEGORIES = 300
_MEGABYTES_IN_MEMORY = 500

Bounds = tuple[float, float, float, float]


def open_pois(tables: Tables, sources: Source, regions: np.ndarray | None) -> list[Table]:
    """As `Tables.open_all`, but an extract becomes a table of its POIs near the `regions`."""
    given = sources if isinstance(sources, list | tuple) else [sources]
    each = [one for s in given for one in (matches(s, "pois") if is_path(s) else [s])]
    extracts = list({Path(s).resolve(): s for s in each if _is_extract(s)}.values())
    found = tables.open_all([source for source in each if not _is_extract(source)], "pois")
    if extracts:
        bounds = None if regions is None else tuple(shapely.total_bounds(regions))
        name = ", ".join(map(str, extracts))
        found.append(tables.open(_poi_table(extracts, bounds, name), "pois", name=name))
        found[-1].say(
            f"took the points and areas tagged {', '.join(_KEYS)}, and transit stops, but no "
            "street furniture. © OpenStreetMap contributors, ODbL."
        )
    return found


def _is_extract(source: Source) -> bool:
    return is_path(source) and Path(source).suffix.lower() in (".pbf", ".osm")


def _poi_table(extracts: Sequence[Path], bounds: Bounds | None, name: str) -> Source:
    """Each POI's `category`, its `osm_key` and its position. Extracts may overlap."""
    pois: dict[tuple[str, ...], tuple[str, str, float, float]] = {}
    for path in extracts:
        for layer in ("points", "multipolygons"):
            pois |= _read_layer(path, layer, bounds)
    if not pois:
        where = "" if bounds is None else " in or near the --boundary or --regions"
        raise InputError(f"{name} has no POIs{where}. Check that it covers the city.")
    keys, values, lon, lat = zip(*pois.values(), strict=True)
    # A tag is free text, so a large extract has thousands of values that occur once.
    common = {value for value, _ in collections.Counter(values).most_common(_MOST_CATEGORIES)}
    categories = [
        value if value in common and value != "yes" else f"other {key}"
        for key, value in zip(keys, values, strict=True)
    ]
    return pyarrow.table({"category": categories, "osm_key": keys, "lon": lon, "lat": lat})


def _read_layer(
    path: Path, layer: str, bounds: Bounds | None
) -> dict[tuple[str, ...], tuple[str, str, float, float]]:
    """The key, the value, the longitude and the latitude of each POI, by its identity."""
    wanted = [f"{key} IS NOT NULL" for key in _KEYS]
    wanted += [f"{key} = '{value}'" for key, values in _STOPS.items() for value in values]
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Non closed ring|organizePolygons")  # cut by the extract
        (configuration := Path(scratch, "osmconf.ini")).write_text(_configuration())
        try:
            meta, _, geometries, fields = pyogrio.raw.read(
                path,
                layer=layer,
                where=" OR ".join(wanted),
                bbox=bounds,
                CONFIG_FILE=str(configuration),
                MAX_TMPFILE_SIZE=_MEGABYTES_IN_MEMORY,
                USE_CUSTOM_INDEXING="NO",  # which demands sorted ids, and editors write none
            )
        except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
            raise InputError(
                f"{path} is not a readable OpenStreetMap extract ({error}). Fetch it again."
            ) from error
    tags = dict(zip(meta["fields"], fields, strict=True))
    shapes = shapely.from_wkb(geometries, on_invalid="fix")
    points = shapely.bounds(shapely.point_on_surface(shapes))[:, :2]
    furniture, pois = set(_FURNITURE.split()), {}
    for row in np.flatnonzero(np.isfinite(points).all(axis=1)):
        values = {key: (tags[key][row] or "").split(";")[0].strip() for key in (*_KEYS, *_STOPS)}
        for key, value in values.items():
            if value and value not in furniture and value in _STOPS.get(key, (value,)):
                identity = (
                    layer,
                    *(tags[id][row] for id in ("osm_id", "osm_way_id") if id in tags),
                )
                pois[identity] = (key, value, points[row, 0], points[row, 1])
                break
    return pois


def _configuration() -> str:
    """For GDAL's driver: a column for each key that is read, and no other tags."""
    keys = ",".join((*_KEYS, *_STOPS))
    layers = ("points", "lines", "multipolygons", "multilinestrings", "other_relations")
    sections = (f"[{layer}]\nosm_id=yes\nattributes={keys}\nother_tags=no\n" for layer in layers)
    return f"closed_ways_are_polygons={keys}\n" + "".join(sections)

"""H3 cells as the regions of a city that has no boundary file."""

import collections
from collections.abc import Sequence

import h3
import numpy as np
import shapely

from graphst_jax.city.data.city import MAX_REGIONS
from graphst_jax.city.readers.places.boundaries import Boundaries
from graphst_jax.city.readers.places.place import Place
from graphst_jax.city.readers.places.regions import Regions
from graphst_jax.errors import InputError

_KM_PER_DEGREE = 111.2
_NEAR_KM = 50
_FEW, _FEW_SHARE = 5, 0.01
_COARSE = 7  # cells of 5 km², which tell how much ground a city covers


def hexagons(places: Sequence[Place], resolution: int) -> Regions:
    """Cells around the points of `places`, strays aside. Some will turn out to be empty."""
    side = h3.average_hexagon_edge_length(resolution) / _KM_PER_DEGREE / 2
    if resolution > _COARSE:  # on a sample first, so that a hopeless grid is refused at once
        lon, lat = np.hstack([place.sample for place in places])
        lon, lat = (axis[_is_real(lon, lat)] for axis in (lon, lat))
        ground = _cells(lon, lat, _COARSE)
        settled = sum(count > 1 for count in collections.Counter(ground).values())
        if (cells := settled * 7 ** (resolution - _COARSE)) > 10 * MAX_REGIONS:
            raise _too_fine(resolution, cells)
    lon, lat, counts = _occupied(places, side, resolution)
    kept = ~_strays(lon, lat, counts)
    occupied = set(_cells(lon[kept], lat[kept], resolution))
    if len(occupied) > MAX_REGIONS:
        raise _too_fine(resolution, len(occupied))
    # A square's points may lie in the cells next to that of its middle.
    ids = tuple(sorted({near for cell in occupied for near in h3.grid_disk(cell, 1)}))
    area = h3.average_hexagon_area(resolution)
    note = f"Regions: the H3 cells of resolution {resolution} ({area:.3g} km²) that hold a point."
    return Regions(ids, regions_of_cells(ids).shapes, (note,))


def hexagons_within(boundary: Boundaries, resolution: int) -> Regions:
    """Every cell whose centre lies in one of the polygons of `boundary`."""
    area, name = shapely.union_all(boundary.polygons), boundary.table.name
    square_km = sum(
        part.area * _KM_PER_DEGREE**2 * np.cos(np.radians(part.centroid.y))
        for part in shapely.get_parts(area)
    )
    cell_km = h3.average_hexagon_area(resolution)
    if square_km / cell_km > 2 * MAX_REGIONS:  # cells differ in size, by up to twice
        raise _too_fine(resolution, round(square_km / cell_km / 2))
    ids = sorted(set(h3.geo_to_cells(area, resolution)))
    if len(ids) > MAX_REGIONS:
        raise _too_fine(resolution, len(ids))
    if len(ids) < 2:
        raise InputError(
            f"--boundary: {name} covers {square_km:.2g} km², too little for cells of "
            f"{cell_km:.2g} km². Raise --h3."
        )
    note = (
        f"Regions: the {len(ids):,} H3 cells of resolution {resolution} ({cell_km:.3g} km²) whose "
        f"centres lie in {name}."
    )
    return Regions(tuple(ids), regions_of_cells(ids).shapes, (note,), is_bounded=True)


def regions_of_cells(ids: Sequence[str]) -> Regions:
    """With polygons if the ids are those of H3 cells."""
    polygons = None
    if all(len(id) == 15 and h3.is_valid_cell(id) for id in ids):
        polygons = np.array([_outline(id) for id in ids])
    return Regions(tuple(ids), polygons, ())


def _outline(cell: str) -> shapely.Geometry:
    """A cell on the antimeridian is cut in two there, so that it does not span the globe."""
    corners = np.fliplr(h3.cell_to_boundary(cell))
    if np.ptp(corners[:, 0]) < 180:
        return shapely.Polygon(corners)
    corners[:, 0] %= 360
    sides = (shapely.Polygon(corners - [shift, 0]) for shift in (0, 360))
    return shapely.union_all([shapely.clip_by_rect(side, -180, -90, 180, 90) for side in sides])


def _occupied(places: Sequence[Place], side: float, resolution: int) -> np.ndarray:
    """The middles of the small squares that hold points, and how many each holds."""
    squares = collections.Counter[int]()
    rows = int(180 / side) + 2
    for place in places:
        lon, lat = place.sample
        if np.sum((np.abs(lat) > 80) | (lat < -60)) > len(lat) / 2:  # no city lies there
            raise InputError(f"{place.table.name}: {place.swapped}")
        for values in place.table.batches(place.select):
            lon, lat = place.points(values)
            real = _is_real(lon, lat)
            column, row = (
                ((axis[real] + s) / side).astype(int) for axis, s in ((lon, 180), (lat, 90))
            )
            keys, counts = np.unique(column * rows + row, return_counts=True)
            squares.update(dict(zip(keys.tolist(), counts.tolist(), strict=True)))
            if len(squares) > 30 * MAX_REGIONS:  # a cell has 10 to 20 squares
                raise _too_fine(resolution, len(squares) // 20)
    if not squares:
        raise InputError("--h3 needs points, but no row has a longitude and a latitude.")
    column, row = np.divmod(list(squares), rows)
    return np.array([(column + 0.5) * side - 180, (row + 0.5) * side - 90, list(squares.values())])


def _is_real(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """A receiver with no fix reports 0, 0."""
    return (np.abs(lon) <= 180) & (np.abs(lat) <= 90) & ((np.abs(lon) > 0.1) | (np.abs(lat) > 0.1))


def _strays(lon: np.ndarray, lat: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Far from the bulk of the points, and too few to be a second town."""

    def quantile(values: np.ndarray, share: float) -> float:
        return float(np.quantile(values, share, weights=counts, method="inverted_cdf"))

    middle = quantile(lat, 0.5)
    east = ((lon - quantile(lon, 0.5) + 180) % 360 - 180) * np.cos(np.radians(middle))
    km = _KM_PER_DEGREE * np.hypot(east, lat - middle)
    area = np.unique(np.floor(2 * lon) * 1000 + np.floor(2 * lat), return_inverse=True)[1]
    few = np.bincount(area, counts)[area] <= max(_FEW, _FEW_SHARE * counts.sum())
    return few & (km > max(_NEAR_KM, 5 * quantile(km, 0.75)))


def _cells(lon: np.ndarray, lat: np.ndarray, resolution: int) -> list[str]:
    return [h3.latlng_to_cell(y, x, resolution) for x, y in zip(lon, lat, strict=True)]


def _too_fine(resolution: int, cells: int) -> InputError:
    return InputError(
        f"--h3={resolution} would cut the area into {cells:,} cells or more; the limit is "
        f"{MAX_REGIONS:,} regions. Each step down makes the cells 7 times as large."
    )

"""Which polygon holds each of many points."""

import numpy as np
import shapely

OUTSIDE = -1
_UNSEEN, _BORDER, _CROWDED = -2, -3, -4
_SIDE = 768
_CANDIDATES = 4
_WORTH_A_GRID = 50_000


class Locator:
    """Exact. A point on a border goes to the first of the polygons.

    Millions of points are first sorted into a grid, most of whose cells lie within one polygon.
    A cell is examined when a point first falls in it.
    """

    def __init__(self, polygons: np.ndarray) -> None:
        shapely.prepare(polygons)
        self._polygons, self._tree = polygons, shapely.STRtree(polygons)
        self._bounds = shapely.total_bounds(polygons).reshape(2, 2)
        self._owner: np.ndarray | None = None
        self._searched = 0

    def __call__(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Each point's polygon, or `OUTSIDE`."""
        (west, south), (east, north) = self._bounds
        near = (x >= west) & (x <= east) & (y >= south) & (y <= north)
        found = np.full(len(x), OUTSIDE)
        found[near] = self._locate(x[near], y[near])
        return found

    def _locate(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        # Laid again where a sorted file has moved on from the grid.
        if len(x) and self._searched + len(x) * (self._owner is None) >= _WORTH_A_GRID:
            self._owner, self._searched = self._lay_grid(x, y), 0
        if self._owner is None:
            self._searched += len(x)
            return self._search(x, y)
        cell = self._cells(x, y)
        self._examine(self._owner, np.unique(cell[self._owner[cell] == _UNSEEN]))
        found = self._owner[cell]

        unsure = np.flatnonzero(found == _BORDER)
        found[unsure] = OUTSIDE
        for candidates in self._candidates:
            polygon = candidates[cell[unsure]]
            unsure, polygon = unsure[polygon != OUTSIDE], polygon[polygon != OUTSIDE]
            inside = shapely.intersects_xy(self._polygons[polygon], x[unsure], y[unsure])
            found[unsure[inside]], unsure = polygon[inside], unsure[~inside]
        rest = np.flatnonzero(found == _CROWDED)
        found[rest] = self._search(x[rest], y[rest])
        self._searched += len(rest) * (len(rest) > len(x) / 4)
        return found

    def _search(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        point, polygon = self._tree.query(shapely.points(x, y))
        inside = shapely.intersects_xy(self._polygons[polygon], x[point], y[point])
        found = np.full(len(x), len(self._polygons))
        np.minimum.at(found, point[inside], polygon[inside])
        return np.where(found < len(self._polygons), found, OUTSIDE)

    def _lay_grid(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Over the bulk of the points. Its rim takes all others."""
        low, high = np.quantile(np.column_stack([x, y]), [0.001, 0.999], axis=0)
        self._size = np.maximum(high - low, 1e-6) / (_SIDE - 4)
        self._corner = low - 2 * self._size
        self._candidates = np.full((_CANDIDATES, _SIDE**2), OUTSIDE, np.int32)
        owner = np.full((_SIDE - 2, _SIDE - 2), _UNSEEN, np.int32)
        return np.pad(owner, 1, constant_values=_CROWDED).ravel()

    def _cells(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        column, row = (
            ((values - corner) / size).clip(0, _SIDE - 1).astype(np.int32)
            for values, corner, size in zip((x, y), self._corner, self._size, strict=True)
        )
        return column * _SIDE + row

    def _examine(self, owner: np.ndarray, cells: np.ndarray) -> None:
        low = self._corner + self._size * np.column_stack(np.divmod(cells, _SIDE))
        # A little larger than the cells, so that rounding cannot leave a point outside its own.
        boxes = shapely.box(*(low - 1e-4 * self._size).T, *(low + 1.0001 * self._size).T)
        box, polygon = self._tree.query(boxes)
        touching = shapely.intersects(self._polygons[polygon], boxes[box])
        order = np.flatnonzero(touching)[np.lexsort((polygon[touching], box[touching]))]
        box, polygon = box[order], polygon[order]
        rank = np.arange(len(box)) - np.searchsorted(box, box)

        listed = rank < _CANDIDATES
        self._candidates[rank[listed], cells[box[listed]]] = polygon[listed]
        owner[cells] = OUTSIDE
        owner[cells[box]] = _BORDER
        owner[cells[box[~listed]]] = _CROWDED
        box, polygon = box[rank == 0], polygon[rank == 0]
        within = shapely.contains_properly(self._polygons[polygon], boxes[box])
        owner[cells[box[within]]] = polygon[within]

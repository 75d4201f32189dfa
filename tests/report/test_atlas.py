import numpy as np
import shapely

from graphst_jax.report.atlas import Atlas


def test_outlines_come_back_with_their_parts_and_holes():
    ring = shapely.box(0, 0, 4, 4).difference(shapely.box(1, 1, 2, 2))
    islands = shapely.MultiPolygon([shapely.box(5, 0, 6, 1), shapely.box(8, 8, 10, 10)])
    repaired = shapely.GeometryCollection([islands, shapely.LineString([(0, 9), (1, 9)])])
    packed = Atlas(["a", "b", "c"], np.array([ring, islands, repaired])).for_scripts()

    def polygon(rings):
        shell, *holes = (np.reshape(steps, (-1, 2)).cumsum(axis=0) / 10_000 for steps in rings)
        return shapely.Polygon(shell, holes)

    found = [shapely.MultiPolygon(list(map(polygon, parts))) for parts in packed["outlines"]]
    assert shapely.equals(found, [ring, islands, islands]).all()


def test_a_place_with_no_name_is_called_by_its_bearing_from_a_landmark():
    """GeoNames has Coober Pedy at 29.014° S, 134.755° E, with no other town near."""
    points = shapely.points([(134.755, -29.114), (134.855, -29.014), (134.7, -29.0)])
    atlas = Atlas(["1", "2", "3"], points, on_earth=True, names=["", "", "Depot"])
    assert atlas.titles == ["11.1 km S of Coober Pedy", "9.7 km E of Coober Pedy", "Depot"]


def test_places_far_from_any_town_keep_their_ids():
    at_sea = Atlas(["1", "2"], shapely.points([(4, 56), (4.01, 56)]), on_earth=True)
    assert at_sea.titles == ["1", "2"] and not at_sea.has_landmarks

import geopandas as gpd
import h3
import pandas as pd
import pytest
import shapely
from refusals import refused

import graphst_jax as gj

RING = shapely.box(2, 50, 2.1, 50.1) - shapely.box(2.03, 50.03, 2.07, 50.07)
AREA = gpd.GeoDataFrame(geometry=[RING, shapely.box(2.2, 50, 2.23, 50.03)], crs=4326)
POIS = pd.DataFrame({"category": "bar", "lon": [2.015, 2.015, 2.05, 3], "lat": 50.05})


def test_a_boundary_gives_all_its_cells_and_no_others():
    city = gj.read_city(h3=8, boundary=AREA.to_crs(3857), pois=POIS)
    near = h3.grid_disk(h3.latlng_to_cell(50.05, 2.1, 8), 25)
    inside = [c for c in near if AREA.contains(shapely.Point(h3.cell_to_latlng(c)[::-1])).any()]
    assert city.ids == tuple(sorted(inside)) and len(inside) > 80
    assert city.pois.sum() == city.pois[city.ids.index(h3.latlng_to_cell(50.05, 2.015, 8))] == 2


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"h3": 8, "pois": POIS.assign(lon=9)}, "--boundary holds next to no data"),
        ({"pois": POIS}, "set their size, as in --h3=8"),
        ({"h3": 3, "pois": POIS}, "too little for cells .* Raise --h3"),
        ({"h3": 15, "pois": POIS}, "the limit is 100,000 regions"),
        ({"h3": 8, "boundary": POIS}, "no geometry column. --boundary takes"),
    ],
)
def test_a_boundary_that_cannot_serve_is_refused(inputs, message):
    with refused(message):
        gj.read_city(**{"boundary": AREA} | inputs)

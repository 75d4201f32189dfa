import pyogrio
import pytest
from refusals import refused
from squares import SQUARES

import graphst_jax as gj

EXTRACT = """<?xml version="1.0" encoding="UTF-8"?>
<osm version="0.6">
  <node id="9" lon="1.5" lat="50.5"><tag k="amenity" v="cafe;bar"/><tag k="shop" v="tea"/></node>
  <node id="2" lon="1.6" lat="50.5"><tag k="amenity" v="bench"/></node>
  <node id="3" lon="1.7" lat="50.5"><tag k="highway" v="crossing"/></node>
  <node id="4" lon="2.5" lat="50.5"><tag k="highway" v="bus_stop"/></node>
  <node id="5" lon="2.6" lat="50.5"><tag k="shop" v="yes"/></node>
  <node id="6" lon="3.4" lat="50.4"/><node id="7" lon="3.6" lat="50.4"/>
  <node id="8" lon="3.6" lat="50.6"/>
  <way id="9"><nd ref="6"/><nd ref="7"/><nd ref="8"/><nd ref="6"/><tag k="leisure" v="park"/></way>
  <way id="2"><nd ref="6"/><nd ref="7"/><nd ref="8"/><nd ref="6"/><tag k="building" v="yes"/></way>
</osm>
"""


@pytest.fixture
def extract(tmp_path):
    (tmp_path / "town.osm").write_text(EXTRACT)
    return tmp_path / "town.osm"


def test_points_and_areas_are_pois_once_each_and_furniture_is_not(extract):
    extract.with_stem("overlapping").write_text(EXTRACT)
    city = gj.read_city(regions=SQUARES, pois=extract.with_stem("*"))
    assert city.categories == ("bus_stop", "cafe", "other shop", "park")
    assert city.pois.tolist() == [[0, 1, 0, 0], [1, 0, 1, 0], [0, 0, 0, 1]]
    coarse = gj.read_city(regions=SQUARES, pois=extract, poi_category="osm_key")
    assert coarse.categories == ("amenity", "highway", "leisure", "shop")


def test_an_extract_of_another_place_or_a_broken_one_is_refused(extract):
    with refused("has no POIs in or near"):
        gj.read_city(regions=SQUARES.set_geometry(SQUARES.translate(20)), pois=extract)
    for text in ("<html>Not found</html>", EXTRACT[:330]):
        extract.write_text(text)
        with refused("not a readable OpenStreetMap extract"):
            gj.read_city(h3=8, pois=extract)


def test_monaco_has_the_restaurants_that_its_tags_name(data, tmp_path):
    path = data / "city/monaco/monaco.osm.pbf"
    points, areas = (
        pyogrio.read_dataframe(path, layer=name) for name in ("points", "multipolygons")
    )
    expected = points["other_tags"].str.contains('"amenity"=>"restaurant"').sum()
    expected += (areas["amenity"] == "restaurant").sum()
    city = gj.read_city(h3=9, pois=path)
    assert city.pois[:, city.categories.index("restaurant")].sum() == expected > 50
    (tmp_path / "cut.osm.pbf").write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with refused("not a readable OpenStreetMap extract"):
        gj.read_city(h3=9, pois=tmp_path / "cut.osm.pbf")

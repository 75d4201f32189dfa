"""Users' tables, on a city of three unit squares in a row with the ids 7, 8 and 9."""

import gzip
import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from refusals import refused
from squares import AT_15_AND_16, POI_COUNTS, POIS, SQUARES, TRIPS, trips_of

import graphst_jax as gst
from graphst_jax.tables import table
from graphst_jax.tables.columns import meanings


def test_the_example_files_read_back_as_the_city(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "_BATCH_ROWS", 700)
    planted = gst.synthetic_city(16)
    city, expected = gst.read_city(**gst.write_city(planted, tmp_path)), planted.to_city()
    assert city.ids == expected.ids
    assert sorted(city.pois.T.tolist()) == sorted(expected.pois.T.tolist())
    assert trips_of(city) == trips_of(expected)
    shift = city.coordinates - expected.coordinates
    np.testing.assert_allclose(shift - shift.mean(axis=0), 0, atol=1)
    with refused("exists"):
        gst.write_city(planted, tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        POIS,
        "\ufeff" + POIS.replace("\n", "\r\n"),
        POIS.replace(",", ";").replace(".", ","),
        POIS.replace(",", "\t"),
        "Places of note\n\n" + POIS,
        "Places of note,,,\n,,,\n" + POIS.replace("\nb", "\n,,,\n\nb") + "4 rows\n",
        POIS.replace("category,lon,lat", " POI Type , LONGITUDE,Latitude").replace(
            "c,bar", "c, Bar"
        ),
        POIS.replace("\na,", '\n"#1, on two\nlines",').replace("\nb,", "\n#2,"),
        POIS.replace("name", "").replace("bar", "NA").replace("gym", "null"),
        POIS.replace("bar", ""),
        POIS.replace("c,bar", "c,bar."),
        POIS.replace("\n", "\r\n", 2),
        POIS.replace("c,bar", "c,cafe\u0301").replace("bar", "CAF\u00c9"),
        "X_COORD,Y_COORD,type,lat,lon\n1,2,bar,50.5,1.5\n1,2,gym,50.5,1.5\n1,2,bar,50.5,3.5\n",
        "fclass,geom\nbar,POINT (1.5 50.5)\ngym,POINT (1.5 50.5)\nbar,POINT (3.5 50.5)\n",
        "zone,amenity,count\n7,bar,1\n7.0,gym,1\n009,bar,1\n8,bar,0\n264,bar,5\n",
    ],
)
def test_pois_as_people_save_them(read, text):
    assert read(pois=text).pois.tolist() == POI_COUNTS


def test_other_containers(read, tmp_path):
    (path := tmp_path / "it's [1].csv.gz").write_bytes(gzip.compress(POIS.encode()))
    frame = pd.read_csv(path)
    points = gpd.GeoDataFrame(
        frame[["category"]], geometry=shapely.points(frame[["lon", "lat"]]), crs=4326
    )
    points.to_file(tmp_path / "points.geojson")
    frame.to_parquet(tmp_path / "pois.parquet")
    for source in (
        path,
        frame,
        points.to_crs(3857),
        tmp_path / "points.geojson",
        tmp_path / "*.parquet",
    ):
        assert read(pois=source).pois.tolist() == POI_COUNTS
    assert read(pois=[path, path, frame]).pois.sum() == 6
    assert read(pois=POIS.replace("bar", "café"), encoding="utf-16").pois.tolist() == POI_COUNTS


def test_an_unclosed_quote_does_not_swallow_the_rest_of_the_file(read):
    row = '"a",bar,1.5,50.5\n'
    with refused("quotation mark is never closed"):
        read(pois=POIS + row * 30_000 + '"' + row.replace('"', "") * 50)


def test_another_encoding_is_named(read, tmp_path):
    (path := tmp_path / "windows.csv").write_bytes(POIS.replace("bar", "café").encode("latin-1"))
    with refused("set --encoding"):
        read(pois=path)
    assert read(pois=path, encoding="latin-1").pois.tolist() == POI_COUNTS


@pytest.mark.parametrize("name", ["r.geojson", "r.shp", "r.gpkg", "r.parquet", "r.csv"])
def test_regions_in_any_format_and_projection(read, tmp_path, name):
    path = tmp_path / name
    if name == "r.csv":
        SQUARES.to_csv(path)
    elif name == "r.parquet":
        SQUARES.to_crs(3857).to_parquet(path)
    else:
        SQUARES.to_crs(3857).to_file(path)
    city = read(path, pois=POIS)
    assert (city.ids, city.pois.tolist()) == (("7", "8", "9"), POI_COUNTS)
    assert np.linalg.norm(city.coordinates[1] - city.coordinates[0]) == pytest.approx(
        70_950, rel=1e-3
    )


def test_a_geojson_features_own_id_is_used(read, tmp_path):
    collection = SQUARES[["geometry"]].__geo_interface__
    for feature, id in zip(collection["features"], (9, 8, 7), strict=True):
        feature["id"] = id
    (path := tmp_path / "r.geojson").write_text(json.dumps(collection))
    city = read(path, trips="origin,destination\n7,8\n")
    assert (city.ids, trips_of(city)) == (("9", "8", "7"), {(2, 0, 1, 0): 1})


def test_a_point_on_a_border_counts_once(read):
    assert read(pois="type,x,y\nbar,2,50.5\n").pois.tolist() == [[1], [0], [0]]


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("2024-03-04 15:50:00", "2024-03-04 16:10:00"),
        ("2024-03-04T15:50:00.25-05:00", "2024-03-04T16:10:00Z"),
        ("3/4/2024 3:50:00 PM", "03/04/2024 16:10"),
        ("25.03.24 15:50", "25.03.24 4:10pm"),
        ('"Mar 4, 2024 3:50 PM"', "4-Mar-2024 16:10"),
        ("1709563800", "1709565000000"),  # an hour behind the squares' clocks
        ("202403041550", "20240304161000"),
        ("2024030415", "2024030416"),
        ("1550", "1610"),
        ("155000", "161000"),
        ("15.50", "16.10"),
        ("0.66", "0.674"),
        ("15h50", "4 PM"),
        ("2024年3月4日 15時50分", "2024. 3. 4. 오후 4:10"),
        ("25.03.2024 15.50", "25.03.2024 16.10 Uhr"),
        ('"Mon, 04 Mar 2024 15:50:00"', "2024/3/4 下午4:10"),
        ("15:50", "4:10 PM"),
        ("4/3/2024 3:50 p. m.", "4/3/2024 4:10 p. m."),
        ("12/03/2024 15:50", "13/03/2024 16:10"),  # only the end shows that the day comes first
        ("15", "16"),
    ],
)
def test_times_as_people_write_them(read, start, end):
    assert trips_of(read(trips=TRIPS.format(start, end))) == AT_15_AND_16


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (
            "PUlocationID,DOlocationID,pickup_datetime,dropOff_datetime,passenger_count",
            "7,8,{0},{1},3",
        ),
        ("pulocationid,dolocationid,tpep_pickup_datetime,tpep_dropoff_datetime", "7,8.0,{0},{1}"),
        ("from,to,start date,start time,end date,end time", "7,8,3/4/24,15:50,3/4/24,16:10"),
        ("o,d,date,departure_time,arrival_time", "7,8,2024-03-04,15:50,16:10"),
        (
            "Trip Start Timestamp,Trip End Timestamp,Pickup Census Tract,Dropoff Census Tract,"
            "Pickup Community Area,Dropoff Community Area,Trip Total",
            "{0},{1},1703,1704,7,8,12.5",
        ),
        (
            "starttime,stoptime,start station id,start station latitude,start station longitude,"
            "end station id,end station latitude,end station longitude",
            "{0},{1},9,50.5,1.5,9,50.5,2.5",
        ),
        ("started_at,ended_at,start_lat,start_lng,end_lat,end_lng", "{0},{1},50.5,1.5,50.5,2.5"),
    ],
)
def test_trip_columns_are_found_by_meaning(read, header, row):
    row = row.format("2024-03-04 15:50:00", "2024-03-04 16:10:00")
    assert trips_of(read(trips=f"{header}\n{row}\n")) == AT_15_AND_16


@given(
    st.sampled_from([str.lower, str.upper, str.title]),
    st.sampled_from(["", " ", "_", "-", "."]),
    st.permutations(["dropoff", "centroid", "longitude"]),
)
def test_a_name_means_the_same_however_it_is_typed(case, joint, words):
    assert meanings(joint.join(map(case, words))) == {"destination", "longitude"}


def test_a_frames_zoned_times_keep_their_local_hour(read):
    start, end = pd.to_datetime(["2024-03-04 15:50", "2024-03-04 16:10"]).tz_localize("Asia/Tokyo")
    frame = pd.DataFrame({"origin": [7], "destination": [8], "start": [start], "end": [end]})
    assert trips_of(read(trips=frame)) == AT_15_AND_16


def test_flags_name_columns(read):
    text = "a,b,c,d,e\n7,8,15:50,16:10,1\n"
    names = {"trip_origin": "A", "trip_destination": "b", "trip_start": "c", "trip_end": "d"}
    assert trips_of(read(trips=text, trip_count="e", **names)) == AT_15_AND_16


def test_counted_flows_with_no_times_and_no_regions(read):
    city = read(None, trips="origin,destination,trips\n10,007,4\n007,10.0,2.5\n10,007,1\n")
    assert city.ids == ("007", "10")
    assert trips_of(city) == {(1, 0, 0, 0): 5, (0, 0, 1, 0): 2.5}


def test_slots_of_a_week_start_on_monday(read):
    text = TRIPS.format("03/04/2024 23:50", "04/04/2024 00:10")
    with refused("--date_order"):
        read(trips=text, period="week")
    city = read(trips=text, period="week", slots=7, date_order="day_first")
    assert trips_of(city) == {(0, 2, 1, 3): 1}


def test_dropped_rows_are_counted_by_reason(read):
    start, end = "2024-03-04 15:50", "2024-03-04 16:10"
    rows = [f"7,8,{start},{end}"] * 3
    rows += [f"7,264,{start},{end}", f"7,,{start},{end}", f"7,8,soon,{end}", f"7,8,{end},{start}"]
    city = read(trips="\n".join([TRIPS.splitlines()[0], *rows]))
    assert trips_of(city) == {(0, 3, 1, 4): 3}
    assert city.notes[-1].endswith(
        "kept 3 of 7 rows; dropped 1 with a blank place, 1 with no readable time, "
        "1 that end before they start, 1 outside the regions."
    )


def test_the_regions_id_is_the_column_that_the_trips_use(read):
    regions = SQUARES.assign(zone_id=[1, 2, 3], OBJECTID=[7, 8, 9], taz=["9", "7", "8"])
    city = read(regions, trips="origin,destination\n7,8\n")
    assert (city.ids, trips_of(city)) == (("9", "7", "8"), {(1, 0, 2, 0): 1})
    with refused("choose with --region_id"):
        read(regions.assign(ward=[8, 9, 7]), trips="origin,destination\n7,8\n")


def test_polygons_that_share_an_id_are_one_region(read):
    city = read(SQUARES.assign(zone_id=[7, 8, 7]), pois=POIS)
    assert (city.ids, city.pois.tolist()) == (("7", "8"), [[2, 1], [0, 0]])
    assert "joined: 7" in city.notes[1]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"regions": "nowhere.geojson"}, "--regions: nowhere.geojson does not exist"),
        ({"pois": ["nowhere-*.csv"]}, "no file matches nowhere-"),
        ({"pois": ""}, "pois.csv is empty"),
        ({"pois": "category,lon,lat\n,,\n"}, "pois.csv is empty"),
        (
            {"pois": "name,lon,lat\na,1.5,50.5\n"},
            "--poi_category. Its columns: 'name', 'lon', 'lat'",
        ),
        ({"pois": "category,lon\na,1.5\n"}, "--poi_place"),
        ({"pois": POIS, "poi_category": "sort"}, "no column 'sort', which --poi_category names"),
        ({"pois": POIS, "regions": None}, "needs --regions"),
        ({"pois": POIS.replace("lon,lat", "lat,lon")}, "swapped"),
        ({"pois": POIS.replace("50.5", "40.5")}, "0 of 4 rows lie in the regions"),
        ({"pois": POIS.replace("50.5", "north")}, "most of its 4 rows cannot be used"),
        ({"pois": POIS.replace("bar", "").replace("gym", "")}, "'category' is blank"),
        ({"trips": "from,to,when\n7,8,2024-03-04 15:50\n"}, "which times are in 'when'"),
        ({"trips": "origin,fare\n7,3\n"}, "--trip_destination"),
        ({"trips": "origin,destination\n1,2\n"}, "no column holds the zone ids"),
        ({"trips": "origin,destination,count\n7,8,-1\n"}, "'count' has negative counts"),
        ({"trips": "origin,destination,count\n7,8,inf\n"}, "non-finite counts"),
        ({"trips": "origin,destination,count\n7,8,<5\n7,9,1\n"}, "holds '<5' .* --missing"),
        ({"trips": TRIPS.format("45355", "45355.67")}, "such as '45355' in 'start_time'"),
        ({"trips": TRIPS.format("soon", "later")}, "a time such as 'later' in 'end_time'"),
        ({"trips": "origin,destination\n7,8\n", "poi_count": "n"}, "nothing without --pois"),
        ({"trips": "origin,destination,count\n7,8,0\n"}, "every count in the regions is 0"),
        ({"trips": "origin;destination;count\n7;8;1.200\n7;9;30\n"}, "thousands or a fraction"),
        ({"trips": "origin,destination\n7,8\n", "slots": 6}, "has no time column"),
        ({"trips": TRIPS.format("15:00", "16:00"), "slots": 48}, "rounded to the hour"),
        ({"trips": TRIPS.format("15:01", "16:00"), "slots": 1000}, "the limit is 672"),
        ({"trips": TRIPS.format("15:01", "16:00"), "period": "year"}, "one of day, week"),
        ({"regions": SQUARES.set_geometry(SQUARES.boundary)}, "row 1 has no polygon"),
        ({"regions": SQUARES.to_crs(3857).set_crs(None, allow_override=True)}, "reference system"),
    ],
)
def test_mistakes_are_named(read, inputs, message):
    with refused(message):
        read(**inputs)


@pytest.fixture
def folder(tmp_path):
    np.save(tmp_path / "mob-adj.npy", [[0, 5, 0], [0, 0, 0], [2, 0, 0]])
    np.save(tmp_path / "poi_dist.npy", POI_COUNTS)
    (tmp_path / "crime_counts.npy").write_text("a label, which would fail to open")
    return tmp_path


def test_the_benchmark_layout(folder):
    city = gst.read_benchmark(folder, regions=SQUARES)
    assert (city.ids, city.pois.tolist()) == (("7", "8", "9"), POI_COUNTS)
    assert trips_of(city) == {(0, 0, 1, 0): 5, (2, 0, 0, 0): 2}
    with refused("not in the order of 'zone_id'"):
        gst.read_benchmark(folder, regions=SQUARES[::-1])
    with refused("regions table has 2"):
        gst.read_benchmark(folder, regions=SQUARES[:2])


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.ones((4, 2)), r"mob-adj.npy has 3, .*poi_dist.npy has 4"),
        (-np.ones((3, 2)), "poi_dist.npy has negative"),
        (np.array([[1, np.nan], [1, 1], [0, 0]]), "poi_dist.npy has non-finite"),
        (np.array([{}], object), "not a NumPy array of numbers"),
    ],
)
def test_bad_benchmark_arrays_are_named(folder, array, message):
    np.save(folder / "poi_dist.npy", array)
    with refused(message):
        gst.read_benchmark(folder)

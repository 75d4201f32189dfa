"""What goes wrong with the files that users bring, and the right result for each."""

import gzip
import zipfile

import geopandas as gpd
import h3
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from refusals import refused
from squares import AT_15_AND_16, POI_COUNTS, POIS, SQUARES, TRIPS, trips_of

import graphst_jax as gst
from graphst_jax.city.readers.places import boundaries, locator

START, END = "2024-03-04 15:50:00", "2024-03-04 16:10:00"
NEW_YORK = SQUARES.set_geometry(SQUARES.scale(0.01, 0.01, origin=(0, 0)).translate(-74, 40.25))


def table(header, *rows):
    return "\n".join([header, *rows]) + "\n"


def zipped(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_polygons_in_feet_with_points_in_degrees_or_feet(read, tmp_path):
    NEW_YORK.to_crs(2263).to_file(path := tmp_path / "zones.shp")
    middles = gpd.GeoSeries(shapely.centroid(NEW_YORK.geometry.values), crs=4326)[[0, 0, 2]]
    degrees, feet = (
        pd.DataFrame({"type": ["bar", "gym", "bar"], "x": points.x, "y": points.y})
        for points in (middles, middles.to_crs(2263))
    )
    for city in (read(path, pois=degrees), read(path, pois=feet)):
        assert city.pois.tolist() == POI_COUNTS
        assert np.linalg.norm(np.diff(city.coordinates[:2], axis=0)) == pytest.approx(844, abs=1)
    assert read(NEW_YORK, pois=feet, crs="EPSG:2263").pois.tolist() == POI_COUNTS
    with refused("--crs=EPSG:2263"):
        read(NEW_YORK, pois=feet)


def test_polygons_out_of_order_with_ids_as_text_are_joined_by_id(read):
    city = read(SQUARES.assign(zone_id=["9", "7", "8"]), trips="origin,destination\n7,9\n")
    assert (city.ids, trips_of(city)) == (("9", "7", "8"), {(1, 0, 0, 0): 1})


def test_ids_keep_their_spelling_and_unknown_zones_are_counted(read):
    odd = SQUARES.assign(zone_id=["007", "5379.10", "NA"])
    city = read(odd, trips=table("origin,destination", "7.0,5379.1", "NA,007", "264,7", ",7"))
    assert city.ids == ("007", "5379.10", "NA")
    assert trips_of(city) == {(0, 0, 1, 0): 1, (2, 0, 0, 0): 1}
    assert city.notes[-1].endswith("dropped 1 with a blank place, 1 outside the regions.")


def test_each_file_is_read_on_its_own_terms(read, tmp_path):
    start, end = pd.to_datetime([START]), pd.to_datetime([END])
    by_zone = {"PULocationID": [7], "DOLocationID": [8]}
    by_zone |= {"pickup_datetime": start.as_unit("ns"), "dropOff_datetime": end.as_unit("ns")}
    by_point = {"Start_Lon": [1.5], "Start_Lat": 50.5, "End_Lon": 2.5, "End_Lat": 50.5}
    by_point |= {"Trip_Pickup_DateTime": start.as_unit("us"), "Trip_Dropoff_DateTime": end}
    pd.DataFrame(by_zone).to_parquet(tmp_path / "1.parquet")
    pd.DataFrame(by_point).to_parquet(tmp_path / "2.parquet")
    assert trips_of(read(trips=tmp_path / "*.parquet")) == {(0, 3, 1, 4): 2}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("tripduration", "1200"),
        ("duration", "20"),
        ("Trip Seconds", '"1,200"'),
        ("trip_time", "1200"),
        ("Duration (ms)", "1200000"),
        ("travel_time_min", "20.0"),
        ("ride_length", "0:20:00"),
    ],
)
def test_a_duration_in_place_of_an_end(read, name, value):
    short = "30" if name == "Trip Seconds" else value
    city = read(
        trips=table(f"from,to,start_time,{name}", f"7,8,{START},{value}", f"7,1,{END},{short}")
    )
    assert trips_of(city) == AT_15_AND_16


def test_a_duration_in_no_clear_unit_names_the_flag(read):
    text = table("from,to,start_time,duration", f"7,8,{START},120")
    with refused("--duration_unit"):
        read(trips=text)
    assert trips_of(read(trips=text, duration_unit="minutes")) == AT_15_AND_16


def test_one_date_for_a_trip_that_passes_midnight(read):
    text = table("from,to,date,start_time,end_time", "7,8,2024-03-04,23:50,00:10")
    assert trips_of(read(trips=text, period="week", slots=7)) == {(0, 0, 1, 1): 1}


def test_clocks_of_12_and_24_hours_in_one_column(read):
    rows = [
        "7,8,03/25/2017 3:50:43 PM,03/25/2017 4:09:47 PM",
        "7,8,04/01/2017 15:53,04/01/2017 16:19",
    ]
    assert trips_of(read(trips=table(TRIPS.splitlines()[0], *rows))) == {(0, 3, 1, 4): 2}


def test_stray_dates_are_dropped_but_a_second_month_is_not(read):
    def rows(*days):
        return [f"7,8,{day} 15:50,{day} 16:10" for day in days]

    month = rows(*(f"2021-01-{day:02d}" for day in range(1, 32))) * 10
    strays = [*rows("2009-01-01", "3019-01-05"), "7,8,2021-01-05 15:50,3019-01-05 16:10"]
    city = read(trips=table(TRIPS.splitlines()[0], *strays, *month, *rows("2020-12-31")))
    assert trips_of(city) == {(0, 3, 1, 4): 311}
    assert "from 2020-12-31 15:50:00 to 2021-01-31 15:50:00" in city.notes[-1]
    assert city.notes[-1].endswith("dropped 3 dated far from the rest.")
    both = table(TRIPS.splitlines()[0], *month, *rows(*["2019-01-07"] * 7))
    assert trips_of(read(trips=both)) == {(0, 3, 1, 4): 317}
    scattered = rows(*(f"{year}-01-01" for year in range(2000, 2020)))
    city = read(trips=table(TRIPS.splitlines()[0], *month, *scattered))
    assert city.notes[-1].endswith("kept 327 of 330 rows; dropped 3 dated far from the rest.")


@pytest.mark.parametrize("offsets", [("", ""), ("-04:00", "-05:00")])
def test_a_trip_through_the_repeated_hour_is_kept(read, offsets):
    text = TRIPS.format("2024-11-03 01:50:00{}", "2024-11-03 01:10:00{}").format(*offsets)
    assert trips_of(read(NEW_YORK, trips=text, slots=24)) == {(0, 1, 1, 1): 1}


@pytest.mark.parametrize("form", ["zoned", "utc", "text", "unix", "local as unix", "offset"])
def test_the_rush_hour_stays_on_the_local_clock(read, tmp_path, form):
    hours = np.repeat([3, 8, 17, 22, 23], [1, 40, 40, 20, 20])
    days = np.arange(len(hours)) % 20  # clocks go forward on the 10th
    clock = pd.Timestamp("2024-03-01 00:20") + pd.to_timedelta(24 * days + hours, "h")
    zoned = clock.tz_localize("America/New_York")
    start = {
        "zoned": zoned,
        "utc": zoned.tz_convert("UTC"),
        "text": zoned.tz_convert("UTC").strftime("%Y-%m-%dT%H:%M:%SZ"),
        "unix": zoned.as_unit("s").astype(int),
        "local as unix": clock.as_unit("ms").astype(int),
        "offset": zoned.astype(str),
    }[form]
    frame = pd.DataFrame({"origin": 7, "destination": 8, "start_time": start})
    frame.to_parquet(path := tmp_path / "trips.parquet")
    expected = np.bincount(hours).tolist()
    for source in (frame, path):
        city = read(NEW_YORK, trips=source, slots=24, timezone="UTC" if "local" in form else None)
        assert city.flows.sum(axis=1)[:24].tolist() == expected
    told = read(None, trips=path, slots=24, timezone="UTC" if "local" in form else "US/Eastern")
    assert told.flows.sum(axis=1)[:24].tolist() == expected


def test_hexagons_hold_the_points_and_do_not_stretch_to_strays(read):
    points = np.random.default_rng(0).normal([-87.7, 41.9], 0.02, (400, 2))
    strays = [[0, 0], [-201, 41.9], [-93.2, 44.9]]
    frame = pd.DataFrame([*points, *strays], columns=["lon", "lat"]).assign(type="bar")
    city = read(None, pois=frame, h3=8)
    expected = pd.Series([h3.latlng_to_cell(lat, lon, 8) for lon, lat in points]).value_counts()
    assert dict(zip(city.ids, city.pois[:, 0], strict=True)) == expected.to_dict()
    assert city.notes[-1].endswith("dropped 3 outside the regions.")
    np.testing.assert_array_equal(gst.count_points(frame, city.ids)[0]["points"], city.pois[:, 0])

    with refused("swapped"):
        read(None, pois=frame.rename(columns={"lon": "lat", "lat": "lon"}), h3=8)
    with refused("the limit is 100,000 regions"):
        read(None, pois=frame, h3=14)


def test_too_many_polygons_are_refused(read, tmp_path, monkeypatch):
    monkeypatch.setattr(boundaries, "MAX_REGIONS", 2)
    SQUARES.to_file(path := tmp_path / "grid.gpkg")
    with refused("too many polygons: the limit is 2"):
        read(path)


def test_categories_as_numbers(read):
    text = table("FACILITY_T,lon,lat", "1,1.5,50.5", "2.0,1.5,50.5", "1.0,3.5,50.5")
    assert read(pois=text).pois.tolist() == POI_COUNTS


def test_zips_with_litter_months_and_shapefiles(read, tmp_path):
    trips = TRIPS.format(START, END)
    month = zipped(tmp_path / "month.zip", {"february.csv.gz": gzip.compress(trips.encode())})
    members = {"__MACOSX/._january.csv": b"\0\5", "README.txt": "Trips", "year/january.csv": trips}
    year = zipped(tmp_path / "year.zip", members | {"february.zip": month.read_bytes()})
    SQUARES.to_file(tmp_path / "zones.shp")
    parts = {f"zones/{file.name}": file.read_bytes() for file in tmp_path.glob("zones.*")}
    city = read(zipped(tmp_path / "boundaries.zip", parts), trips=year)
    assert trips_of(city) == {(0, 3, 1, 4): 2}
    month.write_bytes(month.read_bytes()[:40])
    with refused(r"Cannot unzip .*month.zip"):
        read(trips=month)


def test_a_table_with_no_header_keeps_its_first_row(read):
    rows = [",bar,50.512,1.512", "x,gym,50.512,1.512", "x,bar,50.512,3.512"]
    text = "".join(f"10/12/2017 07:14:00 PM,{row}\n" for row in rows)
    with refused(r"no header, and begins with .* 2: 'bar'.*--header"):
        read(pois=text)
    assert read(pois=text, header="time,note,category,lat,lon").pois.tolist() == POI_COUNTS
    assert read(pois=text, poi_place="4,3", poi_category="2").pois.tolist() == POI_COUNTS
    with refused("2 names for 5 columns"):
        read(pois=text, header="lat,lon")


def test_prices_are_parsed_and_nominal_ones_count_but_enter_no_median(tmp_path):
    prices = {
        "$2,385,000": 1.5,
        "$385,000": 1.5,
        "$0": 1.5,
        "$10": 1.5,
        " $ -  ": 2.5,
        "$900,000": 3.5,
    }
    rows = [f'"{price}",{lon},50.5' for price, lon in prices.items()]
    (path := tmp_path / "sales.csv").write_text(table("SALE PRICE,lon,lat", *rows))
    labels, (*_, note, _) = gst.count_points(path, ["9", "8", "7"], regions=SQUARES)
    np.testing.assert_array_equal(labels["median SALE PRICE"], [900_000, np.nan, 1_385_000])
    assert labels["points"].tolist() == [1, 1, 4]
    assert note.endswith("leaves out 1 with no readable value, 2 at a nominal price.")

    path.write_text(table("zone,price", '7,"$385,000"', '8,"$120,500"', '9,"$99,000"'))
    attributes = gst.read_city(regions=SQUARES, attributes=path).attributes
    assert attributes.ravel().tolist() == [385_000, 120_500, 99_000]


def test_a_for_hire_file_is_mostly_blank(read):
    header = (
        "dispatching_base_num,pickup_datetime,dropOff_datetime,PUlocationID,DOlocationID,SR_Flag"
    )
    city = read(trips=table(header, *[f"B1,{START},{END},,8,"] * 9, f"B1,{START},{END},7,8,"))
    assert trips_of(city) == AT_15_AND_16


_CHICAGO = {
    "Trip ID": "f00",
    "Trip Start Timestamp": "03/04/2024 03:45:00 PM",
    "Trip End Timestamp": "03/04/2024 04:15:00 PM",
    "Trip Seconds": 1800,
    "Trip Miles": 3.2,
    "Pickup Census Tract": None,
    "Dropoff Census Tract": None,
    "Pickup Community Area": 7,
    "Dropoff Community Area": 8,
    "Trip Total": 12.5,
    "Trips Pooled": 2,
    "Pickup Centroid Latitude": 50.5,
    "Pickup Centroid Longitude": 1.5,
    "Pickup Centroid Location": "POINT (1.5 50.5)",
    "Dropoff Centroid Latitude": 50.5,
    "Dropoff Centroid Longitude": 2.5,
    "Dropoff Centroid  Location": "POINT (2.5 50.5)",
}
_HIGH_VOLUME = {
    "originating_base_num": "B02682",
    "request_datetime": "2024-03-04 11:40:00",
    "on_scene_datetime": "2024-03-04 11:45:00",
    "pickup_datetime": START,
    "dropoff_datetime": END,
    "PULocationID": 7,
    "DOLocationID": 8,
    "trip_time": 1200,
    "trip_miles": 2,
}
_CITI_BIKE = {"tripduration": 1200, "starttime": START, "stoptime": END, "birth year": 1980} | {
    f"{end} station {field}": value
    for end, lon in (("start", 1.5), ("end", 2.5))
    for field, value in (("id", 9), ("name", "W 52 St"), ("latitude", 50.5), ("longitude", lon))
}


@settings(max_examples=25)
@given(
    layout=st.sampled_from([_CHICAGO, _HIGH_VOLUME, _CITI_BIKE]),
    dropped=st.sampled_from(
        [
            "^$",
            "Timestamp$(?<=End Timestamp)|dropoff_date|stoptime",
            "Centroid L[ao][tn]",
            "Centroid",
        ]
    ),
    spell=st.sampled_from([str, str.upper, lambda name: "_".join(name.lower().split())]),
    random=st.randoms(use_true_random=False),
)
def test_edited_copies_of_the_portals_exports_need_no_flags(layout, dropped, spell, random):
    frame = pd.DataFrame([layout | {"my note": "x", "weekday": "Monday"}])
    frame = frame.drop(columns=frame.filter(regex=dropped).columns)
    frame = frame[random.sample(list(frame), frame.shape[1])].rename(columns=spell)
    assert trips_of(gst.read_city(regions=SQUARES, trips=frame)) == AT_15_AND_16


def test_station_numbers_are_not_taken_for_zones(read):
    with refused("holds stations"):
        read(trips=table("start_station_id,end_station_id", "7,8", "72,79", "310,7"))


def test_the_grid_finds_the_same_polygons_as_a_plain_search(monkeypatch):
    monkeypatch.setattr(locator, "_WORTH_A_GRID", 1)
    monkeypatch.setattr(locator, "_SIDE", 24)
    rng = np.random.default_rng(0)
    cells = shapely.voronoi_polygons(shapely.multipoints(rng.normal(size=(80, 2)) ** 3))
    polygons = shapely.intersection(shapely.get_parts(cells), shapely.Point(0, 0).buffer(3))
    polygons = np.append(polygons[shapely.area(polygons) > 0][5:], shapely.box(-2, -2, 1, 1))
    locate = locator.Locator(polygons)
    for points in (rng.normal(size=(3000, 2)), shapely.get_coordinates(polygons), [[9e99, -201]]):
        x, y = np.transpose(points)
        holds = shapely.intersects_xy(polygons[:, None], x, y)
        np.testing.assert_array_equal(locate(x, y), np.where(holds.any(0), holds.argmax(0), -1))


def test_inspection_agrees_with_the_graph_that_training_builds(read, run, town):
    found = gst.inspect(town, run.model.config)
    assert (found.nodes, found.blocks) == (len(run.data.cutter.in_degree), run.data.blocks)
    assert found.edges == pytest.approx(len(run.data.cutter.graph.edges), rel=0.15)
    said = str(gst.inspect(read(pois=POIS, trips=TRIPS.format(START, END))))
    for fact in (
        "category 'category'",
        "1 outside",
        f"from {START}",
        "no POIs: '8'",
        "no trips: '9'",
    ):
        assert fact in said

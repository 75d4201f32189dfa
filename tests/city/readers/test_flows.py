"""Tables of flows, stations and blocks, on a grid of 16 zones."""

import zipfile

import geopandas as gpd
import h3
import numpy as np
import pandas as pd
import pytest
import shapely
from refusals import refused

import graphst_jax as gst

IDS = [f"0612300{zone:02}00" for zone in range(16)]
X, Y = 24 + np.arange(16) % 4 / 100, 60 + np.arange(16) // 4 / 100
GRID = gpd.GeoDataFrame({"GEOID": IDS}, geometry=shapely.box(X, Y, X + 0.01, Y + 0.01), crs=4326)
FLOWS = 1 + np.random.default_rng(0).geometric(0.03, (16, 16))
ORIGIN, DESTINATION = np.divmod(np.arange(256), 16)
PAIRS = pd.DataFrame({"origin": np.take(IDS, ORIGIN), "destination": np.take(IDS, DESTINATION)})
MATRIX = pd.DataFrame(FLOWS, IDS, IDS)


def flows_of(trips, regions=GRID, **options):
    city = gst.read_city(regions=regions, trips=trips, slots=1, **options)
    assert list(city.ids) == IDS
    return city.flows.toarray()


def test_pairs_that_never_repeat_hold_counts():
    table = PAIRS.assign(Pendler=FLOWS.ravel(), distance_km=ORIGIN / 2, Stand=2023).reset_index()
    np.testing.assert_array_equal(flows_of(table), FLOWS)
    with refused("any of 'Pendler', 'Frauen'; choose with --trip_count"):
        flows_of(table.assign(Frauen=FLOWS.ravel() // 2))
    assert flows_of(table, trip_count="none").sum() == 256


@pytest.mark.parametrize(
    "names",
    [
        ("Herkunft", "Ziel", "no_of_people"),
        ("van", "naar", "All categories: Method of travel to work"),
        ("ORIGIN_PT_CODE", "DESTINATION_PT_CODE", "TOTAL_TRIPS"),
        ("출발지", "도착지", "통행량"),
    ],
)
def test_flows_under_other_names(names):
    table = PAIRS.assign(count=FLOWS.ravel()).set_axis(names, axis=1)
    np.testing.assert_array_equal(flows_of(table), FLOWS)


def test_counts_are_found_under_a_breakdown_in_any_language():
    parts = [
        PAIRS.assign(tunti=hour, tapa=mode, matkat=FLOWS.ravel() * (1 + hour % 3)).sample(
            frac=0.7, random_state=hour
        )
        for hour in range(6)
        for mode in ("auto", "bussi")
    ]
    table = pd.concat(parts)
    assert flows_of(table).sum() == table.matkat.sum()


def test_single_trips_count_one_each_and_that_is_said():
    rng = np.random.default_rng(0)
    table = PAIRS.sample(900, replace=True, random_state=0).assign(
        party=rng.integers(1, 5, 900), maksu=rng.random(900)
    )
    city = gst.read_city(regions=GRID, trips=table)
    assert city.flows.sum() == 900
    assert "each row counts 1; unused numeric columns 'party', 'maksu'" in city.notes[-1]


@pytest.mark.parametrize("corner", [True, False])
def test_a_zone_that_is_the_sum_of_the_others_is_left_out(corner):
    wide = MATRIX.assign(Kaikki=FLOWS.sum(axis=1))
    wide.loc["Kaikki"] = wide.sum()
    table = wide.stack().rename_axis(["origin", "destination"]).rename("trips").reset_index()
    city = gst.read_city(trips=table if corner else table[:-1])
    np.testing.assert_array_equal(city.flows.toarray(), FLOWS)
    assert "left out 'Kaikki' in 'origin'" in city.notes[1]


@pytest.mark.parametrize("modes", [("rail", "road", "any"), (1, 2, 0)])
def test_a_mode_that_is_the_sum_of_the_others_is_left_out(modes):
    shares = zip(modes, [FLOWS // 3, FLOWS - FLOWS // 3, FLOWS], strict=True)
    table = pd.concat(PAIRS.assign(mode=mode, trips=n.ravel()) for mode, n in shares)
    np.testing.assert_array_equal(flows_of(table), FLOWS)


def test_a_grand_total_is_left_out_and_a_hub_that_takes_half_is_kept():
    table = PAIRS.assign(trips=FLOWS.ravel())
    table.loc[256] = ["Kaikki", "Kaikki", FLOWS.sum()]
    np.testing.assert_array_equal(flows_of(table, None), FLOWS)
    star = np.minimum(FLOWS, FLOWS.T) * ((ORIGIN == 0) != (DESTINATION == 0)).reshape(16, 16)
    table = PAIRS.assign(trips=star.ravel()).query("trips > 0")
    np.testing.assert_array_equal(flows_of(table, None), star)


def test_a_matrix_as_other_tools_write_it(tmp_path):
    numbered = pd.DataFrame(FLOWS, range(101, 117), range(101, 117))
    numbered.to_csv(tmp_path / "corner.csv", index_label="0")
    numbered.add_prefix("X").to_csv(tmp_path / "r.csv")
    MATRIX.add_prefix("to_").to_csv(tmp_path / "to.csv", index_label="from")
    MATRIX.to_parquet(tmp_path / "pandas.parquet")
    for source in (numbered, numbered.add_prefix("X").add_prefix("X", axis=0), *tmp_path.iterdir()):
        np.testing.assert_array_equal(gst.read_city(trips=source).flows.toarray(), FLOWS)


def test_a_matrix_with_no_labels_is_refused(tmp_path):
    """Its first column of counts looks like the numbers of its columns."""
    counts = np.column_stack([np.arange(16)[::-1], FLOWS[:, 1:]])
    np.savetxt(path := tmp_path / "od.csv", counts, "%d", ",")
    with refused("It has no header"):
        gst.read_city(trips=path)


@pytest.mark.parametrize("regions", [GRID, None])
def test_a_wide_matrix_with_margins(tmp_path, regions):
    wide = MATRIX.iloc[::-1].assign(Out=MATRIX.sum(axis=1))
    wide.loc["In"] = wide.sum()
    wide.to_csv(tmp_path / "od.csv", sep=";")
    wide.rename_axis("to/from").T.rename_axis("to/from").to_excel(tmp_path / "od.xlsx", startrow=2)
    for source in (wide, tmp_path / "od.csv", tmp_path / "od.xlsx"):
        np.testing.assert_array_equal(flows_of(source, regions), FLOWS)
    np.testing.assert_array_equal(flows_of(wide, regions, trip_origin="columns"), FLOWS.T)


@pytest.mark.parametrize("kind", [str, int])
def test_blocks_find_their_tracts_and_run_from_home_to_work(kind):
    blocks = (PAIRS + np.random.default_rng(0).integers(1000, 1009, (256, 2)).astype(str)).astype(
        kind
    )
    table = pd.DataFrame({"w_geocode": blocks.destination, "h_geocode": blocks.origin})
    np.testing.assert_array_equal(flows_of(table.assign(S000=FLOWS.ravel(), SA01=ORIGIN)), FLOWS)


STATIONS = pd.DataFrame(
    {"FID": range(1, 17), "ID": [f"{16 - n:03}" for n in range(16)], "x": X + 0.005, "y": Y + 0.005}
)
RIDES = pd.DataFrame(
    {"Departure station id": 16 - ORIGIN, "Return station id": 16 - DESTINATION, "n": FLOWS.ravel()}
)


def test_stations_are_placed_by_their_table_and_never_taken_for_regions():
    np.testing.assert_array_equal(flows_of(RIDES, stations=STATIONS), FLOWS)
    numbered = GRID.assign(GEOID=range(1, 17))
    for flags in ({}, {"trip_origin": RIDES.columns[0], "trip_destination": RIDES.columns[1]}):
        with refused("holds stations.*--stations"):
            gst.read_city(regions=numbered, trips=RIDES, **flags)
    assert (
        gst.read_city(regions=numbered.rename(columns={"GEOID": "station_id"}), trips=RIDES).regions
        == 16
    )

    city = gst.read_city(trips=RIDES, stations=STATIONS)
    assert city.ids == tuple(STATIONS.ID) and city.coordinates.shape == (16, 2)
    partial = gst.read_city(regions=GRID, trips=RIDES, stations=STATIONS[1:])
    assert "dropped 31 at a station with no position" in partial.notes[-1]


def test_a_station_with_no_id_or_no_name_spoils_no_other():
    named = STATIONS.assign(name=["", *(f"Pier {n}" for n in range(1, 16))])
    planned = pd.DataFrame({"ID": [""], "x": 24.0, "y": 60.0, "name": "Planned"})
    city = gst.read_city(trips=RIDES, stations=pd.concat([named, planned], ignore_index=True))
    assert (city.ids, city.names) == (tuple(named.ID), tuple(named.name))
    np.testing.assert_array_equal(city.flows.toarray(), FLOWS)


@pytest.mark.parametrize(
    "ends",
    [
        ("Ausleihstation", "Rückgabestation"),
        ("lähtöasema", "palautusasema"),
        ("대여소1", "대여소번호"),
    ],
)
def test_stations_are_known_within_compound_words(ends):
    flags = {"trip_origin": ends[0], "trip_destination": ends[1]}
    with refused("holds stations.*--stations"):
        flows_of(RIDES.set_axis([*ends, "n"], axis=1), GRID.assign(GEOID=range(1, 17)), **flags)


def test_an_archive_with_a_month_twice_and_its_stations(tmp_path):
    times = pd.Timestamp("2024-06-01") + pd.to_timedelta(np.arange(256) * 4001, "s")
    month = RIDES.assign(start_time=times)
    with zipfile.ZipFile(path := tmp_path / "year.zip", "w") as archive:
        archive.writestr("june.csv", month.to_csv(index=False))
        archive.writestr("6/june_1.csv", month[:99].to_csv(date_format="%m/%d/%Y %H:%M:%S"))
        archive.writestr("6/june_2.csv", month[99:].to_csv())
        archive.writestr(
            "july.csv", month.assign(start_time=times + pd.Timedelta(days=30)).to_csv()
        )
        archive.writestr("stations.csv", STATIONS.to_csv())
    np.testing.assert_array_equal(flows_of(path, date_order="month_first"), 2 * FLOWS)


def test_a_hidden_tract_is_not_the_one_at_its_areas_centre():
    def end(name, zone):
        hidden = np.arange(256) % 5 == 0
        return {
            f"{name} Census Tract": np.where(hidden, None, np.take(IDS, zone)),
            f"{name} Centroid Longitude": np.where(hidden, 24.021, X[zone] + 0.005),
            f"{name} Centroid Latitude": np.where(
                hidden, np.where(zone < 8, 60.011, 60.031), Y[zone] + 0.005
            ),
        }

    table = pd.DataFrame(end("Pickup", ORIGIN) | end("Dropoff", DESTINATION))
    city = gst.read_city(regions=GRID, trips=table)
    assert city.notes[-1].endswith("dropped 52 placed only within a larger area.")
    areas = GRID.dissolve(np.arange(16) // 8)
    assert gst.read_city(regions=areas, trips=table).flows.sum() == 256


def test_new_yorks_split_zones_are_kept_and_its_unknown_ones_are_no_places():
    zones = GRID.assign(OBJECTID=range(50, 66), LocationID=[*range(50, 57), 56, *range(58, 66)])
    trips = pd.DataFrame({"PULocationID": [*range(50, 66)] * 9 + [264], "DOLocationID": 50})
    trips = trips[(trips.PULocationID != 57) | (trips.index < 16)]
    city = gst.read_city(regions=zones.drop(columns="GEOID"), trips=trips)
    assert (city.regions, city.flows[city.ids.index("56"), 0]) == (15, 10)
    assert "264" not in gst.read_city(trips=trips).ids


def test_a_timetables_clock_runs_past_midnight():
    trip = {
        "date": "2022-10-04",
        "origin": "a",
        "destination": "b",
        "departure_time": "25:10:00",
        "arrival_time": "25:40:00",
    }
    city = gst.read_city(trips=pd.DataFrame([trip]), period="week", slots=168)
    assert city.flows[2 * 24 + 1, 168 + 2 * 24 + 1] == 1


def test_a_date_in_parts_and_dates_in_both_orders():
    trip = {"origin": "a", "destination": "b", "Jahr": 2022, "Monat": 10, "Tag": 4, "Stunde": 7}
    assert gst.read_city(trips=pd.DataFrame([trip]), period="week", slots=168).flows[31, 199] == 1
    mixed = pd.DataFrame(
        {"from": "a", "to": "b", "date": ["13/01/2024", "01/14/2024", "02/01/2024"]}
    )
    with refused("'02/01/2024' in 'date' can be read month first or day first"):
        gst.read_city(trips=mixed, period="week")


def test_the_tags_of_openstreetmap_are_all_categories():
    tags = pd.DataFrame(
        [
            {"amenity": "cafe", "building": "yes"},
            {"shop": "bakery"},
            {"shop": "yes"},
            {"leisure": "park"},
        ]
    )
    city = gst.read_city(regions=GRID, pois=tags.assign(type="node", lon=24.005, lat=60.005))
    assert city.categories == ("bakery", "cafe", "park", "shop")


def test_hexagons_on_the_antimeridian():
    points = np.random.default_rng(0).normal([180, -16.8], 0.02, (300, 2))
    points[:, 0] = (points[:, 0] + 180) % 360 - 180
    city = gst.read_city(pois=pd.DataFrame(points, columns=["lon", "lat"]).assign(type="a"), h3=7)
    expected = pd.Series([h3.latlng_to_cell(lat, lon, 7) for lon, lat in points]).value_counts()
    assert dict(zip(city.ids, city.pois[:, 0], strict=True)) == expected.to_dict()
    assert np.abs(city.coordinates).max() < 15_000
    np.testing.assert_allclose(
        shapely.area(city.polygons), h3.cell_area(city.ids[0], "m^2"), rtol=0.02
    )


def test_blank_classes_gaps_and_codes_in_attributes():
    income = [-666_666_666, -999, *range(50_000, 63_000, 1000)]
    table = pd.DataFrame(
        {
            "GEO_ID": [f"1400000US{id}" for id in IDS[:15]],
            "park": ["yes"] * 2 + [None] * 13,
            "income": income,
        }
    )
    city = gst.read_city(regions=GRID, attributes=table)
    assert city.attribute_names == ("park=(blank)", "park=yes", "income")
    np.testing.assert_array_equal(
        city.attributes[[0, 1, 2, 15]],
        [[0, 1, np.nan], [0, 1, np.nan], [1, 0, 50_000], [np.nan] * 3],
    )
    assert "-666666666, -999 in 'income' is a code for a gap" in city.notes[1]
    assert gst.read_city(regions=GRID, attributes=table, missing="none").attributes[1, 2] == -999
    assert np.isnan(
        gst.read_city(regions=GRID, attributes=table, missing=[50_000]).attributes[2, 2]
    )


def test_a_lone_negative_is_kept_and_named():
    table = pd.DataFrame({"GEOID": IDS, "age": [-1, -1, *range(30, 44)]})
    city = gst.read_city(regions=GRID, attributes=table)
    assert city.attributes[0, 0] == -1
    assert "If it stands for a gap, set --missing=-1." in city.notes[1]

"""Containers, encodings and ragged text."""

import datetime
import sqlite3
import zipfile

import duckdb
import geopandas as gpd
import numpy as np
import openpyxl
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet
from refusals import refused
from squares import AT_15_AND_16, POI_COUNTS, POIS, SQUARES, trips_of

import graphst_jax as gst
from graphst_jax.city.results.geoparquet import write_geoparquet
from graphst_jax.names import for_spreadsheet, from_spreadsheet
from graphst_jax.runs.csv_files import write_csv


def test_a_layer_is_never_chosen_in_silence(read, tmp_path):
    path = tmp_path / "city.gpkg"
    points = gpd.GeoDataFrame(
        {"type": ["bar", "gym"]}, geometry=shapely.points([[1.5, 50.5]] * 2), crs=4326
    )
    points.to_file(path, layer="shops")
    SQUARES.to_file(path, layer="wards")
    assert read(path).ids == ("7", "8", "9")  # the only polygons
    SQUARES[:2].to_file(path, layer="boroughs")
    with refused("'wards', 'boroughs'. Choose with --layer"):
        read(path)
    city = read(path, pois=path, layer="regions:Wards,pois:shops")
    assert city.pois.tolist() == [[1, 1], [0, 0], [0, 0]]


def test_sheets_with_typed_times(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Trips")
    sheet.append(["origin", "destination", "start_time", "end_time"])
    sheet.append([7, 8.0, datetime.datetime(2024, 3, 4, 15, 50), datetime.time(16, 10)])
    book.save(path := tmp_path / "trips.xlsx")
    with refused("'Sheet', 'Trips'. Choose with --layer"):
        read(trips=path)
    assert trips_of(read(trips=path, layer="trips")) == AT_15_AND_16
    path.write_text("no workbook")
    with refused("not a readable workbook"):
        read(trips=path)


def test_a_shapefile_in_a_local_encoding_goes_with_tables_in_either(read, tmp_path):
    names = ["東区", "西区", "港区"]
    SQUARES.assign(zone_id=names).to_file(path := tmp_path / "zones.shp", encoding="cp932")
    path.with_suffix(".cpg").unlink()
    for encoding in ("utf-8", "cp932"):
        (trips := tmp_path / "trips.csv").write_text("origin,destination\n東区,港区\n", encoding)
        city = read(path, trips=trips, encoding="cp932")
        assert (list(city.ids), trips_of(city)) == (names, {(0, 0, 2, 0): 1})


def test_geometry_formats(read, tmp_path):
    feet = SQUARES.to_crs(2263)
    feet.to_parquet(tmp_path / "arrow.parquet", geometry_encoding="geoarrow")
    feet.assign(centre=feet.centroid)[["zone_id", "centre", "geometry"]].to_parquet(
        tmp_path / "two.parquet"
    )
    SQUARES.to_file(tmp_path / "keyed.gpkg", FID="zone_id")
    detailed = SQUARES.set_geometry(shapely.segmentize(SQUARES.geometry.values, 2e-5))
    detailed.to_csv(tmp_path / "long.csv", sep=";", index=False)
    assert (tmp_path / "long.csv").stat().st_size > 3 * 2_000_000
    for name in ("arrow.parquet", "two.parquet", "keyed.gpkg", "long.csv"):
        city = read(tmp_path / name, pois=POIS)
        assert (city.ids, city.pois.tolist()) == (("7", "8", "9"), POI_COUNTS), name


def test_parquets_own_geometry_type_has_a_reference_system(read, tmp_path):
    frame = SQUARES.to_crs(3857).to_wkt()  # noqa: F841
    system = SQUARES.to_crs(3857).crs.to_json().replace("'", "''")
    shapes = f"SELECT zone_id, st_setcrs(geometry::GEOMETRY, '{system}') AS geometry FROM frame"
    duckdb.sql(f"COPY ({shapes}) TO '{tmp_path}/r.parquet' (GEOPARQUET_VERSION 'NONE')")
    assert read(tmp_path / "r.parquet", pois=POIS).pois.tolist() == POI_COUNTS


def test_an_undefined_reference_system_must_be_named(read, tmp_path):
    SQUARES.to_file(path := tmp_path / "zones.gpkg")
    with sqlite3.connect(path) as file:
        for table in ("gpkg_contents", "gpkg_geometry_columns"):
            file.execute(f"UPDATE {table} SET srs_id = -1")
    file.close()
    with refused("undefined.*--crs"):
        read(path)
    assert read(path, pois=POIS, crs="EPSG:4326").pois.tolist() == POI_COUNTS


def test_polygons_with_heights_are_written_as_iso_wkb(tmp_path):
    flat = gst.synthetic_city(16).to_city()
    write_geoparquet(tmp_path / "e.parquet", {"id": flat.ids}, shapely.force_3d(flat.polygons))
    first = parquet.read_table(tmp_path / "e.parquet")["geometry"][0].as_py()
    assert int.from_bytes(first[1:5], "little") == 1003


def test_a_zip_of_several_shapefiles_needs_a_choice(read, tmp_path):
    SQUARES.to_file(tmp_path / "wards.shp")
    SQUARES[:2].to_file(tmp_path / "boroughs.shp")
    with zipfile.ZipFile(path := tmp_path / "all.zip", "w") as archive:
        for file in tmp_path.glob("*s.*"):
            archive.write(file, file.name)
    with refused("--layer"):
        read(path)
    assert read(path, layer="boroughs").ids == ("7", "8")


def test_shifted_cells_and_repeated_headers_are_not_read_as_data(read):
    header, *rows = POIS.splitlines(keepends=True)
    city = read(pois=POIS + "".join(rows) * 49 + header + "Joe's, Inc,bar,1.5,50.5\n")
    assert city.pois.tolist() == (50 * np.array(POI_COUNTS)).tolist()
    assert "1 row with more cells" in city.notes[1] and "1 repeat of the header" in city.notes[2]
    with refused("more cells than the header"):
        read(trips="origin,destination,count\n7,8,1,234\n7,9,5\n8,9,6\n")
    with refused("fewer names than its rows have cells"):
        read(trips="origin,destination,count\n7,8,1,5\n7,9,2,5\n")


@given(st.text("'=+-@1a. "))
def test_spreadsheet_escapes_can_be_undone(text):
    assert from_spreadsheet(for_spreadsheet(text)) == text


def test_what_we_write_we_read_back(tmp_path):
    names = ('12" main', "=1+1", "'=2", "a,b", "-x", "it's")
    write_csv(tmp_path / "s.csv", names, np.random.default_rng(0).normal(size=(9, 6)))
    assert gst.read_series(tmp_path / "s.csv").ids == names
    write_csv(tmp_path / "t.csv", ["origin", "destination"], zip(names, names[::-1], strict=True))
    assert set(gst.read_city(trips=tmp_path / "t.csv").ids) == set(names)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.137", "2", "1.411"], [1.137, 2, 1.411]),
        (['"51,234"', '"52,468"', '"9,000"'], [51234, 52468, 9000]),
        (['"51,234"', '"0,5"', "7"], [51.234, 0.5, 7]),
        (["1.234", "1.234.567", "7"], [1234, 1234567, 7]),
        (['"12,34,567"', "１２", "12.5%"], [1234567, 12, 12.5]),
        (["1'234.5", '"1 234,5 €"', "\u22123"], [1234.5, 1234.5, -3]),
    ],
)
def test_numbers_in_a_comma_separated_file(read, tmp_path, cells, expected):
    rows = "".join(f"{zone},{cell}\n" for zone, cell in zip((7, 8, 9), cells, strict=True))
    (path := tmp_path / "a.csv").write_text("zone,size\n" + rows)
    assert read(attributes=path).attributes.ravel().tolist() == expected


def test_an_error_names_arguments_in_python_and_flags_in_the_command():
    with pytest.raises(gst.InputError) as caught:
        gst.read_city(
            trips=pd.DataFrame({"from": [1], "to": [2], "date": ["03/04/2024"]}), period="week"
        )
    assert 'date_order="day_first"' in str(caught.value) and "--" not in str(caught.value)
    assert "--date_order=day_first" in caught.value.with_flags

"""The public data sets of docs/data.md."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

import graphst_jax as gst

PARTS = {f"{end}LocationID": {57: 56, 104: 103, 105: 103} for end in ("PU", "DO")}


def region_of(regions, lon, lat):
    points = gpd.GeoDataFrame(geometry=gpd.points_from_xy(lon, lat), crs=4326)
    joined = points.sjoin(regions.to_crs(4326), how="left", predicate="within")
    return joined.groupby(level=0)["index_right"].min()


def test_raw_manhattan_equals_a_geopandas_count(data):
    raw = data / "city/manhattan-raw"
    files = {
        "regions": raw / "regions/mh-180.geojson",
        "pois": raw / "poi/POI_NYC-2017.csv",
        "trips": raw / "trips/yellow_2015-01_hourly.parquet",
    }
    city, regions = gst.read_city(**files), gpd.read_file(files["regions"])

    pois = pd.read_csv(files["pois"])
    expected = pd.crosstab(region_of(regions, pois.lon, pois.lat), pois.fclass.fillna(""))
    np.testing.assert_array_equal(city.pois, expected.reindex(range(180), fill_value=0))

    trips = pd.read_parquet(files["trips"])
    nodes = pd.DataFrame(
        {
            end: 6 * region_of(regions, trips[f"{end}_longitude"], trips[f"{end}_latitude"])
            + trips[f"{end}_hour"].dt.hour // 4
            for end in ("pickup", "dropoff")
        }
    )
    assert dict(city.flows.todok()) == nodes.dropna().astype(int).value_counts().to_dict()


def test_taxi_zones_in_feet_with_trips_in_mixed_time_formats(data):
    raw = data / "city/manhattan-raw"
    path = raw / "trips/2017_Yellow_Taxi_Trip_Data.csv"
    city = gst.read_city(regions=raw / "regions/taxi_zones.shp", trips=path)
    assert city.regions == 260
    assert 40_000 < np.ptp(city.coordinates, axis=0).max() < 50_000

    trips, zones = pd.read_csv(path).replace(PARTS), list(map(int, city.ids))
    start, end = (
        pd.to_datetime(trips[f"tpep_{e}_datetime"], format="mixed") for e in ("pickup", "dropoff")
    )
    repeated = start.dt.floor("h") == "2017-11-05 01:00"  # clocks went back during one trip
    kept = trips.PULocationID.isin(zones) & trips.DOLocationID.isin(zones)
    kept &= (start <= end) | repeated
    expected = pd.crosstab(trips.PULocationID[kept], start[kept].dt.hour // 4)
    np.testing.assert_array_equal(
        city.flows.sum(axis=1).reshape(260, 6), expected.reindex(zones, fill_value=0)
    )


def counts_in(regions, lon, lat):
    return region_of(regions, lon, lat).value_counts().reindex(range(len(regions)), fill_value=0)


@pytest.mark.parametrize(
    ("file", "polygons", "header"),
    [
        ("manhattan-raw/poi/Point_Of_Interest.csv", "mh-180.geojson", None),
        ("manhattan-raw/crime/NYC_Crime.zip", "mh-180.geojson", None),
        ("chicago-raw/poi/POI_Chicago-2019.csv", "Area.shp", None),
        ("chicago-raw/crime/CHI_Crime.zip", "Area.shp", "time,offence,lat,lon"),
    ],
)
def test_pois_and_crimes_equal_a_geopandas_count(data, file, polygons, header):
    path = data / "city" / file
    polygons = path.parents[1] / "regions" / polygons
    frame = pd.read_csv(path, names=header and header.split(","), low_memory=False)
    if "geometry" in frame:
        frame = gpd.GeoSeries.from_wkt(frame.geometry).get_coordinates()
    lon, lat = (frame.filter(regex=f"(?i)^({a})").squeeze() for a in ("lon|x", "lat|y"))
    expected = counts_in(gpd.read_file(polygons), lon, lat)
    city = gst.read_city(regions=polygons, pois=path, header=header)
    np.testing.assert_array_equal(city.pois.sum(axis=1), expected)
    assert city.pois.shape[1] >= 4


def test_sales_equal_a_geopandas_count_and_median(data):
    raw = data / "city/manhattan-raw"
    path, polygons = raw / "sales/sales_2016-03_2017-02.csv", raw / "regions/mh-180.geojson"
    labels, _ = gst.count_points(path, list(map(str, range(180))), regions=polygons)
    sales = pd.read_csv(path)
    every = counts_in(gpd.read_file(polygons), sales.longitude, sales.latitude)
    sales = sales.query("sale_price > 1")
    sales = sales[sales.sale_price >= 0.01 * sales.sale_price.median()].reset_index()
    prices = sales.sale_price.groupby(
        region_of(gpd.read_file(polygons), sales.longitude, sales.latitude)
    )
    np.testing.assert_array_equal(labels["points"], every)
    np.testing.assert_allclose(labels["median sale_price"], prices.median().reindex(range(180)))


def test_the_divvy_zip_equals_a_geopandas_count(data):
    raw = data / "city/chicago-raw"
    path, polygons = raw / "trips/202102-divvy-tripdata.zip", raw / "regions/Area.shp"
    trips, areas = pd.read_csv(path).dropna(subset="end_lat").reset_index(), gpd.read_file(polygons)
    ends = [region_of(areas, trips[f"{end}_lng"], trips[f"{end}_lat"]) for end in ("start", "end")]
    expected = pd.concat(ends, axis=1)[trips.started_at <= trips.ended_at].dropna().astype(int)
    city = gst.read_city(regions=polygons, trips=path, slots=1)
    assert city.ids == tuple(areas.area_numbe)
    assert (
        dict(city.flows.todok()) == expected.set_axis(["o", "d"], axis=1).value_counts().to_dict()
    )


def test_the_green_cab_month_equals_a_pandas_count(data):
    raw = data / "city/manhattan-raw"
    path = raw / "trips/green_tripdata_2021-01.parquet"
    city = gst.read_city(regions=raw / "regions/taxi_zones.shp", trips=path)
    trips, zones = pd.read_parquet(path).replace(PARTS), list(map(int, city.ids))
    trips = trips.query(
        "PULocationID in @zones and DOLocationID in @zones "
        "and '2020-12-31' < lpep_pickup_datetime <= lpep_dropoff_datetime"
    )
    expected = trips.PULocationID.value_counts().reindex(zones, fill_value=0)
    np.testing.assert_array_equal(city.flows.sum(axis=1).reshape(260, 6).sum(axis=1), expected)

"""The public data sets of docs/data.md."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from city_study import DAMAGE, benchmarks, damaged

import graphst_jax as gst
from graphst_jax.evaluation.benchmark import score_benchmark
from graphst_jax.evaluation.controls import principal_components, totals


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

    trips, zones = pd.read_csv(path), list(map(int, city.ids))
    start, end = (
        pd.to_datetime(trips[f"tpep_{e}_datetime"], format="mixed") for e in ("pickup", "dropoff")
    )
    kept = trips.PULocationID.isin(zones) & trips.DOLocationID.isin(zones) & (start <= end)
    expected = pd.crosstab(trips.PULocationID[kept], start[kept].dt.hour // 4)
    np.testing.assert_array_equal(
        city.flows.sum(axis=1).reshape(260, 6), expected.reindex(zones, fill_value=0)
    )


def test_the_protocol_gives_the_known_scores_of_the_controls(data):
    manhattan, chicago = benchmarks(data / "city")
    np.testing.assert_allclose(
        manhattan.r2(totals(manhattan.city)), [0.469, 0.754, 0.282], atol=0.005
    )
    np.testing.assert_allclose(chicago.r2(totals(chicago.city))[::2], [0.046, 0.499], atol=0.005)
    both = [each.r2(principal_components(each.city)) for each in (manhattan, chicago)]
    assert np.mean(both) == pytest.approx(0.72, abs=0.005)


def mean_r2(data, config, damage=0):
    return np.mean(
        [
            each.r2(gst.pretrain(damaged(each.city, damage, seed=0), config).embeddings)
            for each in benchmarks(data / "city")
        ]
    )


def test_the_paper_preset_reaches_its_score(data):
    assert mean_r2(data, gst.Config.preset("paper")) >= 0.55


def test_the_default_beats_the_control_and_training_pays_under_damage(data):
    assert mean_r2(data, gst.Config()) >= 0.74
    trained, untrained = (mean_r2(data, gst.Config(steps=steps), DAMAGE) for steps in (300, 0))
    assert trained >= max(0.66, untrained + 0.05)


def test_chicagos_check_in_score_leaves_out_regions_with_none(data):
    folder = data / "city/chicago-77"
    counts = np.load(folder / "check_counts.npy")
    misleading_where_none = np.where(counts > 0, counts, 1e6)[:, None]
    assert score_benchmark(misleading_where_none, folder)["check-ins"] > 0.999

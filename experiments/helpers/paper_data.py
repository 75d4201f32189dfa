"""The cities and tasks of the paper's evaluation: from the public data, or at toy size.

Pretraining sees April 2019's trips. The traffic tasks are tested on June, and the crimes are older.
"""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np

import graphst_jax as gst
from graphst_jax.city.data.arrays import flow_matrix
from graphst_jax.city.readers.incidents import daily_counts
from graphst_jax.city.readers.region_tables import read_columns
from graphst_jax.evaluation.forecasting.crime import Crime
from graphst_jax.evaluation.forecasting.traffic import Traffic
from graphst_jax.tables.files.opening import Tables

_MONTHS = {"04": 30, "05": 31, "06": 30}
_HOMES = ("01", "02", "03", "04", "09", "10", "12", "13", "15", "17")
_LEAST_PRICE, _FEWEST_SALES = 100_000, 5


class Site(NamedTuple):
    """`city(slots)` is what pretraining sees. `prices` is NaN where there are too few sales."""

    name: str
    city: Callable[[int], gst.City]
    crime: Crime
    traffic: dict[str, Traffic]
    prices: np.ndarray


def public_sites(data: Path) -> list[Site]:
    return [_manhattan(data), _chicago(data)]


def toy_sites() -> list[Site]:
    planted, rng = gst.synthetic_city(16), np.random.default_rng(0)
    busy = 1 + planted.districts
    crime = Crime(rng.poisson(busy[:, None] * [0.2, 0.4], (48, 16, 2)), ("theft", "assault"))
    flow = rng.poisson(busy * (6 + 5 * np.sin(np.arange(240) * np.pi / 6))[:, None])
    prices = 100.0 * busy + rng.normal(size=16)
    return [Site("Toy", planted.to_city, crime, {"taxi": _traffic(flow, 12)}, prices)]


def _manhattan(data: Path) -> Site:
    flows, raw = data / "manhattan-69-flows", data / "manhattan-raw"
    zones = flows / "manhattan_zones.geojson"
    base = gst.read_city(regions=zones, pois=raw / "poi/POI_NYC-2017.csv", region_id="zone_id")
    april = _array(flows / "taxi/yellow_tripdata_2019-04-graph-odflow.npz")[: 30 * 48]

    def departures(file: str, side: int) -> Traffic:
        months = [_array(flows / file.format(m))[side, : 48 * n] for m, n in _MONTHS.items()]
        return _traffic(np.concatenate(months), 48)

    traffic = {
        "taxi": departures("taxi/yellow_tripdata_2019-{}-graph-inoutflow.npz", 1),
        "bike": departures("bike/2019{}-citibike-tripdata-graph-inoutflow-30.npz", 0),
    }
    homes = (
        duckdb.connect()
        .read_csv(str(raw / "sales/sales_2016-03_2017-02.csv"))
        .filter(f"building_class_category[:2] IN {_HOMES} AND sale_price >= {_LEAST_PRICE}")
        .to_arrow_table()
    )
    sales, _ = gst.count_points(homes, base.ids, regions=zones, region_id="zone_id")
    prices = np.where(sales["points"] >= _FEWEST_SALES, sales["median sale_price"] / 1000, np.nan)
    crimes = daily_counts(raw / "crime/NYC_Crime.zip", base.ids, regions=zones, region_id="zone_id")
    return Site("Manhattan", _with_trips(base, april), Crime(*crimes[:2]), traffic, prices)


def _chicago(data: Path) -> Site:
    raw, areas = data / "chicago-raw", data / "chicago-77/community_areas.geojson"
    # The POI table stops short of the south; the benchmark's counts cover every area.
    base = dataclasses.replace(
        gst.read_benchmark(data / "chicago-77", regions=areas), attributes=None
    )
    files = (raw / f"rideshare/Chicago_rideshare_mob_tensor_19{month}.npz" for month in _MONTHS)
    months = [_array(file).transpose(2, 0, 1) for file in files]
    traffic = {"ride-hail": _traffic(np.concatenate(months).sum(axis=2), 24)}
    with Tables() as tables:
        sales, _ = read_columns(
            tables, raw / "house/price_by_community_area.csv", base.ids, "labels"
        )
    prices = np.where(sales["sales"] >= _FEWEST_SALES, sales["mean_price_per_sqft"], np.nan)
    header = "time,offence,lat,lon"
    crimes = daily_counts(raw / "crime/CHI_Crime.zip", base.ids, regions=areas, header=header)
    return Site("Chicago", _with_trips(base, months[0]), Crime(*crimes[:2]), traffic, prices)


def _array(path: Path) -> np.ndarray:
    with np.load(path) as archive:
        return archive["arr_0"]


def _with_trips(city: gst.City, april: np.ndarray) -> Callable[[int], gst.City]:
    def in_slots(slots: int) -> gst.City:
        trips = april.reshape(30, slots, -1, city.regions, city.regions).sum(axis=(0, 2))
        return dataclasses.replace(city, flows=flow_matrix("trips", trips)[0])

    return in_slots


def _traffic(values: np.ndarray, per_day: int) -> Traffic:
    steps = np.arange(len(values))
    return Traffic(values.astype(float), steps == 0, steps % (7 * per_day))

"""Times trips with coordinates from Parquet to a city, beside pandas and a GeoPandas spatial join.

python benchmarks/ingestion.py --regions=mh-180.geojson --trips=yellow_2015-01_hourly.parquet

The given trips are drawn again and again, each moved by a few metres and minutes, so that they
lie along streets and borders as real ones do. Each reading is a process of its own.
"""

import tempfile
from pathlib import Path

import duckdb
import numpy as np
from absl import flags
from processes import apart
lazy import geopandas  # so that only the peer's process pays for them
lazy import pandas

import graphst_jax as gst
from graphst_jax.cli import command

_ENDS = ("pickup", "dropoff")


def write_trips(sample: str, rows: int, path: Path) -> None:
    moved = [
        f"{end}_{axis} + (random() - 0.5) / 3000 AS {end}_{axis}"
        for end in _ENDS
        for axis in ("longitude", "latitude")
    ]
    moved += [f"{end}_hour + to_seconds(copy * 7 % 3600) AS {end}_datetime" for end in _ENDS]
    with duckdb.connect() as connection:
        connection.sql("SET enable_progress_bar = false; SELECT setseed(0)").fetchall()
        given = connection.read_parquet(sample).set_alias("given")
        copies = -(-rows // len(given))
        trips = connection.sql(f"SELECT {', '.join(moved)} FROM given, range({copies}) t(copy)")
        trips.limit(rows).to_parquet(str(path))


def ours(regions: str, trips: Path) -> np.ndarray:
    return gst.read_city(regions=regions, trips=trips).flows.toarray()


def peer(regions: str, trips: Path) -> np.ndarray:
    polygons, frame = geopandas.read_file(regions).to_crs(4326), pandas.read_parquet(trips)
    nodes = {}
    for end in _ENDS:
        points = geopandas.points_from_xy(frame[f"{end}_longitude"], frame[f"{end}_latitude"])
        joined = geopandas.GeoDataFrame(geometry=points, crs=4326).sjoin(
            polygons[["geometry"]], predicate="within"
        )
        region = joined["index_right"].groupby(level=0).min()
        nodes[end] = 6 * region + frame[f"{end}_datetime"].dt.hour // 4
    counts = pandas.DataFrame(nodes).dropna().astype(int).value_counts().reset_index()
    flows = np.zeros((6 * len(polygons),) * 2)
    flows[counts["pickup"], counts["dropoff"]] = counts["count"]
    return flows


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("regions", None, "Polygons with distinct ids.", flag_values=values)
    flags.DEFINE_string("trips", None, "The January 2015 sample.", flag_values=values)
    flags.DEFINE_integer("rows", 20_000_000, "Trips to read.", lower_bound=10, flag_values=values)


def main(values: flags.FlagValues) -> None:
    regions, sample = (command.required(values, name) for name in ("regions", "trips"))
    tenth, found = values.rows // 10, {}
    cases = [(peer, tenth), (ours, tenth), (ours, values.rows), (ours, 2 * values.rows)]
    with tempfile.TemporaryDirectory() as scratch:
        for read, rows in cases:
            if not (path := Path(scratch, f"{rows}.parquet")).exists():
                apart(write_trips, sample, rows, path)
            _, seconds, peak = found[read, rows] = apart(read, regions, path)
            print(f"{read.__name__}: {rows:>11,} trips in {seconds:5.1f} s and {peak:.2f} GB")
    np.testing.assert_array_equal(found[ours, tenth][0], found[peer, tenth][0])
    ratio = 10 * found[peer, tenth][1] / found[ours, values.rows][1]
    print(f"The counts are equal. Per trip, ours is {ratio:.1f} times as fast.")


if __name__ == "__main__":
    command.run(command.Command(__doc__, define, main))

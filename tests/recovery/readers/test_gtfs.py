import io
import zipfile

import pytest

import graphst_jax as gst

STOPS = "stop_code,zone_id,stop_id,stop_name,parent_station\n" + (
    "2,,1,A,\n1,,2,B,\n3,,3,C,\n4,,4,D,\n5,,5,D1,4\n"
)


def feed(lines, kinds=None, **files):
    """`lines` maps a route's name and id, such as "1 tram", to its stops."""
    ids = [line.split()[-1] for line in lines]
    routes = zip(ids, lines, kinds or [1] * len(lines), strict=True)
    tables = {
        "stops": STOPS,
        "routes": "route_id,route_short_name,route_type\n"
        + "".join(f"{id},{line.split()[0]},{kind}\n" for id, line, kind in routes),
        "trips": "trip_id,route_id\n" + "".join(f"{id},{id}\n" for id in ids),
        "stop_times": "stop_sequence,stop_id,trip_id\n"
        + "".join(
            f"{n},{stop},{id}\n"
            for id, stops in zip(ids, lines.values(), strict=True)
            for n, stop in enumerate(stops)
        ),
    }
    return zipped({f"{name}.txt": text for name, text in (tables | files).items()})


def zipped(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "gtfs.zip").write_bytes(content)
        network = gst.read_network(tmp_path / "gtfs.zip")
        return {
            name: ["".join(link) for link in links] for name, links in network.lines.items()
        }, network

    return read


def test_columns_are_found_by_their_fixed_names(read):
    assert read(feed({"R": "123"}))[0] == {"R": ["AB", "BC"]}


def test_every_feed_is_read_and_ids_do_not_mix(read):
    other = feed({"S": "12"}, stops="stop_id,stop_name\n1,X\n2,B\n")
    lines, network = read(zipped({"a/feed.zip": feed({"R": "12"}), "b/feed.zip": other}))
    assert lines == {"R": ["AB"], "S": ["BX"]}
    assert "B" in network.ids and "2 feeds" in network.notes[0]


def test_a_transfer_makes_an_interchange_but_never_shortens_a_line(read):
    transfers = "from_stop_id,to_stop_id,transfer_type\n2,3,2\n1,2,2\n1,4,3\n"
    lines, network = read(feed({"R": "12", "S": "34"}, transfers=transfers))
    assert lines == {"R": ["AB"], "S": ["BD"]} and "B" in network.ids


def test_namesakes_are_two_lines_and_a_funicular_is_rail(read):
    lines, network = read(feed({"1 tram": "12", "1 lift": "23", "bus": "14"}, [0, 1400, 3]))
    assert lines == {"1 (tram)": ["AB"], "1 (lift)": ["BC"]} and "B" in network.ids


def test_a_route_within_one_station_is_skipped_and_named(read):
    lines, network = read(feed({"R": "12", "Shuttle": "45"}))
    assert list(lines) == ["R"] and "'Shuttle'" in network.notes[0]

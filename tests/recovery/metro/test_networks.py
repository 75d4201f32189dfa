import json
import zipfile

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from refusals import refused

import graphst_jax as gst
from graphst_jax.recovery.metro.network import Network, along, article_network
from graphst_jax.recovery.metro.simulator import Noise, simulate

links = st.lists(
    st.tuples(*[st.sampled_from("ABCDEFG")] * 2).filter(lambda link: link[0] != link[1]),
    min_size=1,
    max_size=9,
)


def station_links(network):
    pairs = np.argwhere(network.by_station(network.transition()))
    return {frozenset(network.stations[s] for s in pair) for pair in pairs}


def share(network, source, target):
    return network.transition()[network.ids.index(source), network.ids.index(target)]


def test_the_articles_network_has_its_stations_nodes_and_shares():
    network = article_network()
    assert (len(network.stations), len(network.nodes)) == (11, 28)
    assert share(network, "A [1 +]", "B [1 +]") == 0.2
    assert share(network, "B [1 +]", "A [1 +]") == 0
    assert share(network, "G [1 +]", "G [1 -]") == 0.2
    assert share(network, "C [1 +]", "C") == 0.2
    assert share(network, "C", "C [2 -]") == 0.2
    assert share(network, "C [1 +]", "C [1 +]") == pytest.approx(0.6)


@given(st.dictionaries(st.sampled_from("xyz"), links, min_size=1))
def test_any_lines_conserve_passengers_and_aggregate_to_their_links(lines):
    network = Network.from_links(lines)
    transition = network.transition()
    np.testing.assert_allclose(transition.sum(axis=1), 1)
    assert transition.min() >= 0
    assert station_links(network) == {frozenset(link) for line in lines.values() for link in line}
    backwards = {name: [link[::-1] for link in line[::-1]] for name, line in lines.items()}
    np.testing.assert_array_equal(Network.from_links(backwards).transition(), transition)


def test_a_ring_of_links_has_no_terminus():
    ring = Network.from_links({"o": [("A", "B"), ("C", "B"), ("C", "D"), ("A", "D")]})
    assert not ring.transition()[:4, 4:].any()


def test_the_simulator_follows_the_chain_and_conserves_passengers():
    transition = article_network().transition()
    counts = np.asarray(simulate(jax.random.key(0), transition, Noise(), episodes=8, steps=20))
    np.testing.assert_allclose(
        counts[:, 19], counts[:, 0] @ np.linalg.matrix_power(transition, 19), rtol=1e-5
    )
    np.testing.assert_allclose(counts.sum(axis=2) / counts[:, :1].sum(axis=2), 1, rtol=1e-5)


@pytest.mark.parametrize("kind", Noise._fields)
def test_each_noise_is_uniform_and_only_that_on_the_state_is_carried_on(kind):
    transition, key = article_network().transition(), jax.random.key(0)
    clean, noisy = (
        np.asarray(simulate(key, transition, noise, episodes=8, steps=20))
        for noise in (Noise(), Noise(**{kind: 0.5}))
    )
    expected = noisy[:, :-1] @ transition if kind.startswith("state") else clean[:, 1:]
    draws = noisy[:, 1:] - expected if kind.endswith("additive") else noisy[:, 1:] / expected - 1
    assert np.abs(draws).max() == pytest.approx(0.25, abs=1e-3)
    assert draws.std() == pytest.approx(0.5 / np.sqrt(12), rel=0.03)


CONFIGURED = """
[rates]
move = 0.3
[lines]
red = ["A", "B", "C"]
[lines.ring]
stops = ["C", "D", "E"]
loop = true
branches = [["D", "F", "G"]]
"""


def test_a_configuration_has_lines_loops_and_branches(tmp_path):
    (tmp_path / "metro.toml").write_text("\ufeff" + CONFIGURED)
    network = gst.read_network(tmp_path / "metro.toml")
    assert station_links(network) == set(map(frozenset, ["AB", "BC", "CD", "DE", "EC", "DF", "FG"]))
    assert share(network, "E [ring +]", "C [ring +]") == 0.3
    assert share(network, "D [ring +]", "F [ring +]") == 0.15


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ({"lines": {"a": ["A"]}}, "'a' has only one stop"),
        ({"lines": {"a": {"stops": ["A"], "loop": True}}}, "'a' has only one stop"),
        ({"lines": {"a": ["A", "Z"]}, "stations": ["A", "B"]}, "unknown station 'Z'"),
        ({"lines": {"a": {"stops": ["A", "B"], "branches": [["Q", "R"]]}}}, "unknown station 'Q'"),
        ({"lines": {"a": ["A", "A", "B"]}}, "from 'A' to itself"),
        ({"lines": {"a": "AB"}}, "must be a table"),
        ({"line": {"a": ["A", "B"]}}, "unknown key 'line'"),
        ({"lines": {"a": ["A", "B"]}, "rates": {"move": 0.9}}, "move \\+ transfer"),
        ({"lines": {"a": list(range(3000))}}, "limit is 5,000"),
        ({}, "no line"),
    ],
)
def test_a_bad_configuration_is_named(tmp_path, file, message):
    (tmp_path / "metro.json").write_text(json.dumps(file))
    with refused(f"metro.json.*{message}"):
        gst.read_network(tmp_path / "metro.json")


def test_a_link_table_takes_names_from_its_stations(tmp_path):
    table, stations = tmp_path / "links.csv", tmp_path / "stations.csv"
    table.write_text("From Stop;To Stop;Line\n1;2;red\n3;02;Red\n3;4;blue\n")
    stations.write_text("id,name\n1,Bank\n2,Park\n3,Zoo\n4,Park\n")
    network = gst.read_network(table, stations=stations)
    assert network.stations == ["Bank", "Park (2)", "Zoo", "Park (4)"]
    assert list(network.lines) == ["red", "blue"]
    stations.write_text("id,name\n1,Bank\n2,Park\n3,Zoo\n")
    with refused("unknown station '4'"):
        gst.read_network(table, stations=stations)


def feed(path, **changes):
    trips = {"t1": "a1 b1 c", "t2": "c b2 a1", "t3": "a1 b1 d", "t4": "c e f c", "t5": "a1 f"}
    calls = [
        f"{trip},{stop},{5 * position + 5},2{position + 3}:10:00"
        for trip, stops in trips.items()
        for position, stop in enumerate(stops.split())
    ]
    files = {
        "stops": "stop_id,stop_name,parent_station\na,A,\nb,B,\na1,A1,a\nb1,B1,b\nb2,B2,b\n"
        "c,C,\nd,D,\ne,E,\nf,F,\n",
        "routes": "route_id,route_short_name,route_type\nr,Red,1\no,Ring,1\nbus,Bus,3\n",
        "trips": "route_id,trip_id\nr,t1\nr,t2\nr,t3\no,t4\nbus,t5\n",
        "stop_times": "\n".join(["trip_id,stop_id,stop_sequence,arrival_time", *calls[::-1]]),
    }
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in (files | changes).items():
            archive.writestr(f"feed/{name}.txt", text)
            archive.writestr(f"__MACOSX/feed/._{name}.txt", b"\0\5")
    return path


def test_a_feed_gives_a_station_per_parent_and_each_rail_link_once(tmp_path):
    network = gst.read_network(feed(tmp_path / "gtfs.zip"))
    assert station_links(network) == set(map(frozenset, ["AB", "BC", "BD", "CE", "EF", "FC"]))
    assert {line: len(links) for line, links in network.lines.items()} == {"Red": 3, "Ring": 3}


def test_a_broken_feed_is_named(tmp_path):
    with refused("unknown station 'b1'"):
        gst.read_network(
            feed(tmp_path / "gtfs.zip", stops="stop_id,stop_name\na1,A\nc,C\ne,E\nf,F")
        )
    with refused(r"no stops\.txt"):
        gst.read_network(tmp_path)


def test_the_public_networks_have_their_published_sizes(data):
    folder = data / "network"
    london = gst.read_network(
        folder / "london-underground/london.connections.csv",
        stations=folder / "london-underground/london.stations.csv",
    )
    assert (len(london.stations), len(london.nodes), len(station_links(london))) == (302, 901, 349)
    hyderabad = gst.read_network(next(folder.glob("hyderabad-metro-gtfs/*.zip")))
    assert (len(hyderabad.stations), len(station_links(hyderabad))) == (57, 56)


def test_a_loop_closes_once():
    assert along("ABCA", loop=True) == along("ABC", loop=True) == [*zip("ABC", "BCA", strict=True)]

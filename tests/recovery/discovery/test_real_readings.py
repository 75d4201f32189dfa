"""The troubles of real readings. Most series share one shape, so that they compile once."""

import dataclasses

import numpy as np
import pytest
from helpers import simulated_series as family
from helpers.network_data import Known
from recovery_quality import Scored
from scipy import signal

import graphst_jax as gj
from graphst_jax.recovery.discovery.learner import discover
from graphst_jax.recovery.metrics import Match

STEPS, NODES = 1000, 20
RING = np.roll(np.eye(NODES), 1, axis=1)
EXACT = Match(correct=NODES, missed=0, false=0)


def ring(seed=0, delay=1):
    rng = np.random.default_rng(seed)
    delays, shocks = np.full(RING.shape, delay), rng.normal(size=(STEPS + 100, NODES))
    return family.System(rng, 0.4 * RING, delays, np.full(NODES, 0.3), shocks)


def learned(values):
    return discover([family.hourly(values)])


@pytest.mark.parametrize("kind", family.KINDS)
def test_a_ring_is_found_under_each_kind_of_trouble(kind):
    scored = Scored.of(family.Simulated(family.hourly(kind(ring())), RING != 0), seed=0)
    assert np.sum(~scored.selected) <= 1
    assert scored.recall >= 0.8


@pytest.mark.parametrize(
    ("at", "value", "said"),
    [
        (np.s_[500], -870.0, "20 readings"),
        (np.s_[range(50, 950, 90), range(10)], 4321.0, "10 readings"),
        (np.s_[:300, 4], 0.0, "300 readings of '4' stay the same"),
    ],
)
def test_bad_readings_cost_no_link_and_are_named(at, value, said):
    values = 50 + ring().run()
    values[at] = value
    graph = learned(values)
    assert Match.of(graph.weights, RING) == EXACT
    assert said in " ".join(graph.notes)


@pytest.mark.parametrize(("delay", "words"), [(10, "10 hours"), (72, "3 days")])
def test_a_long_delay_is_found_and_told_in_the_series_own_unit(delay, words):
    result = gj.recover(family.hourly(ring(delay=delay).run()), holdout=0)
    assert Match.of(result.weights, RING) == EXACT
    assert {edge["lag"] for edge in result.edges} == {delay}
    assert f"Delays: {words}." in result.findings


@pytest.mark.parametrize("seed", range(4))
def test_counts_that_share_only_habits_holidays_and_weather_have_no_graph(seed):
    system = ring(seed)
    system.weights = np.zeros_like(RING)
    assert len(learned(family.counts(system)).edges) <= 1


def test_lorenz_96_is_recovered():
    drawn = family.lorenz_96(family.HELD_OUT)
    known = Known((drawn.series,), drawn.truth, directed=True).shuffled(0)
    assert known.match(known.learned()).f1 >= 0.85


def test_where_most_pairs_seem_linked_nothing_is_selected():
    rng = np.random.default_rng(0)
    turn = np.linalg.qr(rng.normal(size=(NODES, NODES)))[0]
    system = dataclasses.replace(ring(), weights=0.95 * turn, memory=np.zeros(NODES))
    graph = learned(system.run())
    assert not graph.edges
    assert "does not fit" in " ".join(graph.notes)


OUTLETS = {0: 2, 1: 2, 2: 4, 3: 4}


def river(delay=2):
    rng = np.random.default_rng(0)
    storms = rng.exponential(size=(3000, 1)) * (rng.random((3000, 1)) < 0.05)
    rain = storms + rng.exponential(size=(3000, 5)) * (rng.random((3000, 5)) < 0.05)
    flow = signal.lfilter([1], [1, -0.9], rain, axis=0)
    for source, target in OUTLETS.items():
        flow[delay:, target] += flow[:-delay, source]
    return gj.Series.from_array(flow)


def test_a_river_has_its_directions_and_gains_in_its_own_unit():
    series = river()
    series.values[5, 0] = -0.1  # a gauge's error
    edges = discover([series]).edges
    assert {edge.source: edge.target for edge in edges if edge.directed} == OUTLETS
    np.testing.assert_allclose([edge.weight for edge in edges], 1, atol=0.25)


def test_a_river_heeds_the_longest_lag_and_the_prior():
    series, prior = river(delay=4), np.zeros((5, 5))
    prior[3, 4] = prior[4, 0] = 1
    short, long = (discover([series], lags=lags) for lags in (1, 4))
    assert "up to 1 step." in " ".join(short.notes)
    assert {edge.source: edge.target for edge in long.edges if edge.lag == 4} == OUTLETS
    assert all(edge.lag <= 1 for edge in short.edges)
    helped = discover([series], lags=1, prior=prior)
    assert helped.confidence[3, 4] > short.confidence[3, 4]
    assert helped.confidence[4, 0] == 0


def test_two_measures_give_one_graph_whatever_the_order_of_their_columns():
    halves = [
        dataclasses.replace(ring(n), weights=0.4 * RING * (np.arange(NODES) % 2 == n))
        for n in (0, 1)
    ]
    first, second = (family.hourly(half.run()) for half in halves)
    second = dataclasses.replace(second, ids=second.ids[::-1], values=second.values[:, ::-1])
    assert Match.of(gj.recover([first, second], holdout=0).weights, RING) == EXACT


def test_gate_counts_show_the_tracks():
    gates = gj.simulate_gates(days=21, step_minutes=30)
    assert gates.exits.values.sum() == pytest.approx(gates.entries.values.sum(), rel=1e-3)
    assert not gates.entries.values[gates.entries.phase < 10].any()
    result = gj.recover([gates.entries, gates.exits], truth=gates.tracks, holdout=0)
    assert result.accuracy["undirected"]["average_precision"] >= 0.8

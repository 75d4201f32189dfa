import functools
import itertools

import jax
import numpy as np
import pytest
from helpers.network_data import london
from hypothesis import given
from hypothesis import strategies as st
from recovery_quality import INDEPENDENT, learned, uneven
from scipy import signal
from sklearn.metrics import precision_recall_curve

import graphst_jax as gst
from graphst_jax.recovery.discovery.lagged.reading_noise import allow_for_reading_noise
from graphst_jax.recovery.discovery.lagged.search import Search
from graphst_jax.recovery.discovery.learner import discover
from graphst_jax.recovery.discovery.preparation.panel import prepare
from graphst_jax.recovery.metrics import Match, best_f1
from graphst_jax.recovery.metro.network import article_network
from graphst_jax.recovery.metro.simulator import Noise, simulate

ARTICLE = article_network().transition()
EXACT = Match(correct=42, missed=0, false=0)


def traffic(transition=ARTICLE, episodes=256, seed=0, **noise):
    order = np.random.default_rng(seed).permutation(len(transition))
    truth = transition[np.ix_(order, order)]
    values = simulate(jax.random.key(seed), truth, Noise(**noise), episodes=episodes, steps=20)
    return np.array(values), truth


def autoregression(weights, same_step=0, steps=3000):
    """A series with (lags, sources, targets) `weights` and skewed shocks."""
    lags, nodes, _ = weights.shape
    values = np.random.default_rng(0).exponential(size=(steps, nodes))
    mixing = np.linalg.inv(np.eye(nodes) - same_step)
    for step in range(lags, steps):
        values[step] += np.einsum("ls,lst->t", values[step - lags : step][::-1], weights)
        values[step] = values[step] @ mixing
    return values


@pytest.mark.parametrize(
    ("kind", "top"), [("state_multiplicative", 1), ("state_additive", 1), ("state_additive", 50)]
)
def test_recovery_is_exact_at_every_level_of_state_noise(kind, top, optimised):
    for level, seed in itertools.product(np.linspace(0, top, 11), range(5)):
        values, truth = traffic(seed=seed, **{kind: level})
        assert Match.of(learned(values).weights, truth) == EXACT, (level, seed)


@pytest.mark.parametrize(("level", "episodes"), [(0.5, 1024), (1.0, 4096)])
@pytest.mark.parametrize("transition", [ARTICLE, uneven(0)], ids=["article", "uneven"])
def test_noise_on_the_readings_is_measured_and_corrected(transition, level, episodes, optimised):
    values, truth = traffic(transition, episodes, reading_multiplicative=level)
    graph = learned(values)
    assert Match.of(graph.weights, truth).f1 >= 0.99
    np.testing.assert_allclose(graph.weights + np.diag(graph.self_weights), truth, atol=0.06)
    variance = np.mean(values[:, :-1] ** 2, axis=(0, 1)) / (1 + 12 / level**2)
    panel = prepare(gst.Series.from_array(values)).linear
    search = Search(panel, 3)
    search.add_links(3)
    assert allow_for_reading_noise(search)
    np.testing.assert_allclose(search.noise * panel.scales**2, variance, rtol=0.1)


def test_noise_on_the_state_is_not_taken_for_noise_on_the_readings():
    assert "Noise on the readings" not in " ".join(
        learned(traffic(state_multiplicative=1.0)[0]).notes
    )


@pytest.mark.parametrize(
    "noise", [{}, {"state_multiplicative": 0.5}, {"reading_multiplicative": 0.2}]
)
def test_scattered_gaps_cost_no_edge(noise):
    values, truth = traffic(**noise)
    values[np.random.default_rng(0).random(values.shape) < 0.1] = np.nan
    assert Match.of(learned(values).weights, truth) == EXACT


def test_units_offsets_and_a_shared_daily_cycle_change_nothing():
    values, truth = traffic(state_multiplicative=0.3)
    units = np.geomspace(1e-6, 1e6, 28)
    cycle = 200 * np.sin(np.arange(20) / 2)[:, None]
    weights = learned((values.astype(float) + cycle + 1e7) * units).weights
    np.testing.assert_allclose(weights * units[:, None] / units, learned(values).weights, atol=1e-3)
    assert Match.of(weights, truth) == EXACT


def test_a_shock_that_hits_every_node_makes_no_edge():
    values, truth = traffic(state_multiplicative=0.3)
    values += 5 * np.random.default_rng(0).normal(size=(256, 20, 1))
    assert Match.of(learned(values).weights, truth) == EXACT


def test_whole_passengers_who_choose_at_random_make_no_same_step_link():
    rng = np.random.default_rng(0)
    counts = [rng.integers(100, size=(256, 28))]
    for _ in range(19):
        counts.append(rng.multinomial(counts[-1], ARTICLE).sum(axis=1))
    assert Match.of(learned(np.stack(counts, axis=1)).weights, ARTICLE) == EXACT


def test_each_edge_has_its_lag_sign_and_direction():
    weights, same_step = np.zeros((5, 12, 12)), np.zeros((12, 12))
    weights[0] = 0.4 * np.eye(12)
    weights[0, 0, 1], weights[1, 2, 3], weights[4, 4, 5], same_step[7, 6] = 0.3, -0.3, 0.3, 0.4
    edges = learned(autoregression(weights, same_step)).edges
    assert sorted((e.source, e.target, e.lag, e.directed) for e in edges) == [
        (0, 1, 1, True),
        (2, 3, 2, True),
        (4, 5, 5, True),
        (7, 6, 0, True),
    ]
    lagged = [edge.weight for edge in sorted(edges) if edge.lag]
    np.testing.assert_allclose(lagged, [0.3, -0.3, 0.3], atol=0.05)


def test_a_gaussian_same_step_link_has_no_direction():
    values = np.random.default_rng(0).normal(size=(3000, 12))
    values[:, 5] += 0.75 * values[:, 2]
    graph = learned(values)
    assert [(e.source, e.target, e.lag, e.directed) for e in graph.edges] == [(2, 5, 0, False)]
    assert graph.weights[2, 5] == graph.weights[5, 2] == pytest.approx(0.6, abs=0.03)


@pytest.mark.parametrize("shocks", ["laplace", "uniform", "exponential"])
def test_any_other_shape_of_shocks_shows_its_direction(shocks):
    values = getattr(np.random.default_rng(0), shocks)(size=(3000, 12))
    values[:, 2] -= 0.9 * values[:, 5]
    assert [(e.source, e.target, e.lag, e.directed) for e in learned(values).edges] == [
        (5, 2, 0, True)
    ]


def test_links_are_found_in_shared_weather_with_fewer_steps_than_nodes():
    rng, truth = np.random.default_rng(0), np.eye(300, k=1) * (np.arange(300) % 2)
    values = rng.normal(size=(200, 300))
    values[1:] += 0.8 * values[:-1] @ truth
    graph = learned(values + 0.5 * rng.normal(size=(200, 1)))
    assert "Something unrecorded" in " ".join(graph.notes)
    assert Match.of(graph.weights, truth).f1 >= 0.95


@pytest.mark.parametrize("steps", [200, 3000])
@pytest.mark.parametrize("kind", [*INDEPENDENT, "heavy tails", "counters"])
def test_independent_series_have_no_graph(kind, steps):
    rng, shape = np.random.default_rng(0), (steps, 50)
    if kind in INDEPENDENT:
        values = signal.lfilter([1], INDEPENDENT[kind], rng.normal(size=shape), axis=0)
    else:
        values = (
            rng.standard_t(3, shape) if kind == "heavy tails" else rng.poisson(20, shape).cumsum(0)
        )
    assert len(learned(values).edges) <= 2


def test_a_prior_helps_faint_links_and_does_not_invent_any():
    values, truth = traffic(episodes=24, state_multiplicative=1.0)
    with_prior = functools.partial(discover, [gst.Series.from_array(values)])
    alone, helped, misled = (
        Match.of(with_prior(prior=prior).weights, truth) for prior in (None, truth, truth.T)
    )
    assert helped.correct > alone.correct
    assert max(helped.false, misled.false) <= alone.false + 1


def test_selected_pairs_rank_above_all_others():
    graph = learned(traffic(episodes=24, state_multiplicative=1.0)[0])
    assert graph.scores[graph.weights != 0].min() > graph.scores[graph.weights == 0].max()


@given(st.integers(0, 2**31))
def test_the_best_f1_is_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    scores, truth = (
        rng.integers(5, size=(6, 6)),
        np.roll(np.eye(6), 1, 0) + (rng.random((6, 6)) < 0.3),
    )
    others = ~np.eye(6, dtype=bool)
    precision, recall, _ = precision_recall_curve(truth[others] != 0, scores[others])
    expected = np.max(2 * precision * recall / np.maximum(precision + recall, 1e-12))
    assert best_f1(scores, truth) == pytest.approx(expected)


def test_london_is_recovered_at_the_highest_state_noise(data, optimised):
    values, truth = traffic(london(data / "network").transition(), state_multiplicative=1.0)
    assert Match.of(learned(values).weights, truth).f1 >= 0.99

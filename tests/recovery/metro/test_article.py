import importlib

import jax
import numpy as np
import pytest
from scipy import optimize

import graphst_jax as gst
from graphst_jax.cli import command
from graphst_jax.recovery.metro.article import ArticleLearner, corrupt
from graphst_jax.recovery.metro.linear import StepPairs
from graphst_jax.recovery.metro.markov import least_squares


@pytest.fixture(scope="module")
def metro():
    return gst.simulate_metro(state_multiplicative=0.1)


@pytest.mark.parametrize("positivity", ["relu", "exp"])
@pytest.mark.parametrize("gradient", ["masked", "through"])
def test_the_loss_and_its_gradient_are_the_articles(metro, positivity, gradient):
    learner = ArticleLearner(
        28, gst.RecoveryConfig(method="matrix", positivity=positivity, gradient=gradient)
    )
    pairs, key = StepPairs.of(metro.series), jax.random.key(0)
    params = jax.jit(learner.init)(key, pairs)
    scores = np.asarray(params["graph"]["matrix"], float)
    assert np.abs(scores).max() == pytest.approx(np.sqrt(6 / (1 + 2.23**2) / 28), rel=0.02)
    dense = np.exp(scores) if positivity == "exp" else np.maximum(scores, 0)
    kept = dense >= np.sort(dense, axis=1)[:, [-4]]
    record = jax.device_get(jax.jit(learner.record)(params, pairs, key))
    errors = record.inputs @ (dense * kept) - record.targets
    expected = 2 * record.inputs.T @ errors / errors.size * (dense if positivity == "exp" else 1)

    found, info = jax.jit(learner.trainer().gradients)(params, pairs, key)
    assert info.loss == pytest.approx(np.mean(errors**2), rel=1e-4)
    reached = kept if gradient == "masked" else 1
    np.testing.assert_allclose(found["graph"]["matrix"], expected * reached, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("method", ["matrix", "embedding"])
def test_both_learners_recover_the_network_from_a_corrupted_start(metro, method):
    truth = metro.network.transition()
    start = gst.recover(metro, method=method, prior=truth, top_k=4, corruption=0.5, steps=0)
    assert start.accuracy["directed"]["recall"] == 0.5
    result = gst.recover(metro, method=method, prior=truth, top_k=4, corruption=0.5)
    assert result.accuracy["directed"]["f1"] > 0.95
    assert result.forecast["model"]["rmse"] < result.forecast["persistence"]["rmse"]


def test_corruption_moves_edges_and_keeps_each_sources_total(metro):
    truth = metro.network.transition()
    corrupted = corrupt(truth, 1, seed=0)
    np.testing.assert_array_equal((corrupted * truth != 0), np.eye(28))
    np.testing.assert_allclose(corrupted.sum(axis=1), 1)


def test_the_markov_baseline_is_a_chain_near_the_true_one(metro):
    result = gst.recover(metro, method="markov")
    chain = result.scores + np.diag(result.graph.self_weights)
    np.testing.assert_allclose(chain.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(chain, metro.network.transition(), atol=0.01)


def test_projected_least_squares_is_scipys_nnls(metro):
    inputs, targets, _ = StepPairs.of(metro.series)
    expected = [optimize.nnls(inputs - inputs.mean(axis=0), target)[0] for target in targets.T]
    found = least_squares(inputs, targets, project=jax.nn.relu)
    np.testing.assert_allclose(found, np.transpose(expected), atol=1e-3)


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("training", "| matrix, ReLU, through | "),
        ("noise", "| default | 1.00 / 1.00 | 1.00 / 1.00 | 1.00 / 1.00 | 1.00 / 1.00 | 33 |"),
        ("corruption", "| the start | 1.00 / 1.00 | 0.76 / 0.76 | 0.50 / 0.50 |"),
        ("mtgnn", "| MTGNN | "),
    ],
)
def test_each_study_writes_its_table_and_plot(tmp_path, monkeypatch, name, row):
    one = {"matrix, ReLU, through": {"method": "matrix"}}
    monkeypatch.setattr("helpers.metro_study.LEARNERS", one)
    study = importlib.import_module(f"metro_{name}")
    command.run(study.COMMAND, [f"--out={tmp_path}", "--seeds=1", "--steps=5"])
    table = (tmp_path / f"{name}.md").read_text()
    assert row in table
    assert "nan" not in table
    assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")

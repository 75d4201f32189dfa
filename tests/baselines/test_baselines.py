"""Each comparison method's defining property, and what they all share."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from refusals import refused
from scipy import sparse
from scipy.spatial import distance
from sklearn.metrics import roc_auc_score

import graphst_jax as gst
from graphst_jax.baselines import matrices
from graphst_jax.baselines.methods import gat, gcn, hdge, mgfn, rgcl, zemob
from graphst_jax.baselines.on_graph import node_inputs
from graphst_jax.baselines.walks import walk
from graphst_jax.city.augmenter import drop_at_random
from graphst_jax.city.jobs import Job
from graphst_jax.city.learners import learner_of, learners
from graphst_jax.graphs.propagation import sparse_propagation
from graphst_jax.training.loop import train

KEY = jax.random.key(0)
PLANTED = gst.synthetic_city(24)
CITY = PLANTED.to_city(slots=2)
CONFIG = gst.Config(width=12, steps=60, learning_rate=0.01, poi_neighbours=4)


@functools.cache
def trained(name):
    job = Job.plan(CITY, CONFIG.replace(method=name))
    return job.complete(), job.run


def applied(name, method, *arguments):
    result, run = trained(name)
    return run.module.apply({"params": result.params}, *arguments, method=method)


@pytest.mark.parametrize("name", list(learners())[1:])
def test_each_declares_the_settings_that_it_reads(name):
    read = set()

    class Watched(gst.Config):
        def __getattribute__(self, field):
            read.add(field)
            return super().__getattribute__(field)

    method, config = learner_of(gst.Config(method=name)), Watched(width=12, poi_neighbours=4)
    read.clear()
    method.build(CITY, config)
    assert method.reads <= read


def test_there_are_fourteen():
    listed = "node2vec gcn gat graphsage gae graphcl rgcl poi hdge zemob mvpn cgal mvure mgfn"
    assert list(learners())[1:] == sorted(listed.split())


@pytest.mark.parametrize("name", list(learners())[1:])
def test_each_learns_and_gives_embeddings_of_the_common_scale(name):
    result = trained(name)[0]
    assert result.embeddings.shape == (24, 12)
    assert np.mean(np.sum(result.embeddings**2, axis=1)) == pytest.approx(5, rel=1e-3)
    losses = [line["loss"] for line in result.metrics]
    assert name == "poi" or np.mean(losses[-10:]) < np.mean(losses[:3])


def test_node2vec_walks_by_weight_and_by_p_and_q():
    # From 1, having come from 0: back to 0, on to 2 (next to 0), or away to 3.
    weights = np.array([[0, 1e6, 1e-6, 0], [1, 0, 1, 2], [1, 1, 0, 0], [0, 2, 0, 0]])
    walks = walk(sparse.csr_array(weights), np.zeros(20_000, int), 3, 0, p=0.5, q=4).walks
    np.testing.assert_allclose(
        np.bincount(walks[:, 2]) / 20_000, np.r_[2, 0, 1, 0.5] / 3.5, atol=0.01
    )


def test_gcn_is_two_normalised_convolutions():
    graph = trained("gcn")[1].feed.data.cutter.graph
    nodes, module = 4 * 24, gcn.Convolutions(5)
    inputs, propagate = jax.random.normal(KEY, (nodes, 3)), sparse_propagation(graph, nodes)
    weights = module.init(KEY, propagate, inputs)
    first, second = (layer["kernel"] for layer in weights["params"].values())
    a = np.eye(nodes)
    a[graph.receivers, graph.senders] = graph.edges
    a /= np.sqrt(np.outer(a.sum(axis=1), a.sum(axis=0)))
    expected = a @ np.maximum(a @ inputs @ first, 0) @ second
    np.testing.assert_allclose(module.apply(weights, propagate, inputs), expected, atol=1e-5)


def test_gat_takes_a_softmax_over_neighbours():
    layer, inputs = gat.Attention(1, 2), jax.random.normal(KEY, (4, 3))
    senders, receivers = np.array([0, 1, 2]), np.zeros(3, int)
    weights = layer.init(KEY, senders, receivers, inputs)
    values = inputs @ weights["params"]["DenseGeneral_0"]["kernel"][:, 0]
    own, theirs = weights["params"]["taste"][:, 0]
    shares = jax.nn.softmax(jax.nn.leaky_relu(values[0] @ own + values[:3] @ theirs, 0.2))
    found = layer.apply(weights, senders, receivers, inputs)
    np.testing.assert_allclose(found[0], shares @ values[:3], atol=1e-5)


def test_graphsage_samples_neighbours_in_training_and_has_unit_rows():
    result, run = trained("graphsage")
    data = run.feed.data
    encode = jax.jit(functools.partial(run.module.apply, {"params": result.params}))
    arguments = data.cutter.graph, node_inputs(data)
    whole, sampled = encode(*arguments), encode(*arguments, rngs={"dropout": KEY})
    np.testing.assert_allclose(np.linalg.norm(whole, axis=1), 1, atol=1e-5)
    assert 0.9 < np.mean(np.sum(whole * sampled, axis=1)) < 0.99999


def test_gae_ranks_edges_above_other_pairs():
    data = trained("gae")[1].feed
    graph, inputs = data.cutter.graph, node_inputs(data)
    nodes = applied("gae", lambda gae: gae.encoder(sparse_propagation(graph, len(inputs)), inputs))
    linked = np.zeros((len(inputs),) * 2)
    linked[graph.senders, graph.receivers] = 1
    assert roc_auc_score(linked.ravel(), np.ravel(nodes @ nodes.T)) > 0.8


def test_graphcl_finds_a_node_again_in_another_corruption():
    data = trained("graphcl")[1].feed
    graph, inputs = data.draw(KEY).graph, node_inputs(data)
    views = [drop_at_random(key, graph, inputs) for key in jax.random.split(KEY)]
    assert views[0].graph.edges.sum() / graph.edges.sum() == pytest.approx(0.8, abs=0.04)
    likeness = applied(
        "graphcl", lambda m: m.likeness(*(m.encode(v.graph, v.features) for v in views))
    )
    assert np.mean(likeness.argmax(axis=1) // 4 == np.arange(96) // 4) > 0.8


def test_rgcl_keeps_what_its_generator_values_and_trains_it():
    worth = jnp.repeat(jnp.array([0.0, 0.02]), 50)
    kept = jax.vmap(rgcl.keep_by_weight, (0, None))(jax.random.split(KEY, 50), worth)
    assert set(kept.sum(axis=1).tolist()) == {90}
    assert kept[:, 50:].mean() > 0.99
    result, run = trained("rgcl")
    moved = optax.tree.sub(result.params["generator"], run.start.params["generator"])
    assert optax.tree.norm(moved) > 0.1


def test_poi_is_tf_idf():
    weighted = CITY.pois * (np.log(25 / (1 + (CITY.pois > 0).sum(axis=0))) + 1)
    expected = distance.pdist(weighted / np.linalg.norm(weighted, axis=1, keepdims=True))
    ratio = distance.pdist(trained("poi")[0].embeddings) / expected
    np.testing.assert_allclose(ratio, ratio[0], rtol=1e-3)


def test_hdge_walks_advance_a_slot_along_trips():
    city = dataclasses.replace(PLANTED.to_city(slots=4), coordinates=None)
    region, slot = np.divmod(hdge.build(city, CONFIG)[1].walks[:, :2], 4)
    trips = matrices.trips_by_slot(city)
    able = trips.sum(axis=2)[slot[:, 0], region[:, 0]] > 0
    assert (slot[able, 1] == (slot[able, 0] + 1) % 4).all()
    assert trips[slot[able, 0], region[able, 0], region[able, 1]].all()


def test_hdge_starts_its_walks_where_trips_do_and_reaches_the_rest_by_nearness():
    trips = [[0, 9, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0]]
    city = gst.City.from_arrays(trips=trips, coordinates=[[0, 0], [0, 9e4], [9e4, 0], [9e4, 9]])
    walks = hdge.build(city, CONFIG)[1].walks
    expected = (200 * np.array([0.9, 0.1, 0, 0]) + 4) / 216
    np.testing.assert_allclose(np.bincount(walks[:, 0]) / len(walks), expected, atol=0.005)
    assert np.mean(walks[walks[:, 0] == 2, 1] == 3) == pytest.approx(0.5, abs=0.03)


def test_zemob_factorises_positive_mutual_information_under_a_gravity_model():
    city = gst.City.from_arrays(trips=[[0, 3], [1, 0]])
    information, _ = zemob.build(city, CONFIG)[1]
    # Events: arrivals at 0 and 1, and then departures. Each count's share is twice the expected.
    np.testing.assert_allclose(information, [[0, 1, 0, 1], [1, 0, 1, 0]])
    kilometres = matrices.kilometres(CITY)
    kernel = np.exp(-1.5 * kilometres)
    shares = zemob.gravity(kernel, kilometres)
    slope = np.polyfit(kilometres[0], np.log(shares[0] / kernel.sum(axis=0)), 1)[0]
    assert slope == pytest.approx(-1.5, abs=0.2)


def test_mvpn_pulls_regions_with_like_pois_together():
    result, run = trained("mvpn")
    codes, similarity = np.asarray(applied("mvpn", "embed", run.feed)), np.asarray(run.feed[1])
    apart = distance.cdist(codes, codes, "sqeuclidean")
    locality = float(applied("mvpn", "losses", run.feed, KEY)["locality"])
    assert locality == pytest.approx(0.1 * np.sum(similarity * apart) / 24, rel=1e-3)
    assert result.metrics[-1]["reconstruction"] < result.metrics[0]["reconstruction"] / 2


def test_cgals_players_move_only_their_own_weights():
    run = trained("cgal")[1]
    gradients = jax.jit(jax.jacrev(run.trainer.losses))(run.start.params, run.feed, KEY)
    moved = {
        t: {n for n, g in parts.items() if optax.tree.norm(g)} for t, parts in gradients.items()
    }
    assert moved["judging"] == {"judge_0", "judge_1"}
    assert moved["fooling"] == {"encoders_0", "encoders_1", "merge"}


def test_mvures_views_predict_where_trips_go():
    views, fused = applied("mvure", "__call__", trained("mvure")[1].feed)
    scores, trips = (views[0] + fused) @ (views[1] + fused).T / 4, matrices.trips(CITY)
    assert roc_auc_score(trips.ravel() > 0, np.ravel(jax.nn.log_softmax(scores))) > 0.85
    zero = np.zeros((24, 1))
    assert matrices.flow_loss(zero, zero, trips) == pytest.approx(2 * 24**2 * np.log(24), rel=1e-4)


def test_mgfn_sums_like_hours_into_seven_patterns():
    rng = np.random.default_rng(0)
    kinds = np.stack([4**k * rng.random((5, 5)) for k in range(7)])
    found = mgfn.patterns(np.tile(kinds, (3, 1, 1)), np.arange(21.0))
    np.testing.assert_allclose(found[found.sum(axis=(1, 2)).argsort()], 3 * kinds)


def test_mgfn_has_a_gradient_where_a_region_has_no_trips():
    run = trained("mgfn")[1]
    emptied = run.feed[0].at[0].set(0), run.feed[1]
    assert train(run.trainer, run.start, emptied, KEY, steps=1)[0].step == 1


def test_a_methods_run_folder_resumes_and_is_no_other_methods(tmp_path):
    first, again = (gst.pretrain(CITY, steps=9, method="zemob", out=tmp_path) for _ in range(2))
    np.testing.assert_array_equal(first.embeddings, again.embeddings)
    assert (tmp_path / "report.html").exists()
    with refused("method is zemob there, hdge here"):
        gst.pretrain(CITY, steps=9, method="hdge", out=tmp_path)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"method": "word2vec"}, "Unknown --method 'word2vec'; choose from graphst, cgal"),
        ({"flows": None}, {"method": "mgfn"}, "needs --trips"),
        ({}, {"method": "gae", "losses": {"contrast": None}}, "--method=gae does not read it"),
    ],
)
def test_mistakes_are_named(changes, options, message):
    with refused(message):
        gst.pretrain(dataclasses.replace(CITY, **changes), **options)

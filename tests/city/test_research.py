"""What a fork builds on: its own encoder, its own loop, a callback and sweeps of parts."""

import json

import jax
import jax.numpy as jnp
import jraph
import numpy as np
import pytest
from flax import linen as nn
from refusals import refused

import graphst_jax as gj
from examples.gat_encoder import GAT
from graphst_jax.city.jobs import Job
from graphst_jax.city.networks import ConvolutionSum
from graphst_jax.city.pretraining import Swaps
from graphst_jax.graphs.propagation import sparse_propagation

SMALL = gj.Config(width=16, steps=6, attack_steps=1)


def test_an_encoder_trains_is_saved_and_embeds_only_when_it_is_named(graphst, town):
    result = gj.pretrain(town, SMALL, encoder=GAT, out="run")
    assert np.abs(result.params["encoder"]["Dense_2"]["kernel"]).max() > 0
    assert result.metrics[-1]["adversarial"] > 0
    again = gj.load_model("run", encoder=GAT()).embed(town)
    np.testing.assert_allclose(again.embeddings, result.embeddings, atol=1e-4)
    assert again.model_id == result.model_id
    with refused("trained with the encoder examples.gat_encoder:GAT"):
        gj.load_model("run").embed(town)
    with refused("not the one that"):
        gj.load_model("run", encoder=GAT(heads=2))
    with refused("parts: encoder differs"):
        gj.pretrain(town, SMALL, out="run")


def test_an_encoder_on_edges_sees_the_graph_that_the_built_in_one_does(town):
    class OnEdges(nn.Module):
        @nn.compact
        def __call__(self, graph):
            propagate = sparse_propagation(graph, len(graph.nodes))
            return ConvolutionSum(2, name="inner")(propagate, graph.nodes)

    config = gj.Config.preset("paper", width=8, edge_step=1e4)
    dense, listed = (Job.plan(town, config, Swaps(encoder=e)).run for e in (None, OnEdges()))
    params, key = dense.start.params, jax.random.key(0)

    @jax.jit
    def both(block):
        theirs = listed.model.record(params | {"encoder": {"inner": params["encoder"]}}, block, key)
        return dense.model.record(params, block, key).clean, theirs.clean, theirs.perturbation

    expected, clean, (flips, shift) = both(dense.feed)
    np.testing.assert_allclose(clean, expected, atol=1e-4)
    is_edge = dense.feed.graph.edges
    assert flips[is_edge].any() and flips[~is_edge].any() and shift.any()


def test_an_encoder_that_ignores_weights_hears_only_real_edges(town):
    def count(graph):
        heard = jraph.segment_sum(jnp.ones(len(graph.senders)), graph.receivers, len(graph.nodes))
        return jnp.broadcast_to(heard[:, None], graph.nodes.shape)

    run = Job.plan(town, SMALL, Swaps(encoder=count)).run
    block = run.feed.draw(run.key)
    clean = jax.jit(lambda params: run.model.record(params, block, run.key).clean)(run.start.params)
    np.testing.assert_array_equal(clean[:, 0], block.whole.graph.edges.sum(axis=1))


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        (lambda graph: graph.nodes[:, :3], r"shaped like graph.nodes, here \(17, 16\), not shape"),
        (lambda graph: graph, "not a GraphsTuple"),
        (lambda graph: graph.nodes["x"], "failed on a jraph graph"),
        ("gat", "must be a function or a Flax module"),
    ],
)
def test_a_broken_encoder_is_refused_before_anything_is_written(town, tmp_path, encoder, message):
    with refused(message):
        gj.pretrain(town, SMALL, encoder=encoder, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_loop_of_ones_own_and_the_callback_follow_pretrain(town):
    heard = []
    result = gj.pretrain(town, SMALL, callback=heard.append)
    assert heard == result.metrics
    training = gj.prepare(town, SMALL)
    state, step = training.init(), jax.jit(training.step)
    for line in result.metrics:
        state, info = step(state, training.data)
        assert info.loss == pytest.approx(line["loss"], rel=1e-4)
    np.testing.assert_allclose(training.embed(state).embeddings, result.embeddings, atol=1e-3)


def test_a_sweep_varies_losses_and_encoders_from_the_command(graphst, tmp_path):
    (tmp_path / "my_parts.py").write_text("def same(graph):\n    return graph.nodes\n")
    vary = ["--vary=loss=default,restore=off", "--vary=encoder=default,my_parts:same"]
    graphst("sweep", *vary, "--steps=0", "--width=16", "--loss=contrast=off", "--out=sweep")
    names = json.loads((tmp_path / "sweep/sweep.json").read_text())["runs"]
    assert names[::3] == [
        "losses=default,encoder=default",
        "losses=restore_off,encoder=my_parts_same",
    ]
    first, last = (
        json.loads((tmp_path / f"sweep/{n}/config.json").read_text()) for n in names[::3]
    )
    assert (list(first["losses"]), list(last["losses"])) == (
        ["adversarial", "restore"],
        ["adversarial"],
    )
    assert "encoder" in last["parts"].keys() - first["parts"].keys()

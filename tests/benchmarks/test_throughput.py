"""The benchmark's peer computes our step. Nothing here depends on how long anything takes."""

import importlib.util

import jax
import numpy as np
import pytest

from benchmarks import throughput
from graphst_jax import Config


@pytest.mark.skipif(
    not importlib.util.find_spec("torch"), reason="needs benchmarks/requirements.txt"
)
@pytest.mark.parametrize("edge_step", [200, 20_000], ids=["under budget", "budget binds"])
def test_pytorch_agrees_on_loss_and_gradients(monkeypatch, edge_step):
    monkeypatch.syspath_prepend("benchmarks")
    features, adjacency = throughput.synthetic_graph(200)
    block = throughput.as_block(features, adjacency, np.arange(200))
    model, trainer, state = throughput.start(Config.preset("paper", edge_step=edge_step), block)
    peer = throughput.torch_peer(model, state, block, compiled=False)
    loss_error, gradient_error = throughput.disagreement(peer, trainer, state, block)
    assert loss_error < 1e-5
    assert gradient_error < 1e-2

    nudged = state._replace(params=jax.tree.map(lambda x: 1.05 * x, state.params))
    assert throughput.disagreement(peer, trainer, nudged, block)[1] > 1e-2

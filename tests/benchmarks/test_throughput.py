"""The benchmark's peers compute our steps. Nothing here depends on how long anything takes."""

import jax
import numpy as np
import pytest

from benchmarks import contests, paper_graphs

torch = pytest.importorskip("torch", reason="needs benchmarks/requirements.txt")


@pytest.fixture(autouse=True)
def _peers_on_the_path(monkeypatch):
    monkeypatch.syspath_prepend("benchmarks")


def paper(edge_step):
    block = paper_graphs.as_block(*paper_graphs.synthetic_graph(200), np.arange(200))
    return contests.paper_step(block, edge_step=edge_step)


@pytest.mark.parametrize(
    "make",
    [lambda: paper(200), lambda: paper(20_000), lambda: contests.default_step(40)],
    ids=["under budget", "budget binds", "default"],
)
def test_pytorch_agrees_on_loss_and_gradients(make):
    step = make()
    peer = step.peer()
    loss_error, gradient_error = step.disagreement(peer)
    assert loss_error < 1e-5
    assert gradient_error < 1e-2

    nudged = step.state._replace(params=jax.tree.map(lambda x: 1.05 * x, step.state.params))
    assert step._replace(state=nudged).disagreement(peer)[1] > 1e-2


def test_pytorch_attacks_a_batch_as_we_do():
    attack = contests.Attack(paper_graphs.patches(*paper_graphs.synthetic_graph(200), 100, 2))
    assert max(attack.disagreement(attack.peer())) < 1e-3
    weaker = attack.peer()
    weaker.rates = weaker.rates[:3]
    assert attack.disagreement(weaker)[1] > 0.1

import jax
import numpy as np
import optax
import pytest

from graphst_jax import NonFiniteError
from graphst_jax.city.losses import TERMS

KEY = jax.random.key(0)
SHARED = {"features", "encoder", "augmenter/mean", "augmenter/log_std", "augmenter/offset"}
MOVED = {
    "contrast": SHARED | {"head"},
    "adversarial": SHARED | {"head"},
    "cross_view": SHARED | {"terms"},
    "reconstruction": SHARED,  # the reward passes no gradient to the head
    "information": SHARED,
    "restore": {"restorer"},
}


@pytest.fixture(scope="module")
def batch(run):
    return jax.jit(type(run.data).draw)(run.data, KEY)


@pytest.mark.parametrize("term", TERMS)
def test_each_term_moves_the_weights_it_should(run, batch, term):
    gradients = jax.jit(jax.grad(lambda p: run.model.losses(p, batch, KEY)[term]))(run.start.params)
    for path, gradient in jax.tree.leaves_with_path(gradients):
        name = jax.tree_util.keystr(path, simple=True, separator="/")
        if not name.endswith("weigh/output/bias"):  # a softmax ignores a common offset
            assert bool(np.abs(gradient).max() > 0) == name.startswith(tuple(MOVED[term])), name


def test_no_gradient_passes_through_the_attack(run, batch):
    block = jax.tree.map(lambda x: x[0], batch)

    def size(params):
        return optax.tree.norm(run.model.record(params, block, KEY).perturbation)

    value, gradients = jax.jit(jax.value_and_grad(size))(run.start.params)
    assert value > 0
    assert optax.tree.norm(gradients) == 0


def test_vmapped_equals_looped(run, batch):
    def summed(losses):
        return jax.jit(jax.value_and_grad(lambda *args: sum(losses(*args).values())))

    one = summed(run.model.block_losses)
    looped = [
        one(run.start.params, jax.tree.map(lambda x, i=i: x[i], batch), key)
        for i, key in enumerate(jax.random.split(KEY, 3))
    ]
    assert len({float(loss) for loss, _ in looped}) == 3
    jax.tree.map(
        lambda together, *apart: np.testing.assert_allclose(
            together, np.mean(apart, axis=0), rtol=1e-3, atol=1e-5
        ),
        summed(run.model.losses)(run.start.params, batch, KEY),
        *looped,
    )


def test_the_final_sparse_pass_equals_the_dense_one(run):
    params, data = run.start.params, run.data
    whole = data.replace(cutter=data.cutter.replace(max_edges=len(data.cutter.graph.edges)))
    clean = jax.jit(lambda: run.model.record(params, whole.cut(np.arange(16)), KEY).clean)()
    pooled = np.asarray(clean).reshape(16, 4, -1).mean(axis=1)
    final = jax.jit(run.model.embed)(params, data.cutter.graph, data.regions, data.neighbours)[1]
    np.testing.assert_allclose(final, pooled, atol=1e-4)


def test_embeddings_that_overflow_are_refused(run):
    with pytest.raises(NonFiniteError, match="final embeddings"):
        run.finish(jax.tree.map(lambda x: 1e15 * x, run.start.params))


@pytest.mark.parametrize("platform", ["cpu", "cuda", "tpu"])
def test_the_step_lowers_with_no_call_to_the_host(run, platform):
    traced = jax.jit(run.trainer.step).trace(run.start, run.data, KEY)
    program = traced.lower(lowering_platforms=(platform,)).as_text()
    assert "dot_general" in program
    assert not any(word in program for word in ("callback", "infeed", "outfeed", "stablehlo.send"))

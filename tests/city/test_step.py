import dataclasses

import jax
import numpy as np
import optax
import pytest

from graphst_jax import NonFiniteError, RecoveryConfig, simulate_metro
from graphst_jax.city.losses import TERMS
from graphst_jax.recovery.metro.article import ArticleLearner
from graphst_jax.recovery.metro.linear import StepPairs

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
def block(run):
    return jax.jit(type(run.data).draw)(run.data, KEY)


@pytest.mark.parametrize("term", TERMS)
def test_each_term_moves_the_weights_it_should(run, block, term):
    gradients = jax.jit(jax.grad(lambda p: run.model.losses(p, block, KEY)[term]))(run.start.params)
    for path, gradient in jax.tree.leaves_with_path(gradients):
        name = jax.tree_util.keystr(path, simple=True, separator="/")
        if not name.endswith("weigh/output/bias"):  # a softmax ignores a common offset
            assert bool(np.abs(gradient).max() > 0) == name.startswith(tuple(MOVED[term])), name


def test_no_gradient_passes_through_the_attack(run, block):
    def size(params):
        return optax.tree.norm(run.model.record(params, block, KEY).perturbation)

    value, gradients = jax.jit(jax.value_and_grad(size))(run.start.params)
    assert value > 0
    assert optax.tree.norm(gradients) == 0


def test_a_step_is_the_mean_over_its_blocks_in_turn_or_vmapped(run):
    one = dataclasses.replace(run.trainer, batch=1).gradients
    params, keys = run.start.params, jax.random.split(KEY, 3)
    gradients, infos = jax.jit(jax.vmap(one, (None, None, 0)))(params, run.data, keys)
    assert len(set(infos.loss.tolist())) == 3
    together, info = jax.jit(run.trainer.gradients)(params, run.data, KEY)
    jax.tree.map(
        lambda mean, each: np.testing.assert_allclose(mean, each.mean(0), rtol=1e-3, atol=1e-5),
        (together, info.terms),
        (gradients, infos.terms),
    )


def test_bfloat16_rounds_the_products_and_keeps_the_gradient(run):
    exact, rounded = (
        jax.jit(dataclasses.replace(run.trainer, precision=precision).gradients)(
            run.start.params, run.data, KEY
        )[0]
        for precision in ("float32", "bfloat16")
    )
    error = optax.tree.norm(optax.tree.sub(exact, rounded)) / optax.tree.norm(exact)
    assert 1e-4 < error < 0.1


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


def city_step(run):
    return run.trainer.step, (run.start, run.data, KEY)


def metro_step(_):
    pairs = StepPairs.of(simulate_metro(episodes=4).series)
    learner = ArticleLearner(pairs.inputs.shape[1], RecoveryConfig(method="embedding"))
    trainer = learner.trainer()
    return trainer.step, (trainer.init(learner.init(KEY, pairs)), pairs, KEY)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
@pytest.mark.parametrize("half", [city_step, metro_step])
def test_the_step_exports_with_no_call_to_the_host(run, half, platform):
    step, arguments = half(run)
    program = jax.export.export(jax.jit(step), platforms=[platform])(*arguments).mlir_module()
    assert "dot_general" in program
    assert not any(word in program for word in ("callback", "infeed", "outfeed", "stablehlo.send"))

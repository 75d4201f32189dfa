"""Every array and term of a step against a NumPy statement of its equation."""

import dataclasses
import itertools
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import optax
import oracles
import pytest
from scipy.special import expit, softmax

from graphst_jax.city.contrast import info_nce
from graphst_jax.city.model import BlockKeys

KEY = jax.random.key(5)


@pytest.fixture(scope="module")
def step(run):
    block = run.data.cut(run.data.patches[0])
    block = block.replace(has_view=block.has_view.at[1, 0].set(False).at[2, 1].set(False))

    @jax.jit
    def compute(params):
        record = run.model.record(params, block, KEY)
        names = {field.name for field in dataclasses.fields(record)} - {"contrast", "config", "key"}
        arrays = {name: getattr(record, name) for name in names}
        return arrays | {"terms": run.model.losses(params, block, KEY), "params": params}

    return SimpleNamespace(**jax.device_get(compute(run.start.params)), block=block)


def contrast(step, others):
    head = step.params["head"]
    anchors, others = oracles.mlp(head, step.sampled), oracles.mlp(head, others)
    return oracles.info_nce(anchors, others, step.node_region, 0.4)


def test_features_attend_to_neighbours(step):
    weights = step.params["features"]
    for node, region in enumerate(step.node_region):
        near = oracles.mlp(weights["mlp"], np.asarray(step.block.neighbourhoods[region]))
        attention = softmax(near @ (near[0] @ weights["query"]["kernel"]) / 4)
        expected = near[0] + attention @ near @ weights["value"]["kernel"]
        np.testing.assert_allclose(step.features[node], expected, atol=1e-4)


def test_one_encoder_makes_all_four_embeddings(step):
    first, second = step.augmentations
    flips, shift = step.perturbation
    a = step.graph.adjacency
    assert flips.any()
    flipped = step.graph.replace(
        adjacency=a * (1 - flips) + step.graph.typical_weight * (a == 0) * flips
    )
    for embeddings, graph, features in (
        (step.clean, step.graph, step.features),
        (step.sampled, first.graph, first.features),
        (step.resampled, second.graph, second.features),
        (step.attacked, flipped, step.features + shift),
    ):
        expected = oracles.encode(step.params["encoder"], graph, features)
        np.testing.assert_allclose(embeddings, expected, atol=1e-4)


def test_augmentations_are_gaussian_samples_and_their_decoded_graphs(step):
    weights, a = step.params["augmenter"], step.graph.adjacency
    std = np.exp(oracles.mlp(weights["log_std"], step.clean) - 1)
    for augmentation, key in zip(step.augmentations, BlockKeys.split(KEY)[:2], strict=True):
        z = oracles.mlp(weights["mean"], step.clean) + std * np.asarray(
            jax.random.normal(key, std.shape)
        )
        np.testing.assert_allclose(augmentation.features, z, atol=1e-4)

        logits = (z - z.mean(0)) @ (z - z.mean(0)).T / 4 + weights["offset"]
        absent = (a == 0) & ~np.eye(len(a), dtype=bool)
        odds = ((a > 0).sum() + 1) / (absent.sum() + 1)
        added = step.graph.typical_weight * absent * expit(logits + np.log(odds))
        np.testing.assert_allclose(
            augmentation.graph.adjacency, a * expit(logits) + added, atol=1e-4
        )


def test_contrast_and_adversarial(step):
    assert step.terms["contrast"] == pytest.approx(contrast(step, step.resampled).mean(), rel=1e-5)
    assert step.terms["adversarial"] == pytest.approx(
        contrast(step, step.attacked).mean(), rel=1e-5
    )


def test_cross_view(step):
    losses, scores = [], []
    for views in itertools.combinations(range(3), 2):
        shared = np.flatnonzero(step.has_view[:, views].all(axis=1))
        first, second = (
            np.array(
                [
                    step.sampled[(step.node_region == r) & (step.node_view == v)].mean(0)
                    for r in shared
                ]
            )
            for v in views
        )
        losses.append(oracles.info_nce(first, second, shared, 0.4).mean())
        scores += [
            *oracles.mlp(step.params["terms"]["cross_view"]["weigh"], (first * second).mean(0))
        ]
    assert step.terms["cross_view"] == pytest.approx(
        (0.1 + 0.7 * softmax(scores)) @ losses, rel=1e-5
    )


def test_reconstruction_with_its_reward(step):
    mean, log_std, logits = (x.astype(float) for x in step.augmentations[0].posterior)
    losses = contrast(step, step.resampled)
    reward = np.where(losses > losses.mean(), 1, 0.01)
    edges = step.graph.adjacency > 0
    absent = ~edges & ~np.eye(len(edges), dtype=bool)
    on_edges = (-reward[:, None] * np.log(expit(logits)))[edges].mean()
    off_edges = (-reward[:, None] * np.log(expit(-logits)))[absent].mean()
    variance = np.exp(log_std) ** 2
    divergence = 0.5 * (variance + mean**2 - 1 - np.log(variance)).sum(1)
    expected = (on_edges + off_edges) / 2 + (reward * divergence).mean() / len(edges)
    assert step.terms["reconstruction"] == pytest.approx(expected, rel=1e-4)


def test_information(step):
    def s(first, second):
        return np.exp(np.array(list(map(oracles.cos, first, second, strict=True))) / 0.4)

    s1, s2, s3 = (
        s(step.sampled, step.resampled),
        s(step.sampled, step.clean),
        s(step.resampled, step.clean),
    )
    expected = np.maximum(2 * s1 - s2 - s3, 0).mean()
    assert expected > 0
    assert step.terms["information"] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("temperature", [0.02, 0.4])
@pytest.mark.parametrize("argnums", [0, 1, (0, 1)])
def test_info_nce_has_the_gradient_of_a_cross_entropy(temperature, argnums):
    pair = jax.random.normal(KEY, (2, 12, 6))
    region = jnp.arange(12) // 3
    negatives = region[:, None] != region

    def plain(a, b):
        logits = optax.cosine_similarity(a[:, None], b[None]) / temperature
        logits = jnp.where(negatives | jnp.eye(12, dtype=bool), logits, -jnp.inf)
        return optax.softmax_cross_entropy_with_integer_labels(logits, jnp.arange(12)).mean()

    def ours(a, b):
        return info_nce(a, b, negatives, temperature).mean()

    got, expected = (jax.jit(jax.value_and_grad(f, argnums))(*pair) for f in (ours, plain))
    np.testing.assert_allclose(got[0], expected[0], rtol=1e-5)
    np.testing.assert_allclose(got[1], expected[1], atol=1e-4)

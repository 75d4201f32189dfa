"""The paper's equations in plain NumPy, a node at a time where that is clearest."""

import numpy as np
from scipy.special import logsumexp

from graphst_jax.graphs.blocks import Block


def random_block(nodes, *, directed, seed=0, density=0.25):
    rng = np.random.default_rng(seed)
    weights = (rng.random((nodes, nodes)) < density) * rng.uniform(0.5, 2, (nodes, nodes))
    np.fill_diagonal(weights, 0)
    if not directed:
        weights = np.triu(weights) + np.triu(weights).T
    weights, zeros = weights.astype(np.float32), np.zeros(nodes, np.float32)
    return Block(weights, zeros, zeros, np.median(weights[weights > 0]), directed)


def normalised(adjacency, outside_in=0, outside_out=0):
    looped = np.asarray(adjacency, float) + np.eye(len(adjacency))
    return (
        np.diag((looped.sum(1) + outside_in) ** -0.5)
        @ looped
        @ np.diag((looped.sum(0) + outside_out) ** -0.5)
    )


def encode(weights, block, features):
    operator = normalised(block.adjacency, block.outside_in, block.outside_out)
    layers = [np.asarray(features, float)]
    for index in range(len(weights)):
        layers.append(np.maximum(operator @ layers[-1] @ weights[f"layer_{index}"]["kernel"], 0))
    return sum(layers)


def mlp(weights, x):
    hidden = np.maximum(x @ weights["hidden"]["kernel"] + weights["hidden"]["bias"], 0)
    return hidden @ weights["output"]["kernel"] + weights["output"]["bias"]


def cos(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def info_nce(anchors, others, region, temperature):
    losses = []
    for i, anchor in enumerate(anchors):
        rivals = [j for j in range(len(others)) if j == i or region[j] != region[i]]
        scores = [cos(anchor, others[j]) / temperature for j in rivals]
        losses.append(logsumexp(scores) - cos(anchor, others[i]) / temperature)
    return np.array(losses)

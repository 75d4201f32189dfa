"""Adversarial training on a graph that is no city: two communities, and a label for each node."""

import jax
import jax.numpy as jnp
import jraph
import numpy as np
import optax

import graphst_jax as gj

rng, nodes = np.random.default_rng(0), 200
labels = np.arange(nodes) % 2
upper = np.triu(rng.random((nodes, nodes)) < np.where(labels[:, None] == labels, 0.08, 0.01), 1)
senders, receivers = np.nonzero(upper | upper.T)
features = rng.normal(size=(nodes, 64)) + 0.5 * labels[:, None]  # many faint clues
features[:, 0] += 2 * labels  # and a strong one
sizes = {"n_node": np.array([nodes]), "n_edge": np.array([len(senders)])}
graph = jraph.GraphsTuple(features - features.mean(0), None, receivers, senders, None, **sizes)
graph = gj.with_candidate_edges(graph, 1000, undirected=True)  # pairs that the attack may link
budget = gj.Budget(edges=0.1, features=0.4)


def logits(weights: jax.Array, graph: jraph.GraphsTuple) -> jax.Array:
    scores = graph.nodes @ weights
    heard = jraph.segment_sum(graph.edges * scores[graph.senders], graph.receivers, nodes)
    return (scores + heard) / (1 + jraph.segment_sum(graph.edges, graph.receivers, nodes))


def loss(weights: jax.Array, graph: jraph.GraphsTuple) -> jax.Array:
    return optax.sigmoid_binary_cross_entropy(logits(weights, graph), labels).mean()


@jax.jit
def worst(weights: jax.Array, graph: jraph.GraphsTuple, key: jax.Array) -> jraph.GraphsTuple:
    return gj.attack(lambda near: loss(weights, near), graph, key, budget, undirected=True)


def train(adversarial: bool) -> jax.Array:
    weights, gradient = jnp.zeros(64), jax.jit(jax.grad(loss))
    for key in jax.random.split(jax.random.key(0), 200):
        weights -= 0.2 * gradient(weights, worst(weights, graph, key) if adversarial else graph)
    return weights


def accuracy(weights: jax.Array, graph: jraph.GraphsTuple) -> float:
    return float(np.mean((logits(weights, graph) > 0) == labels))


trained = {"Plain training": train(False), "Adversarial training": train(True)}
for name, weights in trained.items():
    attacked = accuracy(weights, worst(weights, graph, jax.random.key(1)))
    print(f"{name}: {accuracy(weights, graph):.0%} right, and {attacked:.0%} under the attack")

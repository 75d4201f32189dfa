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
features = rng.normal(size=(nodes, 64)) + 0.25 * labels[:, None]  # many faint clues
features[:, 0] += 2 * labels  # and a strong one
sizes = {"n_node": np.array([nodes]), "n_edge": np.array([len(senders)])}
graph = jraph.GraphsTuple(features - features.mean(0), None, receivers, senders, None, **sizes)
graph = gj.with_candidate_edges(graph, 1000, undirected=True)  # pairs that the attack may link
budget = gj.Budget(edges=0.1, features=0.25)


def logits(weights: jax.Array, graph: jraph.GraphsTuple) -> jax.Array:
    scores = graph.nodes @ weights
    heard = jraph.segment_sum(graph.edges * scores[graph.senders], graph.receivers, nodes)
    return (scores + heard) / (1 + jraph.segment_sum(graph.edges, graph.receivers, nodes))


def loss(weights: jax.Array, graph: jraph.GraphsTuple) -> jax.Array:
    return optax.sigmoid_binary_cross_entropy(logits(weights, graph), labels).mean()


def worst_graph(weights: jax.Array, key: jax.Array) -> jraph.GraphsTuple:
    return gj.attack(lambda graph: loss(weights, graph), graph, key, budget, undirected=True)


def train(adversarial: bool) -> jax.Array:
    def step(weights: jax.Array, key: jax.Array) -> tuple[jax.Array, None]:
        seen = worst_graph(weights, key) if adversarial else graph
        return weights - 0.5 * jax.grad(loss)(weights, seen), None

    return jax.lax.scan(step, jnp.zeros(64), jax.random.split(jax.random.key(0), 200))[0]


for adversarial in (False, True):
    weights = train(adversarial)
    attacked = jax.jit(worst_graph)(weights, jax.random.key(1))
    accuracy = np.mean((logits(weights, attacked) > 0) == labels)
    print(
        f"Trained {'with' if adversarial else 'without'} the attack: {accuracy:.0%} right under it"
    )

"""Random walks, and the skip-gram loss on the nodes that they bring together."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from scipy import sparse

_PAIRS = 2048
_SHARED_NEGATIVES = 64


class Corpus(NamedTuple):
    """(walks, length) nodes, and each node's chance to be drawn as a negative."""

    walks: np.ndarray
    noise: np.ndarray

    @classmethod
    def of(cls, walks: np.ndarray, nodes: int) -> Self:
        """A node is a negative in proportion to its count to the power 0.75, as in word2vec."""
        noise = np.bincount(walks.ravel(), minlength=nodes) ** 0.75
        return cls(walks, (noise / noise.sum()).astype(np.float32))


def walk(
    weights: sparse.csr_array,
    starts: np.ndarray,
    length: int,
    seed: int,
    *,
    p: float = 1.0,
    q: float = 1.0,
) -> Corpus:
    """Steps in proportion to weight, times 1/p for going back and 1/q for going further away."""
    rng, nodes = np.random.default_rng(seed), weights.shape[0]
    weights = sparse.csr_array(weights + sparse.diags_array((weights.sum(axis=1) == 0) * 1.0))
    reached = np.concatenate([[0], np.cumsum(weights.data, dtype=float)])
    walks = np.repeat(starts[:, None], length, axis=1).astype(np.int32)
    for step in range(1, length):
        waiting = np.arange(len(walks))
        while len(waiting):  # the second-order bias is met by rejection
            first, end = (weights.indptr[walks[waiting, step - 1] + past] for past in (0, 1))
            edge = np.searchsorted(reached, rng.uniform(reached[first], reached[end]), "right") - 1
            walks[waiting, step] = there = weights.indices[edge.clip(first, end - 1)]
            if step == 1 or p == q == 1:
                break
            before = walks[waiting, step - 2]
            bias = np.where(there == before, 1 / p, np.where(weights[before, there] > 0, 1, 1 / q))
            waiting = waiting[rng.uniform(0, max(1, 1 / p, 1 / q), len(waiting)) > bias]
    return Corpus.of(walks, nodes)


def skip_gram(
    words: jax.Array,
    contexts: jax.Array,
    corpus: Corpus,
    key: jax.Array,
    window: int,
    negatives: int,
) -> jax.Array:
    """On a sample of pairs, which share one draw of noise that weighs as `negatives` each."""
    keys, walks = jax.random.split(key, 5), jnp.asarray(corpus.walks)
    count, length = walks.shape
    row = jax.random.randint(keys[0], (_PAIRS,), 0, count)
    gap = jax.random.randint(keys[1], (_PAIRS,), 1, min(window + 1, length))
    early = jax.random.randint(keys[2], (_PAIRS,), 0, length - gap)
    forward = jax.random.bernoulli(keys[3], shape=(_PAIRS,))
    word = words[walks[row, early + gap * ~forward]]
    context = contexts[walks[row, early + gap * forward]]
    noise = contexts[jax.random.choice(keys[4], len(words), (_SHARED_NEGATIVES,), p=corpus.noise)]
    near, far = jnp.sum(word * context, axis=1), word @ noise.T
    return nn.softplus(-near).mean() + negatives * nn.softplus(far).mean()


class WalkVectors(nn.Module):
    """A free vector per node. A region's nodes are consecutive, and it gets their mean."""

    regions: int
    nodes: int
    width: int
    window: int

    def setup(self) -> None:
        shape = (2, self.nodes, self.width)
        self.vectors = self.param("vectors", nn.initializers.normal(0.5 / self.width), shape)

    def losses(self, corpus: Corpus, key: jax.Array) -> dict[str, jax.Array]:
        words, contexts = self.vectors
        return {"skip_gram": skip_gram(words, contexts, corpus, key, self.window, negatives=5)}

    def embed(self, _: Any) -> jax.Array:
        return self.vectors[0].reshape(self.regions, -1, self.width).mean(axis=1)

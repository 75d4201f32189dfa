"""The attack on any `jraph.GraphsTuple`, for any differentiable loss."""

import dataclasses
from collections.abc import Callable
from typing import Any, Self

import jax
import jax.numpy as jnp
import jraph
import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.graphs.ascent import Perturbation, ascend
from graphst_jax.graphs.budget import Budget
from graphst_jax.graphs.projection import project_box_budget

GraphLoss = Callable[[jraph.GraphsTuple], jax.Array]


def attack(
    loss: GraphLoss,
    graph: jraph.GraphsTuple,
    key: jax.Array | None,
    budget: Budget = Budget(),  # noqa: B008
    *,
    undirected: bool = False,
) -> jraph.GraphsTuple:
    """The graph within `budget` of `graph` on which `loss` is highest, by projected ascent.

    It is a pure function that keeps every shape, so it works under `jit` and `vmap`. A flipped edge
    gets the weight zero. An edge of weight zero is a candidate, and gets its graph's median when it
    is flipped: see `with_candidate_edges`. The edge budget holds after rounding, and in a batch it
    holds for each graph. No gradient passes through the perturbation.

    Args:
        loss: From a graph to a scalar. It must weigh its messages by `graph.edges`, or else only
            the features can be attacked.
        graph: One graph or a batch. `edges` holds (edges,) weights, or (edges, ...) features, or
            None for weights of 1. Each floating-point array in `nodes` is shifted.
        key: For rounding the flips to 0 or 1. With None they stay fractions.
        budget: The bounds and the steps.
        undirected: Whether each edge is listed in both directions, which then flip together.

    Returns:
        `graph` with other `edges` and `nodes`.

    Raises:
        InputError: If the graph has no edges, or the loss is not a scalar.

    Example:
        >>> import jax, jax.numpy as jnp, jraph
        >>> import graphst_jax as gj
        >>> ring = jraph.GraphsTuple(
        ...     nodes=jnp.ones((10, 2)), edges=jnp.ones(10), globals=None,
        ...     senders=jnp.arange(10), receivers=(jnp.arange(10) + 1) % 10,
        ...     n_node=jnp.array([10]), n_edge=jnp.array([10]))
        >>> def loss(graph):  # is higher without the edges into nodes 0 and 1
        ...     return -jnp.sum(graph.edges * (graph.receivers < 2))
        >>> attacked = gj.attack(loss, ring, jax.random.key(0), gj.Budget(edges=0.2))
        >>> sorted(attacked.receivers[attacked.edges == 0].tolist())
        [0, 1]
    """
    graph = _weighted(graph)
    value = jax.eval_shape(loss, graph)
    if getattr(value, "shape", None) != ():
        found = f"shape {value.shape}" if hasattr(value, "shape") else f"a {type(value).__name__}"
        raise InputError(f"The loss must return a scalar, not {found}.")
    target = _GraphTarget.of(loss, jax.lax.stop_gradient(graph), undirected)
    flips, shift = jax.lax.stop_gradient(ascend(target, target.unperturbed, budget))
    if key is not None:
        flips = target.rounded(key, flips, budget.edges)
    return target.perturbed(graph, Perturbation(flips, shift))


def with_candidate_edges(
    graph: jraph.GraphsTuple, count: int, *, seed: int = 0, undirected: bool = False
) -> jraph.GraphsTuple:
    """`graph` with random edges of weight zero, which `attack` may switch on. Not for `jit`.

    Args:
        graph: One graph or a batch, with `edges` as for `attack`.
        count: The new pairs in each graph, or all of its unlinked pairs if those are fewer.
        seed: For the choice of pairs.
        undirected: Whether to list each new pair in both directions.

    Returns:
        The same nodes, with each graph's new edges after its own.

    Raises:
        InputError: If the graph has no edges.

    Example:
        >>> import jraph, numpy as np
        >>> import graphst_jax as gj
        >>> path = jraph.GraphsTuple(None, None, np.array([1, 2]), np.array([0, 1]), None,
        ...                          n_node=np.array([3]), n_edge=np.array([2]))
        >>> gj.with_candidate_edges(path, 3).edges.tolist()
        [1.0, 1.0, 0.0, 0.0, 0.0]
    """
    rng, parts = np.random.default_rng(seed), []
    for part in jraph.unbatch_np(jax.tree.map(np.array, _weighted(graph))):
        senders, receivers = _unlinked_pairs(part, count, rng, undirected)
        new = len(senders)
        parts.append(
            part._replace(
                edges=jax.tree.map(
                    lambda x, new=new: np.pad(x, [(0, new)] + [(0, 0)] * (x.ndim - 1)), part.edges
                ),
                senders=np.append(part.senders, senders).astype(np.int32),
                receivers=np.append(part.receivers, receivers).astype(np.int32),
                n_edge=part.n_edge + new,
            )
        )
    return jraph.batch_np(parts)


def _unlinked_pairs(
    graph: jraph.GraphsTuple, count: int, rng: np.random.Generator, undirected: bool
) -> tuple[np.ndarray, np.ndarray]:
    nodes, sides = int(graph.n_node[0]), 1 + undirected
    taken = graph.senders.astype(np.int64) * nodes + graph.receivers
    # Enough draws to leave `count`, unless nearly every pair is drawn anyway.
    draws = min(nodes**2, 2 * sides * (count + len(taken) + nodes))
    pairs = rng.choice(nodes**2, draws, replace=False)
    senders, receivers = np.divmod(pairs[~np.isin(pairs, taken)], nodes)
    kept = np.flatnonzero(senders < receivers if undirected else senders != receivers)[:count]
    senders, receivers = senders[kept], receivers[kept]
    if undirected:
        return np.append(senders, receivers), np.append(receivers, senders)
    return senders, receivers


def _weighted(graph: jraph.GraphsTuple) -> jraph.GraphsTuple:
    """With floating-point `edges`, for the flips to scale."""
    if not isinstance(graph, jraph.GraphsTuple):
        raise InputError(f"The graph must be a jraph.GraphsTuple, not a {type(graph).__name__}.")
    if graph.senders is None or not len(graph.senders):
        raise InputError("The graph has no edges, so there is nothing to flip.")
    edges = jnp.ones(len(graph.senders)) if graph.edges is None else graph.edges
    if not _floats(edges):
        edges = jax.tree.map(lambda x: jnp.asarray(x, float), edges)
    return graph._replace(edges=edges)


def _is_float(array: Any) -> bool:
    return jnp.issubdtype(jnp.result_type(array), jnp.floating)


def _floats(tree: Any) -> list[jax.Array]:
    return [jnp.asarray(leaf) for leaf in jax.tree.leaves(tree) if _is_float(leaf)]


def _added(tree: Any, changes: list[jax.Array]) -> Any:
    """Adds one of `changes` to each floating-point array in turn."""
    remaining = iter(changes)
    return jax.tree.map(lambda leaf: leaf + next(remaining) if _is_float(leaf) else leaf, tree)


def _per_row(values: jax.Array, like: jax.Array) -> jax.Array:
    return values.reshape(-1, *[1] * (like.ndim - 1)).astype(like.dtype)


def _medians(
    weights: jax.Array, linked: jax.Array, graph_of: jax.Array, n_edge: jax.Array
) -> jax.Array:
    """For each edge, the median of the `linked` weights in its graph."""
    keys = [jnp.broadcast_to(_per_row(key, weights), weights.shape) for key in (graph_of, ~linked)]
    ascending = jax.lax.sort([*keys, weights], dimension=0, num_keys=3)[-1]
    first = jnp.cumsum(n_edge) - n_edge
    count = jraph.segment_sum(linked.astype(int), graph_of, len(n_edge)).clip(1)
    return (ascending[first + (count - 1) // 2] + ascending[first + count // 2])[graph_of] / 2


@dataclasses.dataclass(frozen=True)
class _GraphTarget:
    """Each array has a row per edge.

    Attributes:
        linked: Whether the edge is real, and no candidate.
        graph_of: Which graph of the batch it is in.
        reverse: The edge that flips with it, or itself.
        flip_changes: What a whole flip adds to each floating-point array of `graph.edges`.
    """

    loss: GraphLoss
    graph: jraph.GraphsTuple
    linked: jax.Array
    graph_of: jax.Array
    reverse: jax.Array
    flip_changes: list[jax.Array]

    @classmethod
    def of(cls, loss: GraphLoss, graph: jraph.GraphsTuple, undirected: bool) -> Self:
        count, weights = len(graph.senders), _floats(graph.edges)
        linked = jnp.hstack([x.reshape(count, -1) != 0 for x in weights]).any(axis=1)
        graph_of = jnp.repeat(
            jnp.arange(len(graph.n_edge)), graph.n_edge, total_repeat_length=count
        )
        reverse = jnp.arange(count)
        if undirected:  # sorted by either end, the two directions of an edge take the same place
            ends = graph.senders, graph.receivers
            reverse = reverse.at[jnp.lexsort(ends)].set(jnp.lexsort(ends[::-1]))

        def flip_change(weight: jax.Array) -> jax.Array:
            is_linked = _per_row(linked, weight) > 0
            return jnp.where(is_linked, -weight, _medians(weight, linked, graph_of, graph.n_edge))

        return cls(loss, graph, linked, graph_of, reverse, list(map(flip_change, weights)))

    @property
    def unperturbed(self) -> Perturbation:
        shift = [jnp.zeros_like(features) for features in _floats(self.graph.nodes)]
        return Perturbation(jnp.zeros(len(self.linked)), shift)

    def perturbed(self, graph: jraph.GraphsTuple, by: Perturbation) -> jraph.GraphsTuple:
        changes = [change * _per_row(by.flips, change) for change in self.flip_changes]
        return graph._replace(
            edges=_added(graph.edges, changes), nodes=_added(graph.nodes, by.shift)
        )

    def gradient(self, at: Perturbation | None) -> Perturbation:
        flips, shift = jax.grad(lambda by: self.loss(self.perturbed(self.graph, by)))(
            self.unperturbed if at is None else at
        )
        is_paired = self.reverse != jnp.arange(len(flips))
        return Perturbation(flips + is_paired * flips[self.reverse], shift)

    def mean_size(self, flips: jax.Array) -> jax.Array:
        return (self._sums(jnp.abs(flips)) / jnp.maximum(self.graph.n_edge, 1))[self.graph_of]

    def project(self, flips: jax.Array, share: float) -> jax.Array:
        return project_box_budget(flips, share * self._sums(self.linked), segments=self.graph_of)

    def rounded(self, key: jax.Array, flips: jax.Array, share: float) -> jax.Array:
        """Draws each flip with its probability. Past the budget, the nearest misses are undone."""
        edge = jnp.arange(len(flips))
        leader = jnp.minimum(edge, self.reverse)
        odds = jax.random.uniform(key, flips.shape) / flips.clip(1e-30)
        odds = jnp.where(leader == edge, odds, jnp.inf)
        order = jnp.lexsort((odds, self.graph_of))
        first_edge = jnp.cumsum(self.graph.n_edge) - self.graph.n_edge
        rank = jnp.argsort(order) - first_edge[self.graph_of]
        allowed = jnp.floor(share * self._sums(self.linked & (leader == edge)) * (1 + 1e-6))
        return ((odds < 1) & (flips > 0) & (rank < allowed[self.graph_of]))[leader].astype(float)

    def _sums(self, values: jax.Array) -> jax.Array:
        return jraph.segment_sum(values.astype(float), self.graph_of, len(self.graph.n_edge))

"""The article's two learners: an adjacency matrix trained to predict the next step."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import linen as nn

from graphst_jax.recovery.config import RecoveryConfig
from graphst_jax.recovery.least_squares import product
from graphst_jax.recovery.metro.linear import StepPairs
from graphst_jax.training.objective import Objective, Params, Term, evaluate_terms, init_terms
from graphst_jax.training.step import Trainer

_BACKGROUND = 0.01  # the weight that pairs outside a given graph start from


class ForecastRecord(NamedTuple):
    """What a loss term is given. All readings are divided by one standard deviation.

    Attributes:
        key: A random key, new at each step.
        adjacency: (sources, targets) weights, after the positivity map and top-k.
        dense: The same before top-k.
        inputs: (batch, nodes) readings.
        targets: Those of the next step.
        predictions: `inputs @ adjacency`.
        observed: (batch, nodes), false where a target is a filled gap.

    Example:
        >>> import graphst_jax as gj
        >>> def sparse(record: gj.ForecastRecord):
        ...     return record.dense.sum()
        >>> metro, losses = gj.simulate_metro(episodes=8), {"sparse": gj.Term(sparse, 1e-4)}
        >>> "sparse" in gj.recover(metro, method="matrix", steps=2, losses=losses).metrics[0]
        True
    """

    key: jax.Array
    adjacency: jax.Array
    dense: jax.Array
    inputs: jax.Array
    targets: jax.Array
    predictions: jax.Array
    observed: jax.Array


def forecast(record: ForecastRecord) -> jax.Array:
    """Mean squared error of the next step."""
    errors = optax.squared_error(record.predictions, record.targets)
    return jnp.sum(errors, where=record.observed) / jnp.maximum(record.observed.sum(), 1)


OBJECTIVE: Objective = {"forecast": Term(forecast)}


class FreeMatrix(nn.Module):
    """One parameter per pair."""

    nodes: int

    @nn.compact
    def __call__(self) -> jax.Array:
        # Uniform in ±1/√nodes, which is the article's Kaiming initialisation with a = 2.23.
        uniform = nn.initializers.variance_scaling(1 / 3, "fan_in", "uniform")
        return self.param("matrix", uniform, (self.nodes, self.nodes))

    @nn.nowrap
    def params_for(self, scores: jax.Array) -> Params:
        return {"matrix": scores}


class NodeEmbeddings(nn.Module):
    """A source and a target vector per node, so that a pair's two directions can differ."""

    nodes: int
    width: int

    @nn.compact
    def __call__(self) -> jax.Array:
        # Their products start with the spread of the free matrix.
        normal = nn.initializers.normal((3 * self.nodes * self.width) ** -0.25)
        source, target = (
            self.param(name, normal, (self.nodes, self.width)) for name in ("source", "target")
        )
        return product(source, target.T)

    @nn.nowrap
    def params_for(self, scores: jax.Array) -> Params:
        """The vectors whose products are nearest to `scores`."""
        left, sizes, right = jnp.linalg.svd(scores)
        roots = jnp.sqrt(sizes)[:, None] * jnp.eye(self.nodes, self.width)
        return {"source": product(left, roots), "target": product(right.T, roots)}


_SCORERS: dict[str, Callable[[int, RecoveryConfig], FreeMatrix | NodeEmbeddings]] = {
    "matrix": lambda nodes, _: FreeMatrix(nodes),
    "embedding": lambda nodes, config: NodeEmbeddings(nodes, config.width),
}


@dataclasses.dataclass(frozen=True)
class ArticleLearner:
    """Pure functions of parameters and step pairs, so that they can be vmapped over runs."""

    nodes: int
    config: RecoveryConfig
    objective: Objective = dataclasses.field(default_factory=lambda: OBJECTIVE)

    @property
    def scorer(self) -> FreeMatrix | NodeEmbeddings:
        return _SCORERS[self.config.method](self.nodes, self.config)

    def trainer(self) -> Trainer:
        rate = optax.cosine_decay_schedule(self.config.learning_rate, max(1, self.config.steps))
        # A short memory, since the first gradients are far larger than the later ones.
        return Trainer(self.losses, self.objective, optax.adam(rate, b2=0.99))

    def init(self, key: jax.Array, pairs: StepPairs, start: jax.Array | None = None) -> Params:
        """Random weights, or those of the (sources, targets) graph `start`."""
        graph_key, term_key = jax.random.split(key)
        if start is None:
            graph = self.scorer.init(graph_key)["params"]
        else:
            # Above zero, where ReLU would pass no gradient, and unequal, for top-k to choose from.
            background = _BACKGROUND * jax.random.uniform(graph_key, start.shape, minval=0.5)
            weights = jnp.maximum(start, background)
            is_exp = self.config.positivity == "exp"
            graph = self.scorer.params_for(jnp.log(weights) if is_exp else weights)
        record = self.record({"graph": graph}, pairs, key)
        return {"graph": graph, "terms": init_terms(self.objective, term_key, record)}

    def adjacency(self, params: Params) -> tuple[jax.Array, jax.Array]:
        """The weights after top-k, and before it."""
        positive = {"relu": jax.nn.relu, "exp": jnp.exp}[self.config.positivity]
        scores: Any = self.scorer.apply({"params": params["graph"]})
        dense = positive(scores)
        kept = keep_largest(dense, self.config.top_k + 1 if self.config.top_k else self.nodes)
        if self.config.gradient == "through":
            # Else a pair that starts at zero or outside the top k can never become an edge.
            carrier = scores if self.config.positivity == "relu" else dense
            kept = jax.lax.stop_gradient(kept) + (carrier - jax.lax.stop_gradient(carrier))
        return kept, dense

    def record(self, params: Params, pairs: StepPairs, key: jax.Array) -> ForecastRecord:
        batch_key, key = jax.random.split(key)
        rows = jax.random.randint(batch_key, (self.config.batch,), 0, len(pairs.inputs))
        inputs, targets, observed = (jnp.asarray(array)[rows] for array in pairs)
        adjacency, dense = self.adjacency(params)
        predictions = product(inputs, adjacency)
        return ForecastRecord(key, adjacency, dense, inputs, targets, predictions, observed)

    def losses(self, params: Params, pairs: StepPairs, key: jax.Array) -> dict[str, jax.Array]:
        return evaluate_terms(self.objective, params["terms"], self.record(params, pairs, key))


def keep_largest(weights: jax.Array, count: int) -> jax.Array:
    """Each row's `count` largest weights, and zero for the rest, which get no gradient."""
    if count >= weights.shape[1]:
        return weights
    columns = jax.lax.top_k(jax.lax.stop_gradient(weights), count)[1]
    return weights * (columns[..., None] == jnp.arange(weights.shape[1])).any(axis=1)


def corrupt(graph: np.ndarray, share: float, seed: int) -> np.ndarray:
    """`graph` with `share` of its edges pointing at another target, one that they did not have."""
    rng, corrupted = np.random.default_rng(seed), np.array(graph)
    taken = (corrupted != 0) | np.eye(len(graph), dtype=bool)
    edges = np.argwhere(taken & ~np.eye(len(graph), dtype=bool))
    for source, target in rng.permutation(edges)[: round(share * len(edges))]:
        if len(free := np.flatnonzero(~taken[source])):
            other = rng.choice(free)
            taken[source, other] = True
            corrupted[source, other], corrupted[source, target] = corrupted[source, target], 0
    return corrupted

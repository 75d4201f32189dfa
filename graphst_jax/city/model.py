"""GraphST as pure functions of weights, blocks and keys."""

import dataclasses
import functools
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import jraph
from flax import struct

from graphst_jax.city.attack import Perturbation, attack, flip
from graphst_jax.city.augmenter import Augmentation, Augmenter, VariationalAugmenter
from graphst_jax.city.config import Config
from graphst_jax.city.contrast import Contrast, info_nce
from graphst_jax.city.losses import objective_of
from graphst_jax.city.networks import MLP, Encoder, RegionFeatures
from graphst_jax.city.record import Lazy, Record
from graphst_jax.city.restorer import Regions, Restorer
from graphst_jax.graphs.blocks import Block
from graphst_jax.graphs.propagation import Propagate, dense_propagation, sparse_propagation
from graphst_jax.training.objective import (
    Changes,
    Objective,
    Params,
    apply_part,
    evaluate_terms,
    init_part,
    init_terms,
)


class CityBlock(struct.PyTreeNode):
    """All nodes of some regions.

    Attributes:
        graph: The edges among the nodes.
        neighbourhoods: (regions, neighbours, inputs) each region's input, then its neighbours'.
        node_region: (nodes,) each node's region, numbered within the block.
        node_view: (nodes,) each node's view.
        has_view: (regions, views) mask of the views in which a region has data.
        regions: What the restorer sees of each region.
    """

    graph: Block
    neighbourhoods: jax.Array
    node_region: jax.Array
    node_view: jax.Array
    has_view: jax.Array
    regions: Regions | None = None


class BlockKeys(NamedTuple):
    """One key for each use of randomness in a block."""

    sampled: jax.Array
    resampled: jax.Array
    rounding: jax.Array
    terms: jax.Array

    @classmethod
    def split(cls, key: jax.Array) -> "BlockKeys":
        return cls(*jax.random.split(key, len(cls._fields)))


@dataclasses.dataclass(frozen=True)
class GraphST:
    """The method's parts. It holds no arrays; its weights are passed to each function.

    `changes` amend the configured terms, as `losses` does in `pretrain`.
    """

    config: Config
    changes: Changes | None = None
    augmenter: Augmenter = dataclasses.field(default_factory=VariationalAugmenter)
    contrast: Contrast = info_nce

    @functools.cached_property
    def objective(self) -> Objective:
        return objective_of(self.config, self.changes)

    @property
    def _features(self) -> RegionFeatures:
        return RegionFeatures(self.config.width)

    @property
    def _encoder(self) -> Encoder:
        return Encoder(self.config.layers)

    @property
    def _head(self) -> MLP:
        return MLP(self.config.width)

    def init(self, key: jax.Array, block: CityBlock) -> Params:
        """Weights for blocks shaped like `block`. The encoder's do not depend on the objective."""
        keys = jax.random.split(key, 5)
        nodes = jnp.zeros((block.graph.size, self.config.width))
        params = {
            "features": init_part(self._features, keys[0], block.neighbourhoods),
            "encoder": init_part(self._encoder, keys[1], dense_propagation(block.graph), nodes),
            "head": init_part(self._head, keys[2], nodes),
            "augmenter": init_part(self.augmenter, keys[3], key, block.graph, nodes),
        }
        if block.regions is not None and block.regions.values.size:
            params["restorer"] = init_part(Restorer(), key, block.regions)
        record = self.record(params, block, key)
        return params | {"terms": init_terms(self.objective, keys[4], record)}

    def record(self, params: Params, block: CityBlock, key: jax.Array) -> Record:
        """Encodes one block four times: clean, under two augmentations, and under attack."""
        chex.assert_shape([block.node_region, block.node_view], (block.graph.size,))
        keys, graph = BlockKeys.split(key), block.graph
        negatives = block.node_region[:, None] != block.node_region

        def encode(graph: Block, features: jax.Array) -> jax.Array:
            return apply_part(self._encoder, params["encoder"], dense_propagation(graph), features)

        def contrast(params: Params, anchors: jax.Array, others: jax.Array) -> jax.Array:
            anchors, others = (apply_part(self._head, params["head"], x) for x in (anchors, others))
            return self.contrast(anchors, others, negatives, self.config.temperature)

        def augmented(key: jax.Array) -> Augmentation:
            return apply_part(self.augmenter, params["augmenter"], key, graph, clean)

        def perturb() -> Perturbation:
            frozen, anchors = jax.lax.stop_gradient((params, sampled()))

            def attacked_loss(propagate: Propagate, features: jax.Array) -> jax.Array:
                attacked = apply_part(self._encoder, frozen["encoder"], propagate, features)
                return contrast(frozen, anchors, attacked).mean()

            return attack(attacked_loss, keys.rounding, graph, features, self.config)

        def rehearse() -> Any:
            if "restorer" not in params:
                return None
            weights, hiding = {"params": params["restorer"]}, jax.random.fold_in(keys.terms, 0)
            return Restorer().apply(weights, block.regions, hiding, method="rehearse")

        features = apply_part(self._features, params["features"], block.neighbourhoods)
        features = features[block.node_region]
        clean = encode(graph, features)
        first, second = (
            Lazy(lambda: augmented(keys.sampled)),
            Lazy(lambda: augmented(keys.resampled)),
        )
        sampled, perturbation = Lazy(lambda: encode(*first()[:2])), Lazy(perturb)
        on_demand: dict[str, Any] = {
            "sampled": sampled,
            "resampled": Lazy(lambda: encode(*second()[:2])),
            "attacked": Lazy(
                lambda: encode(flip(graph, perturbation().flips), features + perturbation().shift)
            ),
            "augmentations": Lazy(lambda: (first(), second())),
            "perturbation": perturbation,
            "restoration": Lazy(rehearse),
        }
        return Record(
            key=keys.terms,
            config=self.config,
            graph=graph,
            features=features,
            clean=clean,
            node_region=block.node_region,
            node_view=block.node_view,
            has_view=block.has_view,
            negatives=negatives,
            contrast=lambda anchors, others: contrast(params, anchors, others),
            **on_demand,
        )

    def attacks(self, params: Params, block: CityBlock) -> bool:
        """Whether any term reads what the attack computes."""
        records = []

        def evaluate(params: Params, block: CityBlock) -> None:
            records.append(self.record(params, block, jax.random.key(0)))
            evaluate_terms(self.objective, params["terms"], records[0])

        jax.eval_shape(evaluate, params, block)
        return records[0].was_read("perturbation")

    def losses(self, params: Params, block: CityBlock, key: jax.Array) -> dict[str, jax.Array]:
        """Each term's value on one block."""
        return evaluate_terms(self.objective, params["terms"], self.record(params, block, key))

    def embed(
        self, params: Params, graph: jraph.GraphsTuple, regions: Regions, partners: jax.Array
    ) -> tuple[Regions, jax.Array]:
        """The regions with their gaps filled, and their (regions, width) encodings.

        One sparse, noiseless pass over the whole graph.
        """
        if "restorer" in params:
            weights = {"params": params["restorer"]}
            regions = Restorer().apply(weights, regions, method="complete")  # type: ignore[assignment]
        node_region = graph.nodes["region"]
        features = apply_part(self._features, params["features"], regions.inputs()[partners])
        propagate = sparse_propagation(graph, len(node_region))
        nodes = apply_part(self._encoder, params["encoder"], propagate, features[node_region])
        return regions, jraph.segment_mean(nodes, node_region, len(partners))

"""The paper's step, as pure functions of weights, blocks and keys."""

import dataclasses
from collections.abc import Callable
from typing import Any, Self

import chex
import jax
import jax.numpy as jnp
import jraph
from flax import struct

from graphst_jax.city.augmenter import Augmentation, Augmenter, VariationalAugmenter
from graphst_jax.city.encoders import Encoder
from graphst_jax.city.model import BlockKeys, GraphST
from graphst_jax.city.multiview.restorer import Restorer, SourceValues
from graphst_jax.city.networks import ConvolutionSum, RegionFeatures
from graphst_jax.city.record import Lazy, Record
from graphst_jax.graphs.ascent import Perturbation
from graphst_jax.graphs.block_attack import attack_block, flip
from graphst_jax.graphs.blocks import Block
from graphst_jax.training.objective import Params, apply_part, init_part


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
    regions: SourceValues | None = None

    @property
    def negatives(self) -> jax.Array:
        """(nodes, nodes) mask of the pairs that belong to different regions."""
        return self.node_region[:, None] != self.node_region

    def draw(self, key: jax.Array) -> Self:
        """A city of one block is cut once, and its step then compiles the same for any edges."""
        return self


@dataclasses.dataclass(frozen=True)
class MultiViewGraphST(GraphST):
    @property
    def _features(self) -> RegionFeatures:
        return RegionFeatures(self.config.width)

    @property
    def _encoder(self) -> Encoder:
        return self._encoder_or(ConvolutionSum(self.config.layers))

    @property
    def _augmenter(self) -> Augmenter:
        return self.augmenter or VariationalAugmenter()

    def record(self, params: Params, block: CityBlock, key: jax.Array) -> Record:
        chex.assert_shape([block.node_region, block.node_view], (block.graph.size,))
        keys, graph = BlockKeys.split(key), block.graph
        encode = self._encoder.on_block(params["encoder"], graph, keys.candidates).encode

        def augmented(key: jax.Array) -> Augmentation:
            return apply_part(self._augmenter, params["augmenter"], key, graph, clean)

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
        sampled = Lazy(lambda: encode(*first()[:2]))
        perturbation = Lazy(lambda: self.attack(params, block, sampled(), features, key))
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
            negatives=block.negatives,
            contrast=self._contrast(params, block.negatives),
            target=None,
            **on_demand,
        )

    def attack(
        self,
        params: Params,
        block: CityBlock,
        anchors: jax.Array,
        features: jax.Array,
        key: jax.Array,
    ) -> Perturbation:
        """Eq. 5: the perturbation under which the nodes are least like their `anchors`."""
        keys, (params, anchors) = BlockKeys.split(key), jax.lax.stop_gradient((params, anchors))

        def loss(encode: Callable[[jax.Array], jax.Array], features: jax.Array) -> jax.Array:
            return self._contrast(params, block.negatives)(anchors, encode(features)).mean()

        encoder = self._encoder.on_block(params["encoder"], block.graph, keys.candidates)
        gradient = encoder.gradient_of(loss)
        return attack_block(gradient, block.graph, features, keys.rounding, self.config.budget)

    def embed(
        self, params: Params, graph: jraph.GraphsTuple, regions: SourceValues, partners: jax.Array
    ) -> tuple[SourceValues, jax.Array]:
        """The regions with their gaps filled, and their (regions, width) encodings.

        One sparse, noiseless pass over the whole graph.
        """
        if "restorer" in params:
            weights = {"params": params["restorer"]}
            regions = Restorer().apply(weights, regions, method="complete")  # type: ignore[assignment]
        node_region = graph.nodes["region"]
        features = apply_part(self._features, params["features"], regions.inputs()[partners])
        nodes = self._encoder.on_graph(params.get("encoder", {}), graph, features[node_region])
        return regions, jraph.segment_mean(nodes, node_region, len(partners))

    def _init_parts(self, key: jax.Array, block: CityBlock) -> Params:
        keys = jax.random.split(key, 5)
        nodes = jnp.zeros((block.graph.size, self.config.width))
        params = {
            "features": init_part(self._features, keys[0], block.neighbourhoods),
            "encoder": self._encoder.init(keys[1], block.graph, nodes),
            "head": init_part(self._head, keys[2], nodes),
            "augmenter": init_part(self._augmenter, keys[3], key, block.graph, nodes),
        }
        if block.regions is not None and block.regions.values.size:
            params["restorer"] = init_part(Restorer(), key, block.regions)
        return params

"""The default's step: recover a region's embedding from thinned, hidden and attacked data.

The target is the best linear map of the whole data, which is also where the networks start.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import jraph
from flax import struct

from graphst_jax.city.augmenter import Augmentation
from graphst_jax.city.encoders import Encoder
from graphst_jax.city.model import BlockKeys, GraphST
from graphst_jax.city.record import Lazy, Record, Restoration
from graphst_jax.city.regional.networks import Denoiser, ResidualEncoder
from graphst_jax.graphs.ascent import Perturbation
from graphst_jax.graphs.block_attack import attack_block, flip
from graphst_jax.graphs.blocks import Block
from graphst_jax.training.objective import Params, apply_part, init_part


class Inputs(struct.PyTreeNode):
    """A row per region.

    Attributes:
        values: What trips, POIs and attributes say, with a mean square of 1. These can be attacked.
        fixed: What the polygons say, and which data there is and how thin it is.
    """

    values: Any
    fixed: Any

    def linear(self, axes: jax.Array) -> jax.Array:
        return jnp.hstack([self.values, self.fixed]) @ axes


class Copy(struct.PyTreeNode):
    """Some regions as one version of the data shows them."""

    graph: Block
    inputs: Inputs


class RegionBlock(struct.PyTreeNode):
    """Some regions in the `whole` data and in two `degraded` copies of it.

    `axes` is the (inputs, width) linear map, and `has_view` is as in the record.
    """

    whole: Copy
    degraded: tuple[Copy, Copy]
    axes: jax.Array
    has_view: jax.Array


@dataclasses.dataclass(frozen=True)
class RegionalGraphST(GraphST):
    @property
    def _encoder(self) -> Encoder:
        return self._encoder_or(ResidualEncoder(self.config.layers))

    def record(self, params: Params, block: RegionBlock, key: jax.Array) -> Record:
        keys, (graph, inputs) = BlockKeys.split(key), (block.whole.graph, block.whole.inputs)
        negatives = ~jnp.eye(graph.size, dtype=bool)
        encode = self._encoder.on_block(params["encoder"], graph, keys.candidates).encode

        def denoised(params: Params, inputs: Inputs) -> jax.Array:
            return _denoised(params, inputs, block.axes)

        def degraded(copy: Copy) -> tuple[Augmentation, jax.Array]:
            features = denoised(params, copy.inputs)
            encoder = self._encoder.on_block(params["encoder"], copy.graph, keys.candidates)
            return Augmentation(copy.graph, features), encoder.encode(copy.graph, features)

        def augmented(augmenter: Any, key: jax.Array) -> tuple[Augmentation, jax.Array]:
            augmentation = apply_part(augmenter, params["augmenter"], key, graph, clean())
            return augmentation, encode(*augmentation[:2])

        def perturb() -> Perturbation:
            frozen = jax.lax.stop_gradient(params)

            def error(encode: Callable[[jax.Array], jax.Array], values: jax.Array) -> jax.Array:
                attacked = encode(denoised(frozen, inputs.replace(values=values)))
                return jnp.mean((attacked - target) ** 2)

            encoder = self._encoder.on_block(frozen["encoder"], graph, keys.candidates)
            budget = self.config.budget._replace(norm="rms")
            gradient = encoder.gradient_of(error)
            return attack_block(gradient, graph, inputs.values, keys.rounding, budget)

        def attacked() -> jax.Array:
            flips, shift = perturbation()
            shifted = inputs.replace(values=inputs.values + shift)
            return encode(flip(graph, flips), denoised(params, shifted))

        def restoration() -> Restoration:
            restored = jnp.stack([copy()[1] for copy in copies], axis=1)
            values = jnp.broadcast_to(target[:, None], restored.shape)
            hidden = jnp.ones(restored.shape[:2], bool)
            return Restoration(values / scale, restored / scale, hidden)

        target, scale = inputs.linear(block.axes), self.config.width**0.5
        features = Lazy(lambda: denoised(params, inputs))
        clean, perturbation = Lazy(lambda: encode(graph, features())), Lazy(perturb)
        first, second = copies = [Lazy(lambda copy=copy: degraded(copy)) for copy in block.degraded]  # type: ignore[misc]
        if self.augmenter is not None:
            first = Lazy(lambda: augmented(self.augmenter, keys.sampled))
            second = Lazy(lambda: augmented(self.augmenter, keys.resampled))
        on_demand: dict[str, Any] = {
            "features": features,
            "clean": clean,
            "sampled": Lazy(lambda: first()[1]),
            "resampled": Lazy(lambda: second()[1]),
            "attacked": Lazy(attacked),
            "augmentations": Lazy(lambda: (first()[0], second()[0])),
            "perturbation": perturbation,
            "restoration": Lazy(restoration),
        }
        return Record(
            key=keys.terms,
            config=self.config,
            graph=graph,
            target=target,
            node_region=jnp.arange(graph.size),
            node_view=jnp.zeros(graph.size, int),
            has_view=block.has_view,
            negatives=negatives,
            contrast=self._contrast(params, negatives),
            **on_demand,
        )

    def embed(
        self, params: Params, graph: jraph.GraphsTuple, inputs: Inputs, axes: jax.Array
    ) -> jax.Array:
        """(regions, width), from one sparse pass over the whole graph."""
        features = _denoised(params, inputs, axes)
        encoded = self._encoder.on_graph(params.get("encoder", {}), graph, features)
        share = self.config.encoder_share
        return share * encoded + (1 - share) * inputs.linear(axes)

    def _init_parts(self, key: jax.Array, block: RegionBlock) -> Params:
        keys, graph, inputs = jax.random.split(key, 5), block.whole.graph, block.whole.inputs
        nodes = jnp.zeros((graph.size, self.config.width))
        return {
            "features": init_part(Denoiser(), keys[0], inputs.values, inputs.fixed, block.axes),
            "encoder": self._encoder.init(keys[1], graph, nodes),
            "head": init_part(self._head, keys[2], nodes),
            "augmenter": init_part(self.augmenter, keys[3], key, graph, nodes),
        }


def _denoised(params: Params, inputs: Inputs, axes: jax.Array) -> jax.Array:
    return apply_part(Denoiser(), params["features"], inputs.values, inputs.fixed, axes)

"""From a `City` to embeddings, in memory."""

import dataclasses
from collections.abc import Sequence
from typing import Self

import jax
import numpy as np
import optax

from graphst_jax.city.config import ATTACK_SETTINGS, LEARNING_RATE, Config
from graphst_jax.city.data.city import City
from graphst_jax.city.features.basis import Basis
from graphst_jax.city.features.batches import Patches
from graphst_jax.city.features.views import unify
from graphst_jax.city.fitted import Model
from graphst_jax.city.model import CityBlock, GraphST
from graphst_jax.city.results.embeddings import Embeddings
from graphst_jax.training.devices import mesh_for
from graphst_jax.training.objective import Params
from graphst_jax.training.step import State, Trainer

Feed = Patches | CityBlock
"""A city of one block is cut once, and its step then compiles the same for any edges."""


@dataclasses.dataclass(frozen=True, eq=False)
class Pretraining:
    """A run that is ready to start: pass its parts to `train`, and the result to `finish`."""

    city: City
    basis: Basis
    model: GraphST
    trainer: Trainer
    data: Patches
    feed: Feed
    start: State
    key: jax.Array

    @classmethod
    def prepare(
        cls, city: City, model: GraphST, optimizer: optax.GradientTransformation | None = None
    ) -> Self:
        """Builds the features, the graph and the first weights. The default optimizer is AdamW."""
        config = model.config
        poi_key, init_key, train_key = jax.random.split(jax.random.key(config.seed), 3)
        basis, data = prepare_graph(city, config, poi_key)
        trainer = trainer_of(model, data.blocks, optimizer)
        block = jax.jit(Patches.draw)(data, init_key)
        start = jax.jit(lambda key, block: trainer.init(model.init(key, block)))(init_key, block)
        feed = block if len(data.patches) == 1 else data
        return cls(city, basis, model, trainer, data, feed, start, train_key)

    @property
    def summary(self) -> str:
        return self.data.summary

    @property
    def unread_settings(self) -> frozenset[str]:
        """Those that have no effect on this run, beyond what its learner declares."""
        if not self.model.config.departures(ATTACK_SETTINGS):
            return frozenset()
        block = jax.eval_shape(Patches.draw, self.data, self.key)
        return frozenset() if self.model.attacks(self.start.params, block) else ATTACK_SETTINGS

    def finish(self, params: Params) -> tuple[Model, Embeddings]:
        arrays = (self.data.cutter.graph, self.data.regions, self.data.neighbours)
        return Model.fit(self.model.config, self.city, self.basis, params, arrays)


def prepare_graph(city: City, config: Config, key: jax.Array) -> tuple[Basis, Patches]:
    basis = Basis.fit(city, config, key)
    graph = unify(city, basis.poi_vectors(city), config)
    return basis, Patches.plan(graph, basis.describe(city, config), config)


def trainer_of(
    model: GraphST, blocks: int, optimizer: optax.GradientTransformation | None = None
) -> Trainer:
    def losses(params: Params, feed: Feed, key: jax.Array) -> dict[str, jax.Array]:
        block_key, noise_key = jax.random.split(key)
        block = feed.draw(block_key) if isinstance(feed, Patches) else feed
        return model.losses(params, block, noise_key)

    config = model.config
    rate = LEARNING_RATE if config.learning_rate is None else config.learning_rate
    optimizer = optimizer or optax.adamw(rate, weight_decay=config.weight_decay)
    return Trainer(losses, model.objective, optimizer, blocks, mesh_for(blocks), config.precision)


def same_shaped(feeds: Sequence[Feed]) -> list[Feed]:
    """One city's feeds, padded with edges that no cut reads: the POI view depends on the seed."""
    pools = [feed for feed in feeds if isinstance(feed, Patches)]
    if not pools:
        return list(feeds)
    most = max(pool.cutter.max_edges for pool in pools)
    pools = [pool.replace(cutter=pool.cutter.replace(max_edges=most)) for pool in pools]

    def padded(array: jax.Array, *peers: jax.Array) -> jax.Array | np.ndarray:
        missing = max(peer.size for peer in peers) - array.size
        return np.pad(array, (0, missing)) if missing else array

    return [jax.tree.map(padded, pool, *pools) for pool in pools]

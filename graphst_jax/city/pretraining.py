"""From a `City` to embeddings, in memory."""

import dataclasses
from typing import Self

import jax
import optax

from graphst_jax.city.batches import Patches
from graphst_jax.city.city import City
from graphst_jax.city.embeddings import Embeddings
from graphst_jax.city.features import Basis
from graphst_jax.city.fitted import Model
from graphst_jax.city.model import CityBlock, GraphST
from graphst_jax.city.views import unify
from graphst_jax.training.objective import Params
from graphst_jax.training.step import State, Trainer


@dataclasses.dataclass(frozen=True, eq=False)
class Pretraining:
    """A run that is ready to start: pass its parts to `train`, and the result to `finish`."""

    city: City
    basis: Basis
    model: GraphST
    trainer: Trainer
    data: Patches
    feed: Patches | CityBlock
    start: State
    key: jax.Array

    @classmethod
    def prepare(
        cls, city: City, model: GraphST, optimizer: optax.GradientTransformation | None = None
    ) -> Self:
        """Builds the features, the graph and the first weights. The default optimizer is AdamW."""
        config = model.config
        poi_key, init_key, train_key = jax.random.split(jax.random.key(config.seed), 3)
        basis = Basis.fit(city, config, poi_key)
        graph = unify(city, basis.poi_vectors(city), config)
        data = Patches.plan(graph, basis.describe(city, config), config)

        def losses(
            params: Params, feed: Patches | CityBlock, key: jax.Array
        ) -> dict[str, jax.Array]:
            batch_key, noise_key = jax.random.split(key)
            batch = feed.draw(batch_key) if isinstance(feed, Patches) else feed
            return model.losses(params, batch, noise_key)

        optimizer = optimizer or optax.adamw(config.learning_rate, weight_decay=config.weight_decay)
        trainer = Trainer(losses, model.objective, optimizer)

        @jax.jit
        def init(key: jax.Array, batch: CityBlock) -> State:
            return trainer.init(model.init(key, jax.tree.map(lambda array: array[0], batch)))

        # A city of one block is cut once, and its step then compiles the same for any edges.
        batch = jax.jit(Patches.draw)(data, init_key)
        feed = batch if len(data.patches) == 1 else data
        return cls(city, basis, model, trainer, data, feed, init(init_key, batch), train_key)

    def finish(self, params: Params) -> tuple[Model, Embeddings]:
        arrays = (self.data.cutter.graph, self.data.regions, self.data.neighbours)
        return Model.fit(self.model.config, self.city, self.basis, params, arrays)

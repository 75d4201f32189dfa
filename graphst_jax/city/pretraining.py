"""From a `City` to embeddings, in memory."""

import dataclasses
from typing import Self

import jax
import numpy as np
import optax

from graphst_jax.city.batches import Patches
from graphst_jax.city.city import City
from graphst_jax.city.features import centre_and_scale, region_inputs
from graphst_jax.city.model import GraphST
from graphst_jax.city.skipgram import embed_pois
from graphst_jax.city.views import unify
from graphst_jax.errors import NonFiniteError
from graphst_jax.training.objective import Params
from graphst_jax.training.step import State, Trainer

# Probes with a fixed penalty depend on scale, so every embedding gets the same one.
MEAN_SQUARE_LENGTH = 5.0


@dataclasses.dataclass(frozen=True, eq=False)
class Pretraining:
    """A run that is ready to start: pass its parts to `train`, and the result to `embed`."""

    model: GraphST
    trainer: Trainer
    data: Patches
    start: State
    key: jax.Array

    @classmethod
    def prepare(
        cls, city: City, model: GraphST, optimizer: optax.GradientTransformation | None = None
    ) -> Self:
        """Builds the features, the graph and the first weights. The default optimizer is AdamW."""
        config = model.config
        poi_key, init_key, train_key = jax.random.split(jax.random.key(config.seed), 3)
        poi_vectors = None
        if city.pois is not None:
            poi_vectors = embed_pois(city.pois, width=config.width, key=poi_key)
        graph = unify(city, poi_vectors, config)
        data = Patches.plan(graph, region_inputs(city, poi_vectors, config), config)

        def losses(params: Params, data: Patches, key: jax.Array) -> dict[str, jax.Array]:
            batch_key, noise_key = jax.random.split(key)
            return model.losses(params, data.draw(batch_key), noise_key)

        optimizer = optimizer or optax.adamw(config.learning_rate, weight_decay=config.weight_decay)
        trainer = Trainer(losses, model.objective, optimizer)

        @jax.jit
        def init(key: jax.Array, data: Patches) -> State:
            return trainer.init(model.init(key, data.cut(data.patches[0])))

        return cls(model, trainer, data, init(init_key, data), train_key)

    def embed(self, params: Params) -> np.ndarray:
        """(regions, width) centred embeddings with a mean squared length of 5."""

        @jax.jit
        def embed(params: Params, data: Patches) -> jax.Array:
            return self.model.embed(params, data.cutter.graph, data.inputs[data.neighbours])

        raw = np.asarray(embed(params, self.data), np.float64)
        if not np.isfinite(raw).all():
            raise NonFiniteError("The final embeddings are not finite. Lower --learning_rate.")
        return centre_and_scale(raw, MEAN_SQUARE_LENGTH).astype(np.float32)

"""The learner of the paper and multiview presets."""

from collections.abc import Mapping

import jax

from graphst_jax.city.config import Config
from graphst_jax.city.data.city import City
from graphst_jax.city.fitted import Model, finite
from graphst_jax.city.multiview.basis import Basis
from graphst_jax.city.multiview.batches import Patches
from graphst_jax.city.multiview.embedder import MultiViewEmbedder, final_pass
from graphst_jax.city.multiview.model import MultiViewGraphST
from graphst_jax.city.multiview.readout import Readout
from graphst_jax.city.multiview.views import unify
from graphst_jax.city.pretraining import GraphSTLearner, Pretraining, Swaps, only_city
from graphst_jax.city.results.embeddings import Embeddings
from graphst_jax.training.objective import Params

DEFAULTS = {"steps": 300, "learning_rate": 5e-4, "feature_bound": 0.04}
_EMBEDDING_PARTS = ("features", "encoder", "restorer")


class MultiViewLearner(GraphSTLearner):
    def defaults(self, cities: Mapping[str, City]) -> Mapping[str, float]:
        return DEFAULTS

    def check(self, cities: Mapping[str, City], config: Config) -> None:
        only_city(cities, f"--terms={config.terms}")

    def prepare(self, cities: Mapping[str, City], config: Config, swaps: Swaps) -> Pretraining:
        (city,), (poi_key, *keys) = (
            cities.values(),
            jax.random.split(jax.random.key(config.seed), 3),
        )
        basis, data = prepare_graph(city, config, poi_key)

        def finish(params: Params) -> tuple[Model, Embeddings]:
            params = {part: params[part] for part in _EMBEDDING_PARTS if part in params}
            arrays = (data.cutter.graph, data.regions, data.neighbours)
            passed = final_pass(config.for_embedding, swaps.encoder, params, basis.spreads, *arrays)
            profile, encoded = map(finite, passed)
            readout = Readout.fit(profile, encoded, config)
            model = Model.of(config, city, MultiViewEmbedder(basis, readout), params, swaps.encoder)
            return model, model.described(city, finite(readout(profile, encoded)))

        return Pretraining.prepare(MultiViewGraphST, config, swaps, data, *keys, finish=finish)


def prepare_graph(city: City, config: Config, key: jax.Array) -> tuple[Basis, Patches]:
    basis = Basis.fit(city, config, key)
    graph = unify(city, basis.poi_vectors(city), config)
    return basis, Patches.plan(graph, basis.describe(city, config), config)

"""The default learner: what it reads, and how it prepares a run on one city or many."""

from collections.abc import Mapping, Set

import jax
import numpy as np
from scipy import sparse

from graphst_jax.city.config import Config
from graphst_jax.city.data.city import City
from graphst_jax.city.data.vocabulary import Vocabulary
from graphst_jax.city.features.geography import Geography
from graphst_jax.city.features.scaling import MEAN_SQUARE_LENGTH, Standard
from graphst_jax.city.fitted import Model, finite
from graphst_jax.city.pretraining import GraphSTLearner, Pretraining, Swaps
from graphst_jax.city.regional.batches import Copies, degraded_copies
from graphst_jax.city.regional.embedder import RegionalEmbedder
from graphst_jax.city.regional.links import region_links
from graphst_jax.city.regional.model import RegionalGraphST
from graphst_jax.city.results.embeddings import Embeddings
from graphst_jax.graphs.blocks import to_jraph
from graphst_jax.training.objective import Params

_ONE_CITY = {"steps": 300, "learning_rate": 2e-3, "feature_bound": 0.5}
# A strong attack wipes out faint traits, which thousands of labelled regions can make use of.
_MANY_CITIES = _ONE_CITY | {"steps": 3000, "feature_bound": 0.1}


class RegionalLearner(GraphSTLearner):
    def defaults(self, cities: Mapping[str, City]) -> Mapping[str, float]:
        return _ONE_CITY if len(cities) == 1 else _MANY_CITIES

    def settings(self, swaps: Swaps) -> Set[str]:
        unread = {"poi_neighbours", "poi_threshold"} | (set() if swaps.losses else {"reward_floor"})
        return super().settings(swaps) - unread

    def check(self, cities: Mapping[str, City], config: Config) -> None:
        if len(cities) > 1:
            Vocabulary.of(cities)

    def prepare(self, cities: Mapping[str, City], config: Config, swaps: Swaps) -> Pretraining:
        vocabulary = Vocabulary.of(cities) if len(cities) > 1 else None
        matched = [vocabulary.matched(city) if vocabulary else city for city in cities.values()]
        geographies = [Geography.of(city, config.geography_neighbours) for city in matched]
        embedder, inputs = RegionalEmbedder.fit(matched, geographies, config)
        links = [region_links(*pair, config) for pair in zip(matched, geographies, strict=True)]
        whole = to_jraph(sparse.block_diag(links, "csr")), jax.tree.map(_stacked, *inputs)

        rng = np.random.default_rng(config.seed)
        versions = [degraded_copies(city, rng, hide=len(cities) > 1) for city in matched]
        for copy in zip(*versions, strict=True) if config.steps else ():
            for city, geography in zip(copy, geographies, strict=True):
                links.append(region_links(city, geography, config))
                inputs.append(embedder.inputs(city, geography, config))
        has_view = np.vstack(list(map(_has_view, matched)))
        data = Copies.plan(links, inputs, embedder.axes, has_view, config)

        def finish(params: Params) -> tuple[Model, Embeddings]:
            params = {part: params[part] for part in ("features", "encoder")}
            vectors = finite(embedder.apply(config, swaps.encoder, params, whole))
            output = Standard.of(vectors, MEAN_SQUARE_LENGTH)
            known = vocabulary or matched[0]
            model = Model.of(config, known, embedder._replace(output=output), params, swaps.encoder)
            if vocabulary is None:
                return model, model.described(matched[0], output(vectors))
            parts = np.split(output(vectors), np.cumsum([city.regions for city in matched])[:-1])
            return model, model.joined(cities, parts)

        keys = jax.random.split(jax.random.key(config.seed))
        return Pretraining.prepare(RegionalGraphST, config, swaps, data, *keys, finish=finish)


def _stacked(*arrays: np.ndarray) -> np.ndarray:
    return np.vstack(arrays)


def _has_view(city: City) -> np.ndarray:
    nowhere = np.zeros(city.regions, bool)
    pois, trips = (city.has_data.get(source, nowhere) for source in ("pois", "trips"))
    return np.column_stack([pois, trips, nowhere | (city.coordinates is not None)])

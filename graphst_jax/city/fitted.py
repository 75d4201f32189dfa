"""A trained model, which embeds its own city and new data for the same regions."""

import dataclasses
import functools
from typing import Self

import jax
import jraph
import numpy as np

from graphst_jax.city.config import Config
from graphst_jax.city.data.alignment import aligned
from graphst_jax.city.data.city import City
from graphst_jax.city.features.basis import Basis, filled_in
from graphst_jax.city.features.batches import attended_partners
from graphst_jax.city.features.gaps import likely_gaps
from graphst_jax.city.features.views import unify
from graphst_jax.city.model import GraphST
from graphst_jax.city.readout import Readout
from graphst_jax.city.restorer import Regions
from graphst_jax.city.results.embeddings import Embeddings
from graphst_jax.errors import NonFiniteError
from graphst_jax.training.devices import in_float32
from graphst_jax.training.objective import Params

EMBEDDING_PARTS = ("features", "encoder", "restorer")

Arrays = tuple[jraph.GraphsTuple, Regions, np.ndarray | jax.Array]
"""A whole city as the final pass takes it: its graph, its regions, and each one's partners."""


@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    """The `city` that it was trained on, and all that was fitted to it."""

    config: Config
    city: City
    basis: Basis
    params: Params
    readout: Readout

    @classmethod
    def fit(
        cls, config: Config, city: City, basis: Basis, params: Params, arrays: Arrays
    ) -> tuple[Self, Embeddings]:
        """Fits the readout to trained `params`. Returns the model and its city's embeddings."""
        params = {part: params[part] for part in EMBEDDING_PARTS if part in params}
        profile, encoded = _finite(_final_pass(config, params, basis.spreads, *arrays))
        model = cls(config, city, basis, params, Readout.fit(profile, encoded, config))
        return model, model._embeddings(city, model.readout(profile, encoded))

    @in_float32
    def embed(self, city: City | None = None, *, empty: str | None = None) -> Embeddings:
        """The model's regions under new data, on the same axes; by default under its own.

        Regions, POI categories and attributes are matched by name. A source that `city` lacks
        altogether is taken from the model's city. `empty` is as in `Config`, and by default as in
        training.
        """
        if empty not in (None, self.config.empty):
            return dataclasses.replace(self, config=self.config.replace(empty=empty)).embed(city)
        city = self.city if city is None else aligned(city, self.city)
        return self._embeddings(city, self.apply(self.arrays(city)))

    def arrays(self, city: City) -> Arrays:
        unified = unify(city, self.basis.poi_vectors(city), self.config)
        return unified.graph, self.basis.describe(city, self.config), attended_partners(unified)

    def apply(self, arrays: Arrays) -> jax.Array:
        """(regions, width) embeddings, differentiable in the edge weights and the values."""
        return self.readout(*_final_pass(self.config, self.params, self.basis.spreads, *arrays))

    def _embeddings(self, city: City, values: jax.Array | np.ndarray) -> Embeddings:
        filled = {
            source: tuple(city.ids[region] for region in np.flatnonzero(mask))
            for source, mask in filled_in(city, self.config).items()
        }
        notes = (*city.notes, *likely_gaps(city, self.config))
        return Embeddings(city.ids, _finite([values])[0].astype(np.float32), filled, notes)


@functools.partial(jax.jit, static_argnames="config")
def _final_pass(
    config: Config,
    params: Params,
    spreads: jax.Array,
    graph: jraph.GraphsTuple,
    regions: Regions,
    partners: jax.Array,
) -> tuple[jax.Array, jax.Array]:
    regions, encoded = GraphST(config).embed(params, graph, regions, partners)
    return regions.profile(spreads), encoded


def _finite(arrays: list | tuple) -> list[np.ndarray]:
    arrays = [np.asarray(array, float) for array in arrays]
    if not all(np.isfinite(array).all() for array in arrays):
        raise NonFiniteError("The final embeddings are not finite. Lower --learning_rate.")
    return arrays

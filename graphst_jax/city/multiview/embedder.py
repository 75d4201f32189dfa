"""From a city to the paper's graph, and from that and the weights to embeddings."""

import functools
from typing import Any, NamedTuple, Self

import jax
import jraph
import numpy as np

from graphst_jax.city.config import Config
from graphst_jax.city.data.city import City
from graphst_jax.city.encoders import GraphEncoder
from graphst_jax.city.features.gaps import AttributeGaps
from graphst_jax.city.features.scaling import Standard
from graphst_jax.city.features.sources import Reduction
from graphst_jax.city.multiview.basis import Basis
from graphst_jax.city.multiview.batches import attended_partners
from graphst_jax.city.multiview.model import MultiViewGraphST
from graphst_jax.city.multiview.readout import Readout
from graphst_jax.city.multiview.restorer import SourceValues
from graphst_jax.city.multiview.views import unify
from graphst_jax.training.objective import Params

Arrays = tuple[jraph.GraphsTuple, SourceValues, np.ndarray | jax.Array]
"""A whole city: its graph, its regions, and each one's partners."""


class MultiViewEmbedder(NamedTuple):
    """What is fitted before training, and what is fitted after."""

    basis: Basis
    readout: Readout

    @classmethod
    def from_arrays(cls, tree: dict[str, Any], city: City) -> Self:
        basis = tree["basis"]
        sources = {name: Reduction(**source) for name, source in basis["sources"].items()}
        readout: dict[str, Any] = {
            name: Standard(**part) if isinstance(part, dict) else part
            for name, part in tree["readout"].items()
        }
        gaps = AttributeGaps.of(city.attributes)
        return cls(
            Basis(basis.get("categories"), sources, basis["counted"], basis["spreads"], gaps),
            Readout(**readout),
        )

    def arrays(self, city: City, config: Config) -> Arrays:
        unified = unify(city, self.basis.poi_vectors(city), config)
        return unified.graph, self.basis.describe(city, config), attended_partners(unified)

    def apply(
        self, config: Config, encoder: GraphEncoder | None, params: Params, arrays: Arrays
    ) -> jax.Array:
        passed = final_pass(config.for_embedding, encoder, params, self.basis.spreads, *arrays)
        return self.readout(*passed)


@functools.partial(jax.jit, static_argnames=("config", "encoder"))
def final_pass(
    config: Config, encoder: GraphEncoder | None, params: Params, spreads: jax.Array, *arrays: Any
) -> tuple[jax.Array, jax.Array]:
    """Each region's profile, and its encoding."""
    regions, encoded = MultiViewGraphST(config, encoder=encoder).embed(params, *arrays)
    return regions.profile(spreads), encoded

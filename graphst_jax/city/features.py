"""Each region's input vector, from which the network makes X."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from graphst_jax.city.city import City
from graphst_jax.city.config import Config

_FLOW_COMPONENTS = 48


def region_inputs(city: City, poi_vectors: np.ndarray | None, config: Config) -> np.ndarray:
    """(regions, inputs) with a mean square of 1, every source having the same variance."""
    sources = [] if poi_vectors is None else [poi_vectors]
    if config.features == "all" or not sources:
        if city.flows is not None:
            sources += [_flow_profile(flows, city) for flows in (city.flows, city.flows.T)]
        if city.attributes is not None:
            sources.append(np.sqrt(city.attributes))
    if not sources and city.coordinates is not None:
        sources.append(city.coordinates)
    inputs = np.hstack([centre_and_scale(source, 1) for source in sources])
    return centre_and_scale(inputs, inputs.shape[1]).astype(np.float32)


def centre_and_scale(rows: np.ndarray, mean_square_length: float) -> np.ndarray:
    """Centres the columns, and scales the rows together. Identical rows become zeros."""
    centred = rows - rows.mean(axis=0)
    spread = np.mean(np.sum(centred**2, axis=1))
    varies = spread > 1e-12 * np.mean(np.sum(rows**2, axis=1))
    return centred * (np.sqrt(mean_square_length / spread) if varies else 0.0)


def _flow_profile(flows: sparse.sparray, city: City) -> np.ndarray:
    """Where and when each region's trips go: the leading singular vectors of √trips."""
    entries = flows.tocoo()
    region, slot = np.divmod(entries.row, city.slots)
    partner_slot = entries.col // city.slots * city.slots + slot
    profile = sparse.csr_array(
        (entries.data, (region, partner_slot)), shape=(city.regions, flows.shape[1])
    ).sqrt()
    left, strengths, _ = randomized_svd(
        profile, min(_FLOW_COMPONENTS, city.regions), random_state=0
    )
    return left * strengths

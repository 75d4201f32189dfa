"""The default's graph: a region hears from its neighbours and from its main partners by trips."""

import numpy as np
from scipy import sparse

from graphst_jax.city.config import Config
from graphst_jax.city.data.city import City
from graphst_jax.city.features.geography import Geography
from graphst_jax.city.features.sources import origin_destination

_PARTNERS = 6


def region_links(city: City, geography: Geography | None, config: Config) -> sparse.csr_array:
    """(regions, regions) weights from row to column. They ignore the length of the record."""
    heard = sparse.csr_array((city.regions, city.regions))
    if geography:
        heard += config.geography_neighbours * geography.surroundings()
    if city.flows is not None:
        flows = origin_destination(city)
        flows = sparse.csr_array(flows - sparse.diags_array(flows.diagonal()))
        sides = [flows, flows.T.tocsr()] if config.mobility == "directed" else [flows + flows.T]
        for side in sides:
            heard += _strongest(side) * (_PARTNERS / len(sides))
    heard.setdiag(0)
    heard.eliminate_zeros()
    return sparse.csr_array(heard.T)


def _strongest(flows: sparse.csr_array) -> sparse.csr_array:
    """Each row's shares, less that of its first runner-up, so that ties have no winner."""
    rows = np.repeat(np.arange(flows.shape[0]), counts := np.diff(flows.indptr))
    descending = flows.data[np.lexsort((-flows.data, rows))]
    runner_up = np.zeros(flows.shape[0])
    runner_up[counts > _PARTNERS] = descending[flows.indptr[:-1][counts > _PARTNERS] + _PARTNERS]
    lead = sparse.csr_array(
        (flows.data - runner_up[rows], flows.indices, flows.indptr), flows.shape
    )
    lead = lead.maximum(0)
    return sparse.csr_array(sparse.diags_array(1 / lead.sum(axis=1).clip(1e-30)) @ lead)

"""The POI, mobility and geography views, and the one graph that joins them (section 3.1)."""

import dataclasses
import enum

import jraph
import numpy as np
from scipy import sparse
lazy from sklearn.neighbors import NearestNeighbors

from graphst_jax.city.config import Config
from graphst_jax.city.data.city import City
from graphst_jax.graphs.blocks import to_jraph


class View(enum.IntEnum):
    POI = 0
    MOBILITY = 1
    GEOGRAPHY = 2


@dataclasses.dataclass(frozen=True, eq=False)
class CityGraph:
    """The unified graph. Every region has the same run of nodes: POI, each slot, geography.

    Attributes:
        graph: Weighted edges. Its `nodes` hold each node's "region" and "view".
        directed: Whether some edge differs from its reverse.
        has_view: (regions, views) mask of the views in which a region has data.
        affinity: (regions, regions) symmetric strength of the links, each view counting equally.
    """

    graph: jraph.GraphsTuple
    directed: bool
    has_view: np.ndarray
    affinity: sparse.csr_array

    @property
    def nodes_per_region(self) -> int:
        return int(self.graph.n_node[0]) // len(self.has_view)


def unify(city: City, poi_vectors: np.ndarray | None, config: Config) -> CityGraph:
    """Stacks the views that the city has, and links each region's nodes to one another."""
    views = {}
    has_view = np.zeros((city.regions, len(View)), bool)
    if city.pois is not None and poi_vectors is not None:
        has_view[:, View.POI] = city.pois.any(axis=1)
        views[View.POI] = poi_view(poi_vectors, has_view[:, View.POI], config)
    if city.flows is not None:
        trips = city.flows.sum(axis=0) + city.flows.sum(axis=1)
        has_view[:, View.MOBILITY] = trips.reshape(city.regions, -1).any(axis=1)
        views[View.MOBILITY] = mobility_view(city.flows, config)
    if city.coordinates is not None:
        has_view[:, View.GEOGRAPHY] = True
        views[View.GEOGRAPHY] = geography_view(city.coordinates, config)

    run = np.concatenate([[view] * (a.shape[0] // city.regions) for view, a in views.items()])
    node_view = np.tile(run, city.regions).astype(np.int32)
    node_region = np.repeat(np.arange(city.regions, dtype=np.int32), len(run))

    adjacency = sparse.kron(sparse.eye_array(city.regions), _links_within_region(run), "csr")
    affinity = sparse.csr_array((city.regions, city.regions))
    for view, edges in views.items():
        nodes = np.flatnonzero(node_view == view)
        adjacency += _relabel(edges, nodes, len(node_view))
        between = _without_loops(_relabel(edges + edges.T, node_region[nodes], city.regions))
        affinity += sparse.diags_array(1 / np.maximum(between.sum(axis=1), 1e-12)) @ between

    graph = to_jraph(adjacency)._replace(nodes={"region": node_region, "view": node_view})
    directed = (adjacency != adjacency.T).nnz > 0
    return CityGraph(graph, directed, has_view, sparse.csr_array(affinity + affinity.T))


def poi_view(vectors: np.ndarray, has_pois: np.ndarray, config: Config) -> sparse.csr_array:
    """Links regions whose POI vectors have a cosine above ε.

    Unless it is given, ε is set for each region so that it chooses `poi_neighbours` others: one
    value for all leaves unusual regions alone and joins the common ones into a clique.
    """
    members = np.flatnonzero(has_pois)
    if len(members) < 2:
        return sparse.csr_array((len(vectors), len(vectors)))
    directions = vectors[members] / np.linalg.norm(vectors[members], axis=1, keepdims=True)
    if config.poi_threshold is None:
        links = _nearest(directions, config.poi_neighbours)
    else:
        chord = np.sqrt(2 - 2 * config.poi_threshold)
        links = NearestNeighbors(radius=chord).fit(directions).radius_neighbors_graph()
    return _relabel(_undirected(links), members, len(vectors))


def mobility_view(flows: sparse.csr_array, config: Config) -> sparse.csr_array:
    """Links a trip's origin, in the slot it starts, to its destination, in the slot it ends.

    The links are weighted: a month of taxi trips joins almost every pair of regions.
    """
    trips = _without_loops(flows if config.mobility == "directed" else flows + flows.T)
    if trips.nnz:
        # Relative to the mean link, so that the weights do not depend on the length of the record.
        trips.data = np.log2(1 + trips.data / trips.data.mean())
    return trips


def geography_view(coordinates: np.ndarray, config: Config) -> sparse.csr_array:
    """Links each region to its nearest ones."""
    return _undirected(_nearest(coordinates, config.geography_neighbours))


def strongest_partners(affinity: sparse.csr_array, count: int) -> np.ndarray:
    """(regions, 1 + count) each region, then its strongest partners; itself again if too few."""
    links = affinity.tocoo()
    order = np.lexsort((-links.data, links.row))
    rank = np.arange(links.nnz) - affinity.indptr[links.row]
    kept = rank < count
    partners = np.repeat(np.arange(affinity.shape[0], dtype=np.int32)[:, None], 1 + count, axis=1)
    partners[links.row[kept], 1 + rank[kept]] = links.col[order][kept]
    return partners


def _links_within_region(run: np.ndarray) -> sparse.csr_array:
    """Joins nodes of different views, and each slot to the next, round the clock."""
    links = run[:, None] != run
    slots = np.flatnonzero(run == View.MOBILITY)
    links[slots, np.roll(slots, 1)] = True
    return _undirected(_without_loops(sparse.csr_array(links, dtype=float)))


def _nearest(points: np.ndarray, count: int) -> sparse.csr_array:
    search = NearestNeighbors(n_neighbors=min(count, len(points) - 1))
    return sparse.csr_array(search.fit(points).kneighbors_graph())


def _undirected(links: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(links + links.T > 0, dtype=float)


def _without_loops(links: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(links - sparse.diags_array(links.diagonal()))


def _relabel(links: sparse.csr_array, labels: np.ndarray, size: int) -> sparse.csr_array:
    """Moves node i to `labels[i]` among `size` nodes, adding up edges that coincide."""
    edges = links.tocoo()
    return sparse.csr_array((edges.data, (labels[edges.row], labels[edges.col])), (size, size))

"""Matrices over all pairs of regions, and the losses on them that several methods share."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from scipy.spatial import distance
from sklearn.metrics.pairwise import cosine_similarity

from graphst_jax.city.data.city import City
from graphst_jax.city.features.sources import origin_destination

_CATEGORIES = 24


def trips(city: City) -> np.ndarray:
    """(origins, destinations), with a mean of 1."""
    counts = origin_destination(city).toarray()
    return (counts / counts.mean()).astype(np.float32)


def trips_by_slot(city: City) -> np.ndarray:
    """(slots, origins, destinations), by the slot in which they start."""
    assert city.flows is not None
    flows, counts = city.flows.tocoo(), np.zeros((city.slots, city.regions, city.regions))
    origin, slot = np.divmod(flows.row, city.slots)
    np.add.at(counts, (slot, origin, flows.col // city.slots), flows.data)
    return counts


def kilometres(city: City) -> np.ndarray | None:
    points = city.coordinates
    return None if points is None else distance.cdist(points, points) / 1000


def cosines(rows: np.ndarray) -> np.ndarray:
    return cosine_similarity(rows).astype(np.float32)


def top_of_rows(matrix: np.ndarray, count: int) -> np.ndarray:
    """The mask of each row's `count` largest positive entries."""
    return (np.argsort(np.argsort(-matrix, axis=1, stable=True), axis=1) < count) & (matrix > 0)


def category_networks(city: City) -> np.ndarray:
    """(2, regions, categories²): which kinds of POI lie together, and which its trips join.

    Only the commonest categories are kept apart, since the networks grow with the square.
    """
    assert city.pois is not None
    ranked = city.pois[:, np.argsort(-city.pois.sum(axis=0), stable=True)]
    counts = np.add.reduceat(ranked, np.arange(min(_CATEGORIES, ranked.shape[1])), axis=1)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1e-12)
    networks = np.einsum("ra,nrb->nrab", shares, np.stack([shares, trips(city) @ shares]))
    networks = np.sqrt(networks.reshape(2, city.regions, -1))
    return (networks / networks.max(axis=(1, 2), keepdims=True).clip(1e-12)).astype(np.float32)


def flow_loss(origins: jax.Array, destinations: jax.Array, flows: jax.Array) -> jax.Array:
    """The summed negative log-likelihood of the trips, given the origin and the destination."""
    scores = origins @ destinations.T
    return -jnp.sum(flows * (nn.log_softmax(scores, axis=1) + nn.log_softmax(scores, axis=0)))

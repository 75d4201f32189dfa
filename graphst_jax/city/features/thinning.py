"""A city as a smaller sample of its trips would show it."""

import dataclasses

import numpy as np
from scipy import sparse

from graphst_jax.city.data.city import City


def split_trips(city: City, share: float, rng: np.random.Generator) -> tuple[City, City]:
    """Each trip goes to the first city with the probability `share`, and else to the second.

    A fraction of a trip is no sample, and is divided exactly.
    """
    assert city.flows is not None
    first, (fractions, whole) = city.flows.astype(float), np.modf(city.flows.data)
    first.data = rng.binomial(whole.astype(np.int64), share) + share * fractions
    second = sparse.csr_array(city.flows - first)
    first.eliminate_zeros()
    return dataclasses.replace(city, flows=first), dataclasses.replace(city, flows=second)

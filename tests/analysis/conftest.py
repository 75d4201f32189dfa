import numpy as np
import pytest

import graphst_jax as gj


@pytest.fixture(scope="session")
def planted():
    return gj.synthetic_city(144)


@pytest.fixture(scope="session")
def regions(planted):
    """Embeddings that need no training: each region's mix of POIs and of departures."""
    city = planted.to_city()
    counts = city.pois, city.flows.sum(axis=1).reshape(city.regions, -1)
    vectors = np.hstack([np.sqrt(table / table.sum(axis=1, keepdims=True)) for table in counts])
    return gj.Embeddings.of(city, vectors - vectors.mean(axis=0))

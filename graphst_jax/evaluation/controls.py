"""What a city's counts give with no training, for an embedding to be measured against."""

import numpy as np
from sklearn.preprocessing import scale

from graphst_jax.city.data.city import City
from graphst_jax.city.features import sources
from graphst_jax.city.features.gaps import AttributeGaps
from graphst_jax.city.features.scaling import centre_and_scale
from graphst_jax.city.readout import MEAN_SQUARE_LENGTH

_WIDTH, _SKETCH = 96, 256


def controls(city: City) -> dict[str, np.ndarray]:
    """Nothing if the city has only geography."""
    if not city.has_data:
        return {}
    return {"PCA": principal_components(city), "totals": totals(city)}


def random_vectors(regions: int, seed: int) -> np.ndarray:
    """They tell the regions apart, and nothing else."""
    draws = np.random.default_rng(seed).normal(size=(regions, _WIDTH))
    return centre_and_scale(draws, MEAN_SQUARE_LENGTH)


def totals(city: City) -> np.ndarray:
    """Standardised trips out, trips in, POIs and attributes."""
    found = [table.sum(axis=1) for table in _tables(city)]
    return scale(
        np.column_stack(found + ([] if city.flows is None else [sources.trip_totals(city)]))
    )


def joined_counts(city: City) -> np.ndarray:
    """√trips out and in, standardised √POIs and √attributes, and the totals, weighing the same.

    Only the leading dimensions are kept, which in a city of up to 256 regions is all of them.
    """
    tables = _tables(city)
    blocks = [totals(city), *(scale(np.sign(t) * np.sqrt(np.abs(t))) for t in tables)]
    if city.flows is not None:
        roots = sources.origin_destination(city).sqrt()
        blocks += [roots, roots.T.tocsr()]
    parts: sources.Parts = [(block, 1.0) for block in blocks]
    return sources.Source.fit(parts, np.ones(city.regions, bool), _SKETCH)(parts)


def _tables(city: City) -> list[np.ndarray]:
    """The POIs and the attributes, as far as there are any."""
    gaps = AttributeGaps.of(city.attributes)
    attributes = None if gaps is None else gaps.filled(city.attributes)
    return [table for table in (city.pois, attributes) if table is not None]


def leading_axes(centred: np.ndarray) -> np.ndarray:
    return np.linalg.svd(centred, full_matrices=False).Vh[:_WIDTH].T


def principal_components(city: City) -> np.ndarray:
    """Those of the joined counts, at the scale of our embeddings."""
    joined = joined_counts(city)
    return centre_and_scale(joined @ leading_axes(joined), MEAN_SQUARE_LENGTH)

"""A city's counts as the arrays that the networks take, in a basis that new data can share."""

from typing import NamedTuple, Self

import jax
import numpy as np

from graphst_jax.city.config import Config
from graphst_jax.city.data.city import City
from graphst_jax.city.features import sources
from graphst_jax.city.features.scaling import Standard
from graphst_jax.city.features.skipgram import learn_categories, poi_vectors
from graphst_jax.city.features.sources import Parts, Source
from graphst_jax.city.restorer import Regions, neighbour_means

_COMPONENTS, _PLACE_COMPONENTS = 64, 24


class Basis(NamedTuple):
    """All that is fitted to a city's counts before training.

    Attributes:
        categories: (categories, width) skip-gram vectors, if there are POIs.
        sources: The map of each source, and of the "place".
        counted: Whether the attributes are counts in one unit.
        spreads: The root mean square length of each source's rows, the place aside.
    """

    categories: np.ndarray | None
    sources: dict[str, Source]
    counted: np.ndarray
    spreads: np.ndarray

    @classmethod
    def fit(cls, city: City, config: Config, key: jax.Array) -> Self:
        categories = None
        if city.pois is not None:
            categories = learn_categories(city.pois, width=config.width, key=key)
        counted = np.array(city.attributes is not None and sources.are_counts(city.attributes))
        parts, seen = _parts(city, config, categories, counted), _seen(city, config)
        fitted = {
            name: Source.fit(parts[name], mask, config.width if name == "skipgram" else _COMPONENTS)
            for name, mask in seen.items()
        }
        spreads = [1 / Standard.of(fitted[n](parts[n])[seen[n]]).scale.clip(1e-6) for n in seen]
        if "place" in parts:
            everywhere = np.ones(city.regions, bool)
            fitted["place"] = Source.fit(parts["place"], everywhere, _PLACE_COMPONENTS)
        return cls(categories, fitted, counted, np.array(spreads, np.float32))

    def poi_vectors(self, city: City) -> np.ndarray | None:
        return None if self.categories is None else poi_vectors(city.pois, self.categories)

    def describe(self, city: City, config: Config) -> Regions:
        parts, seen = _parts(city, config, self.categories, self.counted), _seen(city, config)
        rows = {name: source(parts[name]) for name, source in self.sources.items()}
        place = rows.get("place", np.zeros((city.regions, 0)))
        values = np.zeros(
            (city.regions, len(seen), max((rows[n].shape[1] for n in seen), default=0))
        )
        mask = np.zeros(values.shape[:2], bool)
        for column, (name, present) in enumerate(seen.items()):
            values[present, column] = rows[name][present] / self.spreads[column]
            mask[:, column] = present
        around = neighbour_means(city.coordinates if "place" in rows else None, values, mask)
        values, place, around = (x.astype(np.float32) for x in (values, place, around))
        return Regions(values, mask, place, around)


def filled_in(city: City, config: Config) -> dict[str, np.ndarray]:
    """For each source, the regions in which it is empty and will be restored."""
    return {name: ~seen for name, seen in _seen(city, config).items() if not seen.all()}


def _seen(city: City, config: Config) -> dict[str, np.ndarray]:
    """The sources in use, and the regions whose data is taken as it is."""
    everywhere = np.ones(city.regions, bool)
    if _only_pois(city, config):
        return {"skipgram": everywhere}
    seen = city.has_data
    return seen if config.empty == "fill" else dict.fromkeys(seen, everywhere)


def _only_pois(city: City, config: Config) -> bool:
    return config.features == "poi" and city.pois is not None


def _parts(
    city: City, config: Config, categories: np.ndarray | None, counted: np.ndarray
) -> dict[str, Parts]:
    if categories is not None and _only_pois(city, config):
        return {"skipgram": [(poi_vectors(city.pois, categories), 1.0)]}
    parts = {}
    if city.flows is not None:
        parts["trips"] = sources.trip_parts(city)
    if city.pois is not None:
        parts["pois"] = sources.count_parts(city.pois)
    if city.attributes is not None:
        describe = sources.count_parts if counted else sources.measure_parts
        parts["attributes"] = describe(city.attributes)
    if city.coordinates is not None:
        parts["place"] = sources.place_parts(city.coordinates)
    return parts

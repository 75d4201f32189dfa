"""A city's counts as the arrays that the networks take, in a basis that new data can share."""

from typing import NamedTuple, Self

import jax
import numpy as np

from graphst_jax.city.config import Config
from graphst_jax.city.data.city import City
from graphst_jax.city.features import sources
from graphst_jax.city.features.gaps import AttributeGaps, gaps_of
from graphst_jax.city.features.imputation import neighbour_means
from graphst_jax.city.features.scaling import Standard
from graphst_jax.city.features.sources import Parts, Reduction
from graphst_jax.city.multiview.restorer import SourceValues
from graphst_jax.city.multiview.skipgram import learn_categories, poi_vectors

_COMPONENTS, _PLACE_COMPONENTS = 64, 24


class Basis(NamedTuple):
    """All that is fitted to a city's counts before training.

    Attributes:
        categories: (categories, width) skip-gram vectors, if there are POIs.
        sources: The map of each source, and of the "place".
        counted: Whether the attributes are counts in one unit.
        spreads: The root mean square length of each source's rows, the place aside.
        attribute_gaps: How unknown attributes are filled in and marked, if there are attributes.
    """

    categories: np.ndarray | None
    sources: dict[str, Reduction]
    counted: np.ndarray
    spreads: np.ndarray
    attribute_gaps: AttributeGaps | None

    @classmethod
    def fit(cls, city: City, config: Config, key: jax.Array) -> Self:
        categories = None
        if city.pois is not None:
            categories = learn_categories(city.pois, width=config.width, key=key)
        gaps = AttributeGaps.of(city.attributes)
        counted = np.array(gaps is not None and sources.are_counts(gaps.filled(city.attributes)))
        parts, seen = _parts(city, config, categories, counted, gaps), _seen(city, config)
        fitted = {
            name: Reduction.fit(
                parts[name], mask, config.width if name == "skipgram" else _COMPONENTS
            )
            for name, mask in seen.items()
        }
        spreads = [1 / Standard.of(fitted[n](parts[n])[seen[n]]).scale.clip(1e-6) for n in seen]
        if "place" in parts:
            everywhere = np.ones(city.regions, bool)
            fitted["place"] = Reduction.fit(parts["place"], everywhere, _PLACE_COMPONENTS)
        return cls(categories, fitted, counted, np.array(spreads, np.float32), gaps)

    def poi_vectors(self, city: City) -> np.ndarray | None:
        return None if self.categories is None else poi_vectors(city.pois, self.categories)

    def describe(self, city: City, config: Config) -> SourceValues:
        parts, seen = (
            _parts(city, config, self.categories, self.counted, self.attribute_gaps),
            _seen(city, config),
        )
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
        return SourceValues(values, mask, place, around)


def _seen(city: City, config: Config) -> dict[str, np.ndarray]:
    """The sources in use, and the regions whose data is taken as it is."""
    unknown = gaps_of(city, config)
    if _only_pois(city, config):
        return {"skipgram": ~unknown["pois"]}
    return {source: ~mask for source, mask in unknown.items()}


def _only_pois(city: City, config: Config) -> bool:
    return config.features == "poi" and city.pois is not None


def _parts(
    city: City,
    config: Config,
    categories: np.ndarray | None,
    counted: np.ndarray,
    gaps: AttributeGaps | None,
) -> dict[str, Parts]:
    if categories is not None and _only_pois(city, config):
        return {"skipgram": [(poi_vectors(city.pois, categories), 1.0)]}
    parts = {}
    if city.flows is not None:
        parts["trips"] = sources.trip_parts(city)
    if city.pois is not None:
        parts["pois"] = sources.count_parts(city.pois)
    if gaps is not None:
        describe = sources.count_parts if counted else sources.measure_parts
        parts["attributes"] = describe(gaps.filled(city.attributes)) + gaps.mark_parts(
            city.attributes
        )
    if city.coordinates is not None:
        parts["place"] = sources.place_parts(city.coordinates)
    return parts

"""What is unknown of a region, as opposed to zero."""

from typing import Any, NamedTuple, Self

import numpy as np

from graphst_jax.city.config import Config
from graphst_jax.city.data.city import SOURCE_NAMES, City
from graphst_jax.names import listed

_MARK_VARIANCE = 0.25
_MANY, _MANY_SHARE = 3, 0.05
_BUSY_QUANTILE = 0.25


def gaps_of(city: City, config: Config) -> dict[str, np.ndarray]:
    """For each source, the mask of the regions in which the user has declared it unknown."""
    return {
        source: unknown | ~city.has_data[source] if source in config.filled_sources else unknown
        for source, unknown in city.unknown.items()
    }


def filled_in(city: City, config: Config) -> dict[str, np.ndarray]:
    """For each source in use, and each attribute, the regions in which it is filled in."""
    found = gaps_of(city, config)
    if config.features == "poi" and "pois" in found:
        found = {"pois": found["pois"]}
    if "attributes" in found and city.attributes is not None:
        names = city.attribute_names or range(city.attributes.shape[1])
        for name, column in zip(names, city.attributes.T, strict=True):
            found[f"attribute {name}"] = np.isnan(column) & ~found["attributes"]
    return {name: mask for name, mask in found.items() if mask.any()}


def likely_gaps(city: City, config: Config) -> list[str]:
    """A sentence for each source that many regions lack although they are busy in another."""
    has_data, declared, sentences = city.has_data, gaps_of(city, config), []
    sizes = {source: size for source, size in city.totals.items() if source != "attributes"}
    for source, present in has_data.items():
        is_busy = np.zeros(city.regions, bool)
        for size in (size for other, size in sizes.items() if other != source):
            if (both := present & (size > 0)).any():
                is_busy |= size >= np.quantile(size[both], _BUSY_QUANTILE)
        lacking = np.flatnonzero(is_busy & ~present & ~declared[source])
        if len(lacking) >= max(_MANY, _MANY_SHARE * city.regions):
            sentences.append(
                f"{len(lacking):,} regions have no {SOURCE_NAMES[source]} although they are busy "
                f"otherwise: {listed([city.ids[region] for region in lacking])}. That is taken as "
                f"true. If the data does not cover them, set --empty=fill:{source}, or "
                "--empty=fill."
            )
    return sentences


def with_medians(attributes: np.ndarray) -> np.ndarray:
    """Each unknown value replaced by its column's median."""
    return np.where(np.isnan(attributes), _medians(attributes), attributes)


def _medians(attributes: np.ndarray) -> np.ndarray:
    return np.ma.median(np.ma.masked_invalid(attributes), axis=0).filled(0)


class AttributeGaps(NamedTuple):
    """The `medians` that stand in for unknown attributes, and which columns are `marked`."""

    medians: np.ndarray
    marked: np.ndarray

    @classmethod
    def of(cls, attributes: np.ndarray | None) -> Self | None:
        if attributes is None:
            return None
        unknown = np.isnan(attributes)
        return cls(_medians(attributes), unknown[~unknown.all(axis=1)].any(axis=0))

    def filled(self, attributes: Any) -> np.ndarray:
        return np.where(np.isnan(attributes), self.medians, attributes)

    def mark_parts(self, attributes: Any) -> list[Any]:
        """Columns that tell a stand-in from a value, if any is needed."""
        marks = np.isnan(attributes)[:, self.marked].astype(float)
        return [(marks, _MARK_VARIANCE)] if marks.size else []

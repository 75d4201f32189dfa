"""What the pages about regions share: the map, each region's figures, and its traits."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike

from graphst_jax.analysis.traits import Traits
from graphst_jax.city.data.city import SOURCE_NAMES
from graphst_jax.city.results.embeddings import Embeddings
from graphst_jax.city.results.facts import TRIP_LENGTH, RegionFacts
from graphst_jax.report.atlas import Atlas
from graphst_jax.report.page import render, rounded

MOST_ATTRIBUTES = 20
_LISTED_CATEGORIES = 3
_MOST_TRAITS = 300_000  # over all regions


@dataclasses.dataclass(frozen=True)
class Column:
    """A figure for each region: a line of its card, a column of the table, a colour on the map.

    Attributes:
        values: (regions,) numbers, or indices into `classes`; NaN where there is none. A column
            that has them can colour the map.
        texts: What to show for each region, if not its value.
        blank: What a NaN means, for the legend.
        signed: Whether the colours should part at zero.
        unsure: (regions,) mask of the values that lie far from any label.
        leads: Whether the card shows it at the top.
    """

    name: str
    values: ArrayLike | None = None
    classes: Sequence[str] | None = None
    texts: Sequence[str] | None = None
    blank: str = "unknown"
    signed: bool = False
    unsure: np.ndarray | None = None
    leads: bool = True
    in_table: bool = True

    def for_scripts(self) -> dict[str, Any]:
        return vars(self) | {"values": None if self.values is None else rounded(self.values)}


def regions_page(
    template: str,
    regions: Embeddings,
    columns: Sequence[Column],
    *,
    order: np.ndarray | None = None,
    data: dict[str, Any] | None = None,
    **values: Any,
) -> str:
    """A page whose map starts with the first of `columns`.

    A page that ranks the regions gives that `order`, and their plain counts then make way for its
    own columns. Any other page lists the busiest regions first.
    """
    atlas, is_placed = _atlas(regions)
    counts = _plain_counts(regions.facts)
    if order is None:
        order = _busiest_first(regions)
    else:
        counts = [dataclasses.replace(column, leads=False, in_table=False) for column in counts]
    shared = {
        "atlas": atlas.for_scripts(),
        "columns": [column.for_scripts() for column in (*columns, *counts)],
        "order": order,
        "fillings": _fillings(regions),
        "traits": _traits(regions),
        "rhythm": _rhythm(regions.facts),
    }
    return render(
        template,
        shared | (data or {}),
        noun="region",
        atlas=atlas,
        is_placed=is_placed,
        regions=regions,
        attributes_left_out=len(regions.facts.features.get("attributes", {})) - MOST_ATTRIBUTES,
        **values,
    )


def principal_components(vectors: np.ndarray, count: int) -> np.ndarray:
    """The (rows, count) coordinates that best keep the products of the rows."""
    axes = np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, ::-1]
    return vectors @ np.pad(axes, [(0, 0), (0, count)])[:, :count]


def _atlas(regions: Embeddings) -> tuple[Atlas, bool]:
    """The map, and whether it is a real one. Without geography, alike regions lie together."""
    facts, vectors = regions.facts, regions.embeddings
    cities = regions.cities if len(set(regions.cities)) > 1 else ()
    if facts.shapes is not None:
        return Atlas(regions.ids, facts.shapes, facts.on_earth, facts.names, cities), True
    points = facts.centres
    if points is None:
        points = principal_components(vectors - vectors.mean(axis=0), 2)
    atlas = Atlas(regions.ids, shapely.points(points), False, facts.names, cities)
    return atlas, facts.centres is not None


def _busiest_first(regions: Embeddings) -> np.ndarray:
    totals = [regions.facts.total(group) for group in ("pois", "departures")]
    return np.lexsort([np.arange(len(regions.ids)), *(-t for t in totals if t is not None)])


def _plain_counts(facts: RegionFacts) -> list[Column]:
    columns = []
    if (leaving := facts.total("departures")) is not None:
        columns.append(Column("Trips leaving", leaving))
        columns.append(Column("Trips arriving", facts.total("arrivals"), in_table=False))
    if (pois := facts.total("pois")) is not None:
        columns.append(Column("POIs", pois))
        mixes = _mixes(*facts.table("pois"))
        columns.append(Column("Commonest POIs", texts=mixes, leads=False, in_table=False))
    details = dict(list(facts.features.get("attributes", {}).items())[:MOST_ATTRIBUTES])
    if facts.on_earth and "trips" in facts.features:
        details["Mean trip, km"] = facts.features["trips"][TRIP_LENGTH]
    return columns + [
        Column(name, values, leads=False, in_table=False) for name, values in details.items()
    ]


def _mixes(categories: Sequence[str], counts: np.ndarray) -> list[str]:
    """Each region's commonest categories, with their counts."""
    names = [name.replace("_", " ") for name in categories]
    commonest = np.argsort(-counts, axis=1, stable=True)[:, :_LISTED_CATEGORIES]
    return [
        ", ".join(f"{names[column]} ({own[column]:,.0f})" for column in columns if own[column] > 0)
        for own, columns in zip(counts, commonest.tolist(), strict=True)
    ]


def _fillings(regions: Embeddings) -> list[str]:
    """For each region, the sources that were filled in, such as "trips and POIs"."""
    filled = {name: set(regions.filled.get(source, ())) for source, name in SOURCE_NAMES.items()}
    return [" and ".join(name for name, ids in filled.items() if id in ids) for id in regions.ids]


def _traits(regions: Embeddings) -> dict[str, Any]:
    """Phrases, and for each region the phrases that fit it with their weights, heaviest first."""
    traits = Traits.of(regions.facts, len(regions.ids))
    weights = traits.weights
    kept = np.argsort(-weights, axis=1, stable=True)[:, : max(4, _MOST_TRAITS // len(weights))]
    phrases = 2 * kept + (np.take_along_axis(traits.scores, kept, axis=1) < 0)
    hundredths = (100 * np.take_along_axis(weights, kept, axis=1)).round().astype(int)
    return {
        "phrases": [phrase for trait in traits.traits for phrase in (trait.high, trait.low)],
        "fitting": [own[weight > 0] for own, weight in zip(phrases, hundredths, strict=True)],
        "weights": [weight[weight > 0] for weight in hundredths],
    }


def _rhythm(facts: RegionFacts) -> list[dict[str, Any]]:
    """For each part of the day, if there are several, the trips that leave and that arrive."""
    departures, arrivals = (facts.features.get(end, {}) for end in ("departures", "arrivals"))
    if len(departures) < 2:
        return []
    return [
        {"name": part, "counts": [rounded(departures[part]), rounded(arrivals[part])]}
        for part in departures
    ]

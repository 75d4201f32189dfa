"""What sets regions apart from their city, in words that an analyst uses."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from graphst_jax.city.results.facts import AREA, TRIP_LENGTH, RegionFacts

_MOST_CATEGORIES = 200
_PRIOR_COUNT = 10  # a share starts from the city's, with the weight of this many POIs or trips
_LEAST_SPREAD = 0.04  # of a share's root, so that 48% does not stand out from 50%
_LARGEST_SCORE = 3.0
_NOTABLE = 0.3  # standard deviations
_WEIGHT_OF_LACK = 0.6  # what a place has says more about it than what it lacks


class Trait(NamedTuple):
    """One way in which regions differ. Its plain value over some regions is Σ amount / Σ base.

    Attributes:
        kind: "poi mix", "volume", "rhythm", "trips" or "attribute".
        name: The category, the part of the day or the attribute that it is about.
        high, low: Phrases for regions above and below the city, such as "many trips".
        amount, base: (regions,) numbers, NaN where unknown.
        template: Formats the plain value, as "{:.0%}" does.
        unit: Follows the plain value, as "of POIs" does.
    """

    kind: str
    name: str
    high: str
    low: str
    amount: np.ndarray
    base: np.ndarray
    template: str
    unit: str = ""

    def ratio(self, rows: np.ndarray | slice = slice(None)) -> float:
        amount, base = self.amount[rows], self.base[rows]
        known = np.isfinite(amount + base)
        return amount[known].sum() / base[known].sum() if base[known].any() else np.nan

    def value(self, rows: np.ndarray | slice = slice(None)) -> str:
        value = self.ratio(rows)
        return f"{value:,.0f}" if abs(value) >= 100 else self.template.format(value)


class Distinction(NamedTuple):
    """How some regions differ from the city in one trait.

    Attributes:
        kind, name: The trait's.
        phrase: Such as "many bar POIs".
        score: Their mean distance from the other regions, in standard deviations, with its sign.
        value: Their plain value, such as "21% of POIs".
        city_value: The city's, such as "8%".
    """

    kind: str
    name: str
    phrase: str
    score: float
    value: str
    city_value: str

    def __str__(self) -> str:
        return f"{self.phrase} ({self.value}; city {self.city_value})"


@dataclasses.dataclass(frozen=True, eq=False)
class Traits:
    """Every trait, and the (regions, traits) `scores` in standard deviations, 0 where unknown."""

    traits: tuple[Trait, ...]
    scores: np.ndarray

    @classmethod
    def of(cls, facts: RegionFacts, regions: int) -> Self:
        scored = [*_poi_traits(facts), *_trip_traits(facts), *_attribute_traits(facts)]
        scored = [(trait, scores) for trait, scores in scored if scores.any()]
        table = np.array([scores for _, scores in scored]).reshape(-1, regions).T
        return cls(tuple(trait for trait, _ in scored), table.clip(-_LARGEST_SCORE, _LARGEST_SCORE))

    @property
    def weights(self) -> np.ndarray:
        """(regions, traits): how much each score tells of its region, or 0 if it is not notable."""
        return _weights(self.scores)

    def distinctions(self, rows: Sequence[int] | np.ndarray, most: int = 6) -> list[Distinction]:
        """What sets the regions in `rows` apart, the most telling first."""
        rows = np.asarray(rows, int)
        # Regions that make up most of the city pull its mean to their own.
        others = max(1 - len(rows) / len(self.scores), 0.1)
        scores = self.scores[rows].mean(axis=0) / others
        found = []
        for column in _most_telling(scores, len(scores)):
            trait, score = self.traits[column], float(scores[column])
            if not (trait.ratio(rows) - trait.ratio()) * score > 0:  # the figures must bear it out
                continue
            phrase = trait.high if score > 0 else trait.low
            value = f"{trait.value(rows)} {trait.unit}".strip()
            found.append(Distinction(trait.kind, trait.name, phrase, score, value, trait.value()))
        return found[:most]

    def shared(self, one: int, other: int, most: int = 3) -> list[str]:
        """Phrases for the traits in which two regions both differ from the city, the same way."""
        first, second = self.scores[one], self.scores[other]
        common = np.sign(first) * np.minimum(np.abs(first), np.abs(second)) * (first * second > 0)
        return [
            self.traits[column].high if common[column] > 0 else self.traits[column].low
            for column in _most_telling(common, most)
        ]


Scored = Iterator[tuple[Trait, np.ndarray]]


def _weights(scores: np.ndarray) -> np.ndarray:
    return np.where(scores > 0, scores, -_WEIGHT_OF_LACK * scores) * (np.abs(scores) >= _NOTABLE)


def _most_telling(scores: np.ndarray, most: int) -> list[int]:
    weights = _weights(scores)
    return [int(column) for column in np.argsort(-weights, stable=True)[:most] if weights[column]]


def _poi_traits(facts: RegionFacts) -> Scored:
    if (total := facts.total("pois")) is None:
        return
    yield _volume(facts, "POIs", total)
    names, counts = facts.table("pois")
    commonest = np.argsort(-np.nansum(counts, axis=0), stable=True)[:_MOST_CATEGORIES]
    for column, scores in zip(commonest, _share_scores(counts[:, commonest], total), strict=True):
        name = names[column].replace("_", " ")
        phrases = f"many {name} POIs", f"few {name} POIs"
        yield (
            Trait("poi mix", name, *phrases, counts[:, column], total, "{:.1%}", "of POIs"),
            scores,
        )


def _trip_traits(facts: RegionFacts) -> Scored:
    total, arrivals = facts.total("departures", "arrivals"), facts.total("arrivals")
    if total is None or arrivals is None:
        return
    yield _volume(facts, "trips", total)
    phrases = "more arrivals than departures", "more departures than arrivals"
    balance = Trait("trips", "balance", *phrases, arrivals, total, "{:.0%}", "are arrivals")
    yield balance, _share_scores(arrivals[:, None], total)[0]
    for end, own_total in (("departures", total - arrivals), ("arrivals", arrivals)):
        parts, counts = facts.table(end)
        if len(parts) > 1:
            shares = zip(parts, counts.T, _share_scores(counts, own_total), strict=True)
            for part, own, scores in shares:
                name = f"{part} {end}"
                yield (
                    Trait(
                        "rhythm", name, name, f"few {name}", own, own_total, "{:.0%}", f"of {end}"
                    ),
                    scores,
                )
    if "trips" in facts.features:
        length, unit = facts.features["trips"][TRIP_LENGTH], "km" if facts.on_earth else ""
        trait = Trait(
            "trips", "length", "long trips", "short trips", length * total, total, "{:.2g}", unit
        )
        yield trait, _standardised(np.sqrt(length)) * np.nan_to_num(total / (total + _PRIOR_COUNT))


def _attribute_traits(facts: RegionFacts) -> Scored:
    for name, values in facts.features.get("attributes", {}).items():
        is_class = "=" in name and np.isin(values[~np.isnan(values)], (0, 1)).all()
        phrases = (name, f"not {name}") if is_class else (f"high {name}", f"low {name}")
        template = "{:.0%}" if is_class else "{:.3g}"
        trait = Trait("attribute", name, *phrases, values, np.ones(len(values)), template)
        yield trait, _standardised(values)


def _volume(facts: RegionFacts, noun: str, counts: np.ndarray) -> tuple[Trait, np.ndarray]:
    """By area where that is known, since a large region holds more of everything."""
    area, unit = np.ones(len(counts)), "per region"
    if facts.on_earth and "region" in facts.features:
        area, unit = facts.features["region"][AREA], "per km²"
    trait = Trait("volume", noun, f"many {noun}", f"few {noun}", counts, area, "{:.3g}", unit)
    return trait, _standardised(np.log1p(counts * np.nanmedian(area) / area))


def _share_scores(counts: np.ndarray, total: np.ndarray) -> np.ndarray:
    """(columns, regions) scores of each column's share. Small counts stay near the city's share."""
    known = np.isfinite(counts)
    counts, totals = np.where(known, counts, 0), np.where(known, total[:, None], 0)
    city = counts.sum(axis=0) / totals.sum(axis=0).clip(1e-30)
    shares = (counts + _PRIOR_COUNT * city) / (totals + _PRIOR_COUNT)
    # Against the city's share, so that a region with nothing in it stands out in nothing.
    departures = np.sqrt(shares) - np.sqrt(city)
    variances = np.mean(departures**2, axis=0)
    # A rare column hardly varies, and would stand out on the strength of a single POI.
    spreads = np.sqrt((3 * variances + variances.mean()) / 4)
    return (departures / spreads.clip(_LEAST_SPREAD)).round(6).T


def _standardised(values: np.ndarray) -> np.ndarray:
    known = values[np.isfinite(values)]
    if not len(known) or np.ptp(known) <= 1e-9 * np.abs(known).max():
        return np.zeros(len(values))
    return np.nan_to_num((values - known.mean()) / known.std())

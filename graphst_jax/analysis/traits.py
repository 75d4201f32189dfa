"""What sets regions apart from their city, in words that an analyst uses."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from graphst_jax.city.results.facts import AREA, TRIP_LENGTH, RegionFacts

_MOST_CATEGORIES = 200
_PRIOR_COUNT = 10  # a share starts from the city's, with the weight of this many POIs or trips
_PRIOR_PER_REGION = 3  # so that a nearly empty type is not named for its few trips
_RARE_SHARE = 0.05  # below this, a difference in shares counts for less
_SHARE_UNIT = 0.12  # 15% against the city's 8% then scores 1
_LARGEST_SCORE = 3.0
_NOTABLE = 0.4
_CLEAR_VOLUME = 0.25  # a type has many or few trips or POIs if it is this far from the city's
_WEIGHT_OF_LACK = 0.6  # what a place has says more about it than what it lacks

Rows = np.ndarray | slice


@dataclasses.dataclass(frozen=True, eq=False)
class Trait:
    """One way in which regions differ. Its plain value over some regions is Σ amount / Σ base.

    Attributes:
        kind: "poi mix", "volume", "rhythm", "trips" or "attribute".
        name: The category, the part of the day or the attribute that it is about.
        high, low: Phrases for regions above and below the city, such as "many trips".
        amount, base: (regions,) numbers, NaN where unknown.
        template: Formats the plain value, as "{:.0%}" does.
        unit: Follows the plain value, as "of POIs" does.
        deviations: (regions,) standard scores; None for a share, which is scored by its counts.
    """

    kind: str
    name: str
    high: str
    low: str
    amount: np.ndarray
    base: np.ndarray
    template: str
    unit: str = ""
    deviations: np.ndarray | None = None

    def sums(self, rows: Rows = slice(None)) -> tuple[float, float]:
        amount, base = self.amount[rows], self.base[rows]
        known = np.isfinite(amount + base)
        return amount[known].sum(), base[known].sum()

    def ratio(self, rows: Rows = slice(None)) -> float:
        amount, base = self.sums(rows)
        return amount / base if base else np.nan

    def value(self, rows: Rows = slice(None)) -> str:
        value = self.ratio(rows)
        return f"{value:,.0f}" if abs(value) >= 100 else self.template.format(value)

    @property
    def scores(self) -> np.ndarray:
        """Each region against the city, 0 where unknown. A score of 1 is a clear difference."""
        if self.deviations is not None:
            return self.deviations
        return np.nan_to_num(_share_score(self.amount, self.base, self.ratio(), _PRIOR_COUNT))

    def joint_score(self, rows: np.ndarray) -> float:
        """Likewise for some regions together."""
        if self.deviations is None:
            prior = _PRIOR_COUNT + _PRIOR_PER_REGION * (len(rows) - 1)
            return float(np.nan_to_num(_share_score(*self.sums(rows), self.ratio(), prior)))
        # Regions that make up most of the city pull its mean to their own.
        score = self.deviations[rows].mean() / max(1 - len(rows) / len(self.amount), 0.1)
        # The plain figures are quoted beside the phrase, so they must show it too.
        margin = _CLEAR_VOLUME * self.ratio() if self.kind == "volume" else 0
        is_borne_out = (self.ratio(rows) - self.ratio()) * np.sign(score) > margin
        return float(score) if is_borne_out else 0.0


class Distinction(NamedTuple):
    """How some regions differ from the city in one trait.

    Attributes:
        kind, name: The trait's.
        phrase: Such as "many bar POIs".
        score: How far they lie above or below the city; 1 is a clear difference.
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
    """Every trait in which regions differ, and their (regions, traits) `scores`, within ±3."""

    traits: tuple[Trait, ...]
    scores: np.ndarray

    @classmethod
    def of(cls, facts: RegionFacts, regions: int) -> Self:
        traits = [*_poi_traits(facts), *_trip_traits(facts), *_attribute_traits(facts)]
        scores = np.array([trait.scores for trait in traits]).reshape(-1, regions).T
        varies = np.ptp(scores, axis=0) > 1e-9
        return cls(
            tuple(itertools.compress(traits, varies)),
            scores[:, varies].clip(-_LARGEST_SCORE, _LARGEST_SCORE),
        )

    @property
    def weights(self) -> np.ndarray:
        """(regions, traits): how much each score tells of its region, or 0 if it is not notable."""
        return _weights(self.scores)

    def distinctions(self, rows: Sequence[int] | np.ndarray, most: int = 6) -> list[Distinction]:
        """What sets the regions in `rows` apart, the most telling first."""
        rows = np.asarray(rows, int)
        scores = np.array([trait.joint_score(rows) for trait in self.traits])
        found = []
        for column in _most_telling(scores, most):
            trait, score = self.traits[column], float(scores[column])
            phrase = trait.high if score > 0 else trait.low
            value = f"{trait.value(rows)} {trait.unit}".strip()
            found.append(Distinction(trait.kind, trait.name, phrase, score, value, trait.value()))
        return found

    def shared(self, one: int, other: int, most: int = 3) -> list[str]:
        """Phrases for the traits in which two regions both differ from the city, the same way."""
        first, second = self.scores[one], self.scores[other]
        common = np.sign(first) * np.minimum(np.abs(first), np.abs(second)) * (first * second > 0)
        return [
            self.traits[column].high if common[column] > 0 else self.traits[column].low
            for column in _most_telling(common, most)
        ]


def _weights(scores: np.ndarray) -> np.ndarray:
    return np.where(scores > 0, scores, -_WEIGHT_OF_LACK * scores) * (np.abs(scores) >= _NOTABLE)


def _most_telling(scores: np.ndarray, most: int) -> list[int]:
    weights = _weights(scores)
    return [int(column) for column in np.argsort(-weights, stable=True)[:most] if weights[column]]


def _share_score(
    count: np.ndarray | float, total: np.ndarray | float, city: float, prior: float
) -> np.ndarray:
    """Small counts stay near the city's share, so a place with nothing stands out in nothing."""
    share = (count + prior * city) / (total + prior)
    return np.asarray((share - city) / np.sqrt(share + city + _RARE_SHARE) / _SHARE_UNIT)


def _poi_traits(facts: RegionFacts) -> Iterator[Trait]:
    if (total := facts.total("pois")) is None:
        return
    yield _volume(facts, "POIs", total)
    commonest = sorted(facts.features["pois"].items(), key=lambda pair: -np.nansum(pair[1]))
    for category, counts in commonest[:_MOST_CATEGORIES]:
        name = category.replace("_", " ")
        phrases = f"many {name} POIs", f"few {name} POIs"
        yield Trait("poi mix", name, *phrases, counts, total, "{:.1%}", "of POIs")


def _trip_traits(facts: RegionFacts) -> Iterator[Trait]:
    total, arrivals = facts.total("departures", "arrivals"), facts.total("arrivals")
    if total is None or arrivals is None:
        return
    yield _volume(facts, "trips", total)
    phrases = "more arrivals than departures", "more departures than arrivals"
    yield Trait("trips", "balance", *phrases, arrivals, total, "{:.0%}", "are arrivals")
    for end, own in (("departures", total - arrivals), ("arrivals", arrivals)):
        for part, counts in facts.features[end].items():
            name = f"{part} {end}"
            yield Trait("rhythm", name, name, f"few {name}", counts, own, "{:.0%}", f"of {end}")
    if "trips" in facts.features:
        length, unit = facts.features["trips"][TRIP_LENGTH], "km" if facts.on_earth else ""
        deviations = _standardised(np.sqrt(length)) * np.nan_to_num(total / (total + _PRIOR_COUNT))
        phrases = "long trips", "short trips"
        yield Trait("trips", "length", *phrases, length * total, total, "{:.1f}", unit, deviations)


def _attribute_traits(facts: RegionFacts) -> Iterator[Trait]:
    for name, values in facts.features.get("attributes", {}).items():
        is_class = "=" in name and np.isin(values[~np.isnan(values)], (0, 1)).all()
        phrases = (name, f"not {name}") if is_class else (f"high {name}", f"low {name}")
        template, ones = "{:.0%}" if is_class else "{:.3g}", np.ones(len(values))
        yield Trait("attribute", name, *phrases, values, ones, template, "", _standardised(values))


def _volume(facts: RegionFacts, noun: str, counts: np.ndarray) -> Trait:
    """By area where that is known, since a large region holds more of everything."""
    area, unit = np.ones(len(counts)), "per region"
    if facts.on_earth and "region" in facts.features:
        area, unit = facts.features["region"][AREA], "per km²"
    deviations = _standardised(np.log1p(counts * np.nanmedian(area) / area))
    phrases = f"many {noun}", f"few {noun}"
    return Trait("volume", noun, *phrases, counts, area, "{:.3g}", unit, deviations)


def _standardised(values: np.ndarray) -> np.ndarray:
    known = values[np.isfinite(values)]
    if not len(known) or np.ptp(known) <= 1e-9 * np.abs(known).max():
        return np.zeros(len(values))
    return np.nan_to_num((values - known.mean()) / known.std())

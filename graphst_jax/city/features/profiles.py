"""A region's profile: the leading components of each of its traits, weighted and side by side."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
lazy from sklearn.utils.extmath import randomized_svd

from graphst_jax.city.config import Config
from graphst_jax.city.data.city import City
from graphst_jax.city.features.gaps import gaps_of, with_medians
from graphst_jax.city.features.geography import Geography
from graphst_jax.city.features.imputation import imputed
from graphst_jax.city.features.sources import are_counts
from graphst_jax.city.features.thinning import split_trips
from graphst_jax.city.features.traits import TRAITS, Table, Trait, traits_of

_FITTED_ROWS = 5000
_FLAT = 1e-4  # a spread this small, beside the values' size, is rounding


class Survey(NamedTuple):
    """A city's `tables` of traits, and for each source the regions in which it is `known`."""

    tables: dict[str, Table]
    known: dict[str, np.ndarray]

    def known_rows(self, name: str) -> np.ndarray:
        everywhere = np.ones(self.tables[name].shape[0], bool)
        return self.known.get(TRAITS[name].source, everywhere)


class Components(NamedTuple):
    """A trait's (columns,) `mean`, and (columns, components) `axes` that carry its weight."""

    mean: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, rows: Table, trait: Trait) -> Self:
        """The components have a variance of 1 in all."""
        if rows.shape[0] > _FITTED_ROWS:
            rows = rows[np.random.default_rng(0).permutation(rows.shape[0])[:_FITTED_ROWS]]
        mean, scale = np.asarray(rows.mean(axis=0), float), np.ones(rows.shape[1])
        size = np.sqrt((rows**2).sum() / rows.shape[0])
        if not sparse.issparse(rows):  # a sparse table spends one component on its mean instead
            rows = rows - mean
            if trait.mixed_units:
                spreads = rows.std(axis=0)
                varies = spreads > _FLAT * np.abs(mean).clip(1e-6)
                scale, size = varies / spreads.clip(1e-30), 1
                rows = rows * scale
        count = min(trait.components, *rows.shape)
        axes = randomized_svd(rows, count, n_iter=3, random_state=0)[2].T
        spread = np.sqrt((rows @ axes).var(axis=0).sum())
        weight = 1 / spread if spread > _FLAT * size else 0.0
        return cls(mean, (weight * scale[:, None] * axes).astype(np.float32))

    def __call__(self, rows: Table) -> np.ndarray:
        return rows @ self.axes - self.mean @ self.axes


class Profiler(NamedTuple):
    """All that is fitted to the counts before training.

    Attributes:
        components: The map of each trait.
        local: Whether it serves one city, and so can use the traits whose columns are places.
            Otherwise each city is centred on its own means.
        counted: Whether the attributes are counts in one unit.
    """

    components: dict[str, Components]
    local: bool
    counted: bool

    @classmethod
    def fit(
        cls, cities: Sequence[City], geographies: Sequence[Geography | None], config: Config
    ) -> tuple[Self, list[Survey]]:
        """Returns the cities' surveys too. They must have the same columns of POIs and attributes.

        Each component of the trips is shrunk by its reliability, so that where trips are few the
        profile leans on the other sources.
        """
        attributes = [with_medians(c.attributes) for c in cities if c.attributes is not None]
        blank = cls({}, len(cities) == 1, all(map(are_counts, attributes)))
        surveys = [blank.survey(*pair, config) for pair in zip(cities, geographies, strict=True)]
        rng, halves = np.random.default_rng(0), []
        for city, geography, survey in zip(cities, geographies, surveys, strict=True):
            if "trips" in survey.known:
                known = {"trips": survey.known["trips"]}
                pair = split_trips(city, 0.5, rng)
                halves.append([blank._surveyed(half, geography, known) for half in pair])
        components = {}
        for name, trait in TRAITS.items():
            if any(name in survey.tables for survey in surveys):
                mean, axes = Components.fit(blank._stacked(surveys, name), trait)
                if trait.source == "trips":
                    first, second = (
                        blank._stacked(side, name) for side in zip(*halves, strict=True)
                    )
                    axes = axes * _reliability(first, second, trait)
                components[name] = Components(mean, axes * trait.variance(blank.local) ** 0.5)
        return blank._replace(components=components), surveys

    def survey(self, city: City, geography: Geography | None, config: Config) -> Survey:
        known = {source: ~mask for source, mask in gaps_of(city, config).items() if not mask.all()}
        if config.features == "poi" and "pois" in known:
            return self._surveyed(city, None, {"pois": known["pois"]})
        return self._surveyed(city, geography, known)

    def profile(self, survey: Survey, coordinates: np.ndarray | None) -> np.ndarray:
        """(regions, columns), with gaps filled in. A trait that the city lacks is all zeros."""
        regions, columns = next(iter(survey.tables.values())).shape[0], []
        for name, components in self.components.items():
            values = np.zeros((regions, components.axes.shape[1]), np.float32)
            if name in survey.tables:
                values[survey.known_rows(name)] = components(self._stacked([survey], name))
            columns.append(values)
        return imputed(np.hstack(columns), self.column_sources, survey.known, coordinates)

    @property
    def column_sources(self) -> np.ndarray:
        """(columns,) the source of each column of a profile."""
        widths = [components.axes.shape[1] for components in self.components.values()]
        return np.repeat([TRAITS[name].source for name in self.components], widths)

    def _surveyed(
        self, city: City, geography: Geography | None, known: dict[str, np.ndarray]
    ) -> Survey:
        tables = traits_of(city, geography, known, local=self.local, counted=self.counted)
        return Survey(tables, known)

    def _stacked(self, surveys: Sequence[Survey], name: str) -> Table:
        """The known rows of a trait, in all the cities that have it."""
        tables = [s.tables[name][s.known_rows(name)] for s in surveys if name in s.tables]
        if self.local:
            return tables[0]
        return np.vstack([table - table.mean(axis=0) for table in tables])


def _reliability(first: Table, second: Table, trait: Trait) -> np.ndarray:
    """For each component, the share of its variance that is no sampling noise.

    This is the split-half correlation, stepped up to the whole by Spearman and Brown's formula.
    """
    components = Components.fit(first, trait)
    ours, theirs = (x - x.mean(axis=0) for x in (components(first), components(second)))
    spreads = np.sqrt(np.sum(ours**2, axis=0) * np.sum(theirs**2, axis=0))
    correlations = (np.sum(ours * theirs, axis=0) / spreads.clip(1e-30)).clip(0, 1)
    return (2 * correlations / (1 + correlations)).astype(np.float32)

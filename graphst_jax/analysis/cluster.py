"""`cluster`: the types of region in a city, each described and named."""

import dataclasses
import numbers
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import exceptions, metrics
from sklearn.cluster import KMeans

from graphst_jax.analysis.answer import (
    Folder,
    check_folder,
    check_seed,
    is_filled,
    open_regions,
    write_folder,
)
from graphst_jax.analysis.ridge import best_ridge
from graphst_jax.analysis.traits import Distinction, Traits
from graphst_jax.city.results.embeddings import Embeddings, RegionTable
from graphst_jax.errors import InputError
from graphst_jax.names import counted, from_spreadsheet, id_key, listed
from graphst_jax.tables import columns
from graphst_jax.tables.files.opening import Tables
from graphst_jax.tables.options import TableOptions
lazy from graphst_jax.report.answers import cluster_report

MAX_CLUSTERS = 100
_MOST_CHOSEN = 10
_FEWEST_UNCLEAR = 4
_CLEAR_SILHOUETTE = 0.5  # Kaufman and Rousseeuw's bound for "a reasonable structure"
_LARGEST_SHARE = 0.7
_COST_OF_A_TYPE = 0.005  # in silhouette, so that of two equal choices the simpler wins
_LEAST_TO_FIT = 10
_SAMPLE = 2000
_TYPICAL = 5
_MOST_OF_A_KIND = {"poi mix": 3, "attribute": 3, "rhythm": 2, "volume": 2, "trips": 1}
_MOST_PARTS_OF_A_NAME = 4


class RegionType(NamedTuple):
    """One cluster.

    Attributes:
        number: From 1, the largest first.
        name: The user's, or one made from `distinctions`.
        size: Its number of regions.
        distinctions: What sets it apart from the city, the most telling first.
        typical: The rows of the regions nearest its centre, of those that were not filled in.
    """

    number: int
    name: str
    size: int
    distinctions: tuple[Distinction, ...]
    typical: tuple[int, ...]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Clusters(RegionTable):
    """The types of region in a city. `print` describes them.

    Attributes:
        regions: The embeddings that were clustered.
        numbers: (regions,) each region's cluster; `types[number - 1]` describes it.
        types: The clusters, the largest first.
        notes: What was chosen.

    Example:
        >>> import graphst_jax as gj
        >>> city = gj.synthetic_city().to_city()
        >>> types = gj.cluster(gj.Embeddings.of(city, city.pois), clusters=4)
        >>> types
        <Clusters: 4 types of 64 regions>
        >>> list(types.describe().columns)
        ['name', 'regions', 'traits', 'typical']
    """

    regions: Embeddings
    numbers: np.ndarray
    types: tuple[RegionType, ...]
    notes: tuple[str, ...] = ()

    @property
    def _regions(self) -> Embeddings:
        return self.regions

    def __repr__(self) -> str:
        return f"<Clusters: {counted(len(self.types), 'type')} of {len(self.numbers):,} regions>"

    def __str__(self) -> str:
        lines = []
        for kind in self.types:
            lines.append(f"{kind.number}. {kind.name} ({counted(kind.size, 'region')})")
            lines += [f"     {distinction}" for distinction in kind.distinctions]
        return "\n".join(lines)

    def to_frame(self) -> pd.DataFrame:
        """By id: `cluster`, its name as `type`, whether data was `filled` in, and names."""
        names = np.array([kind.name for kind in self.types], object)
        table = {"cluster": self.numbers, "type": names[self.numbers - 1]}
        table["filled"] = is_filled(self.regions)
        return pd.DataFrame(table | self.regions.naming_columns, self.regions.index)

    def describe(self) -> pd.DataFrame:
        """By cluster: its `name`, its number of `regions`, its `traits` and `typical` regions."""
        called = self.regions.called
        rows = {
            kind.number: {
                "name": kind.name,
                "regions": kind.size,
                "traits": ", ".join(map(str, kind.distinctions)),
                "typical": ", ".join(called[row] for row in kind.typical),
            }
            for kind in self.types
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("cluster")

    def write(self, out: Folder) -> None:
        """Writes clusters.csv and .parquet, types.csv and report.html into a new folder."""
        frame = self.to_frame()
        tables = {"clusters": frame, "types": self.describe()}
        write_folder(out, self.regions, tables, frame, lambda: cluster_report(self))


def cluster(
    embeddings: Any,
    clusters: int | None = None,
    *,
    names: Any = None,
    seed: int = 0,
    out: Folder | None = None,
    **options: Any,
) -> Clusters:
    """Sorts regions into types, and says what sets each type apart from the city.

    Args:
        embeddings: What `pretrain` returns, a run folder, or a table or data frame with ids; or
            a list of them from one model. Only the first two bring the counts for descriptions.
        clusters: The number of types. By default it is chosen by the silhouette, up to 10.
        names: Your own names for some types: a mapping from their numbers, or a table or data
            frame with the columns `cluster` and `name`, such as an edited types.csv.
        seed: Seeds k-means. The same seed gives the same types and numbers.
        out: A new or empty folder for clusters.csv, clusters.parquet, types.csv and report.html.
        **options: Fields of `TableOptions`, such as `encoding`.

    Returns:
        The types. `to_frame()` has a row per region, and `describe()` one per type.

    Raises:
        InputError: If there are fewer distinct regions than `clusters`, or `names` has a number
            that no type has.

    Example:
        >>> import graphst_jax as gj
        >>> city = gj.synthetic_city().to_city()
        >>> found = gj.Embeddings.of(city, city.pois / city.pois.sum(axis=1, keepdims=True))
        >>> gj.cluster(found, names={1: "Quiet streets"}).types[0].name
        'Quiet streets'
    """
    check_folder(out, "clusters")
    check_seed(seed)
    regions = open_regions(embeddings, **options)
    given_names = _read_names(names, TableOptions().replace(**options))
    traits, filled = Traits.of(regions.facts, len(regions.ids)), is_filled(regions)
    vectors = _characters(regions.embeddings.astype(float), traits, filled)
    count, notes = _number_of_clusters(vectors, clusters, seed)
    if unknown := [key for key in given_names if key not in map(str, range(1, count + 1))]:
        raise InputError(
            f"--names has the clusters {listed(unknown)}, but they are numbered 1 to {count}. "
            "Repeat the --clusters of the run that you named."
        )
    means = _k_means(vectors, count, seed, starts=10 if len(vectors) <= _SAMPLE else 3)
    by_size = np.argsort(-np.bincount(means.labels_), stable=True)
    membership = by_size.argsort()[means.labels_] + 1

    if not traits.traits:
        notes.append("The embeddings came without POIs or trips, so the types are only numbered.")
    most_typical_first = np.argsort(means.transform(vectors).min(axis=1), stable=True)
    types: list[RegionType] = []
    for number in range(1, membership.max() + 1):
        rows = most_typical_first[membership[most_typical_first] == number]
        found = _varied(traits.distinctions(rows, most=len(traits.traits)))
        name = _name(found, [kind.name for kind in types]) if traits.traits else None
        if not found and filled[rows].mean() > 0.5:
            name = f"Type {number}, with no data of its own"
        name = given_names.get(str(number)) or name or f"Type {number}"
        typical = tuple(rows[~filled[rows]][:_TYPICAL].tolist())
        types.append(RegionType(number, name, len(rows), found, typical))
    result = Clusters(regions, membership, tuple(types), tuple(notes))
    if out is not None:
        result.write(out)
    return result


def _characters(vectors: np.ndarray, traits: Traits, filled: np.ndarray) -> np.ndarray:
    """The traits that each region's vector predicts; the vectors themselves if none are known.

    A vector also tells where its region lies, which would make quarters of the city into types.
    The counts alone would be noisy in a small region, and missing in one that was filled in.
    """
    if not traits.traits or len(vectors) < _LEAST_TO_FIT or not np.ptp(vectors, axis=0).any():
        return vectors
    known = ~filled if np.sum(~filled) >= _LEAST_TO_FIT else np.ones_like(filled)
    return best_ridge(vectors[known], traits.scores[known], vectors)


def _k_means(vectors: np.ndarray, count: int, seed: int, starts: int) -> KMeans:
    with warnings.catch_warnings(action="ignore", category=exceptions.ConvergenceWarning):
        return KMeans(count, n_init=starts, random_state=seed).fit(vectors)


def _number_of_clusters(vectors: np.ndarray, asked: int | None, seed: int) -> tuple[int, list[str]]:
    """The number, and a note if it was chosen here."""
    if asked is not None:
        most = min(MAX_CLUSTERS, len(np.unique(vectors, axis=0)))
        if not isinstance(asked, numbers.Integral) or not 2 <= asked <= most:
            raise InputError(
                f"--clusters must be a whole number from 2 to {most}, not {asked!r}: the limit is "
                f"{MAX_CLUSTERS}, or the number of distinct regions."
            )
        return int(asked), []
    sample = np.random.default_rng(seed).permutation(vectors)[:_SAMPLE]
    distinct = len(np.unique(sample, axis=0))
    if (most := min(_MOST_CHOSEN, distinct, len(sample) // 2)) < 2:
        return min(distinct, 2), ["There are too few distinct regions to choose a number of types."]
    distances = metrics.pairwise_distances(sample)
    trials = {
        count: _k_means(sample, count, seed, starts=3).labels_ for count in range(2, most + 1)
    }
    silhouettes = {
        count: metrics.silhouette_score(distances, labels, metric="precomputed")
        for count, labels in trials.items()
    }
    largest = {count: np.bincount(labels).max() / len(sample) for count, labels in trials.items()}
    # Nearly every city splits best into a busy centre and the rest, which tells an analyst nothing.
    limit = max(_LARGEST_SHARE, min(largest.values()) + 0.05)
    telling = [
        count
        for count in trials
        if largest[count] <= limit
        and (count >= _FEWEST_UNCLEAR or silhouettes[count] >= _CLEAR_SILHOUETTE)
    ]
    best = max(telling or trials, key=lambda count: silhouettes[count] - _COST_OF_A_TYPE * count)
    return best, [
        f"Chose {best} types by their silhouette, {silhouettes[best]:.2f}, from 2 to {most}."
    ]


def _varied(found: Sequence[Distinction]) -> tuple[Distinction, ...]:
    """The most telling few of each kind, still in their order."""
    kept: list[Distinction] = []
    for each in found:
        if sum(other.kind == each.kind for other in kept) < _MOST_OF_A_KIND[each.kind]:
            kept.append(each)
    return tuple(kept)


def _name(found: Sequence[Distinction], taken: Sequence[str]) -> str | None:
    """Its leading POI categories, and as many other traits as tell it from the `taken` names."""
    present = [each for each in found if each.kind == "poi mix" and each.score > 0]
    leading = [each.name for each in present if each.score >= present[0].score / 2]
    parts = [", ".join(leading)] if leading else []
    others = [each for each in found if each not in present]
    others.sort(key=lambda each: each.score < 0 and each.kind in ("poi mix", "rhythm"))
    parts += [each.phrase for each in others]
    for count in range(2, _MOST_PARTS_OF_A_NAME + 1):
        name = "; ".join(parts[:count]) or "like the city as a whole"
        if (name := name[0].upper() + name[1:]) not in taken:
            return name
    return None


def _read_names(names: Any, options: TableOptions) -> dict[str, str]:
    """By the cluster's number, as text."""
    if names is None:
        return {}
    if isinstance(names, Mapping | pd.Series):
        return {id_key(str(number)): str(name) for number, name in names.items()}
    with Tables(options) as tables:
        table = tables.open(names, "names")
        called = [" ".join(columns.words(name)) for name in table.columns]
        if {"cluster", "name"} <= set(called):
            chosen = [called.index("cluster"), called.index("name")]
        elif len(called) == 2:
            chosen = [0, 1]
        else:
            raise table.error("--names takes a table with the columns `cluster` and `name`.")
        keys, texts = (table.texts(column).tolist() for column in chosen)
    found: dict[str, str] = {}
    for key, text in zip(keys, map(from_spreadsheet, texts), strict=True):
        if found.setdefault(id_key(key), text) != text:
            raise InputError(f"--names gives cluster {key} two names. Keep one.")
    return found

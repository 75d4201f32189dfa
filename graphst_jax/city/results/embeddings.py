"""One vector per region, with what is known of the regions."""

import collections
import dataclasses
import difflib
import html
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
lazy import geopandas
lazy import pandas

from graphst_jax.city.data.city import SOURCE_NAMES, City
from graphst_jax.city.results.facts import RegionFacts
from graphst_jax.errors import InputError
from graphst_jax.names import counted, folded, id_key, listed, rows_of

CITY_SEPARATOR = "/"


class RegionTable:
    """A result with rows by region, which subclasses give as `to_frame`."""

    def to_frame(self) -> pandas.DataFrame:
        raise NotImplementedError

    @property
    def _regions(self) -> Embeddings:
        raise NotImplementedError

    def to_geodataframe(self, **options: Any) -> geopandas.GeoDataFrame:
        """What `to_frame(**options)` returns, with each region's shape. It needs GeoPandas.

        Raises:
            InputError: If the regions have no shapes.
        """
        regions, frame = self._regions, self.to_frame(**options)
        if regions.facts.shapes is None:
            raise InputError("These regions have no shapes. Pretrain with --regions or --h3.")
        try:
            import geopandas
        except ImportError as error:
            raise ImportError("to_geodataframe needs GeoPandas: pip install geopandas") from error
        shapes = regions.facts.shapes[regions.index.get_indexer(frame.index)]
        crs = "EPSG:4326" if regions.facts.on_earth else None
        return geopandas.GeoDataFrame(frame, geometry=shapes, crs=crs)

    def _repr_html_(self) -> str:
        table = self.to_frame().to_html(max_rows=10, max_cols=12, float_format="{:.3g}".format)
        return f"<pre>{html.escape(str(self))}</pre>{table}"


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Embeddings(RegionTable):
    """(regions, width) `embeddings` in the order of `ids`.

    Attributes:
        ids: The regions' ids, as text.
        embeddings: (regions, width) vectors.
        filled: For "trips", "pois" and "attributes", the regions in which that was a gap and was
            filled in; likewise for a single "attribute NAME".
        notes: What was read, matched and dropped.
        cities: Each region's city, if there are several or the model has several.
        facts: The regions' names, shapes and plain counts, as far as they are known.
        model_id: Names the model, if known. Vectors with the same one lie on the same axes.

    Example:
        >>> import graphst_jax as gj
        >>> import numpy as np
        >>> found = gj.Embeddings(("a", "b", "c"), np.array([[1.0, 0], [0, 1], [4, 3]]))
        >>> found.similar("a", top=1)
        [('c', 0.8)]
        >>> found.to_frame().loc["c"].tolist()
        [4.0, 3.0]
    """

    ids: tuple[str, ...]
    embeddings: np.ndarray
    filled: Mapping[str, tuple[str, ...]] = dataclasses.field(default_factory=dict)
    notes: tuple[str, ...] = ()
    cities: tuple[str, ...] = ()
    facts: RegionFacts = dataclasses.field(default_factory=RegionFacts)
    model_id: str = ""

    @staticmethod
    def of(
        city: City,
        vectors: np.ndarray,
        filled: Mapping[str, tuple[str, ...]] | None = None,
        notes: Sequence[str] = (),
        model_id: str = "",
    ) -> Embeddings:
        """The (regions, width) `vectors` of `city`'s regions, with its facts."""
        facts = RegionFacts.of(city, filled)
        return Embeddings(city.ids, vectors, filled or {}, tuple(notes), (), facts, model_id)

    def __repr__(self) -> str:
        regions, width = self.embeddings.shape
        cities = f" of {len(set(self.cities)):,} cities" if len(set(self.cities)) > 1 else ""
        return f"<{type(self).__name__}: {regions:,} regions{cities} in {width} dimensions>"

    @property
    def _regions(self) -> Embeddings:
        return self

    @property
    def index(self) -> pandas.Index:
        """The ids, as whole numbers if they came in as such. Bare vectors are numbered."""
        if not self.ids:
            return pandas.RangeIndex(len(self.embeddings), name="id")
        ids = list(map(int, self.ids)) if self.facts.integer_ids else list(self.ids)
        return pandas.Index(ids, name="id")

    @property
    def naming_columns(self) -> dict[str, tuple[str, ...]]:
        """The regions' cities and names, where known, as the columns of a table."""
        columns = {"city": self.cities, "name": self.facts.names}
        return {name: values for name, values in columns.items() if values}

    @property
    def called(self) -> list[str]:
        """Each region as a sentence names it: "Soho (12)", or its id alone."""
        names = self.facts.names or [""] * len(self.ids)
        return [f"{name} ({id})" if name else id for id, name in zip(self.ids, names, strict=True)]

    @property
    def vector_columns(self) -> dict[str, np.ndarray]:
        return {f"e{axis}": values for axis, values in enumerate(self.embeddings.T)}

    def to_frame(self, *, features: bool = False, names: bool = False) -> pandas.DataFrame:
        """The vectors as the columns e0, e1, ..., indexed by id.

        Args:
            features: Add the named features, such as "pois: cafe". Tree models gain from them.
            names: Add the regions' cities and names, where they are known.
        """
        columns: dict[str, Any] = self.naming_columns if names else {}
        columns |= self.vector_columns
        if features:
            if not self.facts.features:
                raise InputError("These embeddings came without their city, so have no features.")
            columns |= self.facts.columns
        return pandas.DataFrame(columns, self.index)

    def row_of(self, region: object) -> int:
        """The row of the region with this id or, failing that, this name.

        Raises:
            InputError: If there is none, or if several have the name.
        """
        asked = str(region)
        (row,) = rows_of([asked], self.ids)
        if row >= 0:
            return int(row)
        names = self.facts.names
        rows = [row for row, name in enumerate(names) if name and folded(name) == folded(asked)]
        if len(rows) == 1:
            return rows[0]
        if rows:
            raise InputError(
                f"{len(rows):,} regions are called {asked!r}. Choose one by its id: "
                f"{listed([self.ids[row] for row in rows])}."
            )
        known = {folded(text): text for text in (*self.ids, *names) if text}
        near = [text for key, text in known.items() if folded(asked) in key]
        near = near or [
            known[k] for k in difflib.get_close_matches(folded(asked), known, cutoff=0.5)
        ]
        raise InputError(f"There is no region {asked!r}. There are {listed(near or self.ids)}.")

    @property
    def directions(self) -> np.ndarray:
        """The vectors at unit length, whose products are cosines."""
        return self.embeddings / np.linalg.norm(self.embeddings, axis=1, keepdims=True).clip(1e-30)

    def similar(self, region: object, top: int = 10) -> list[tuple[str, float]]:
        """The ids of the `top` regions most like the one with this id or name, with cosines."""
        row, directions = self.row_of(region), self.directions
        cosines = directions @ directions[row]
        order = [other for other in np.argsort(-cosines, stable=True) if other != row]
        return [(self.ids[other], float(cosines[other])) for other in order[: max(0, top)]]

    @property
    def fillings(self) -> list[str]:
        """A sentence for each source that was filled in somewhere."""
        return [
            f"Filled in the {SOURCE_NAMES.get(source, source)} of {counted(len(ids), 'region')}: "
            f"{listed(ids)}."
            for source, ids in self.filled.items()
        ]


def join_embeddings(by_city: Mapping[str, Embeddings]) -> Embeddings:
    """Several cities' embeddings on the same axes, one city after another.

    Ids keep their spelling, unless two cities share one: then all become CITY/ID. A part that
    already has `cities` keeps them.
    """
    parts = list(by_city.values())
    cities = tuple(
        city for name, part in by_city.items() for city in part.cities or [name] * len(part.ids)
    )
    keys = collections.Counter(key for part in parts for key in set(map(id_key, part.ids)))
    are_shared = max(keys.values(), default=0) > 1

    ids = [id for part in parts for id in part.ids]
    if are_shared:
        owners: Sequence[str] = cities
        if len(set(zip(cities, ids, strict=True))) < len(ids):  # one city is in several parts
            owners = [name for name, part in by_city.items() for _ in part.ids]
        ids = [f"{owner}{CITY_SEPARATOR}{id}" for owner, id in zip(owners, ids, strict=True)]
    filled, new_ids = collections.defaultdict[str, list[str]](list), iter(ids)
    for part in parts:
        respelled = {id: next(new_ids) for id in part.ids}
        for source, own in part.filled.items():
            filled[source] += [respelled[id] for id in own]
    facts = RegionFacts.joined([part.facts for part in parts], [len(part.ids) for part in parts])
    return Embeddings(
        tuple(ids),
        np.concatenate([part.embeddings for part in parts]),
        {source: tuple(own) for source, own in filled.items()},
        tuple(f"{name}: {note}" for name, part in by_city.items() for note in part.notes),
        cities,
        dataclasses.replace(facts, integer_ids=facts.integer_ids and not are_shared),
        parts[0].model_id,
    )

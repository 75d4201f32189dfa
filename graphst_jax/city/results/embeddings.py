"""One vector per region, and the regions most like a given one."""

import dataclasses
import difflib
from collections.abc import Mapping

import numpy as np

from graphst_jax.city.data.city import SOURCE_NAMES
from graphst_jax.errors import InputError
from graphst_jax.names import listed, rows_of


@dataclasses.dataclass(frozen=True, eq=False)
class Embeddings:
    """(regions, width) `embeddings` in the order of `ids`.

    Attributes:
        filled: For "trips", "pois" and "attributes", the regions in which that was a gap and was
            filled in; likewise for a single "attribute NAME".
        notes: What was read, matched and dropped.
    """

    ids: tuple[str, ...]
    embeddings: np.ndarray
    filled: Mapping[str, tuple[str, ...]] = dataclasses.field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def similar(self, region: object, top: int = 10) -> list[tuple[str, float]]:
        """The `top` other regions by cosine similarity, the most alike first."""
        (row,) = rows_of([str(region)], self.ids)
        if row < 0:
            near = difflib.get_close_matches(str(region), self.ids, cutoff=0.5) or self.ids
            raise InputError(f"There is no region {str(region)!r}. There are {listed(near)}.")
        lengths = np.linalg.norm(self.embeddings, axis=1).clip(1e-30)
        cosines = self.embeddings @ self.embeddings[row] / lengths / lengths[row]
        order = [other for other in np.argsort(-cosines, stable=True) if other != row]
        return [(self.ids[other], float(cosines[other])) for other in order[: max(0, top)]]

    @property
    def fillings(self) -> list[str]:
        """A sentence for each source that was filled in somewhere."""
        return [
            f"Filled in the {SOURCE_NAMES.get(source, source)} of {len(ids):,} region(s): "
            f"{listed(ids)}."
            for source, ids in self.filled.items()
        ]

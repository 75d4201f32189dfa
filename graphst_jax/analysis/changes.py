"""The result of `change`."""

import dataclasses
from collections.abc import Mapping

import numpy as np
import pandas as pd

from graphst_jax.analysis.answer import Folder, write_folder
from graphst_jax.city.results.embeddings import Embeddings, RegionTable
from graphst_jax.names import counted
lazy from graphst_jax.report.answers import change_report

_LISTED = 10


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Changes(RegionTable):
    """How each region differs between two periods. `print` lists those that changed most.

    Each array is (regions,), in the order of `regions.ids`.

    Attributes:
        regions: The embeddings of the later period.
        rank: From 1, for the region that changed most.
        score: The size of the change that sampling noise cannot explain, from 0. Trips that
            double against the city's trend score about 0.35.
        changed: Whether the change is beyond noise and large enough to matter.
        p_value: The chance of such a difference from sampling alone.
        what: Its main changes in words, or "" if it did not change.
        totals: For "trips" and "pois", as far as they were compared, the counts before and after.
        distance: One less the cosine of its two embeddings, noise included.
        notes: What was read and compared, and the city's own trend.

    Example:
        >>> import graphst_jax as gj
        >>> planted = gj.synthetic_city(16)
        >>> run = gj.pretrain(planted.to_city(), steps=0)
        >>> changes = gj.change(run, planted.later(fading=3).to_city())
        >>> changes.what[3]
        "...% fewer trips than the city's trend gives (...)"
    """

    regions: Embeddings
    rank: np.ndarray
    score: np.ndarray
    changed: np.ndarray
    p_value: np.ndarray
    what: tuple[str, ...]
    totals: Mapping[str, tuple[np.ndarray, np.ndarray]]
    distance: np.ndarray
    notes: tuple[str, ...] = ()

    @property
    def _regions(self) -> Embeddings:
        return self.regions

    def __repr__(self) -> str:
        return f"<Changes: {self.changed.sum():,} of {len(self.rank):,} regions changed>"

    def __str__(self) -> str:
        called, count = self.regions.called, int(self.changed.sum())
        lines = [f"{counted(count, 'region')} of {len(self.rank):,} changed beyond sampling noise."]
        for row in np.argsort(self.rank)[: min(count, _LISTED)]:
            lines.append(f"{self.rank[row]:>3}. {called[row]}: {self.what[row]}")
        return "\n".join(lines)

    def to_frame(self) -> pd.DataFrame:
        """A row per region, indexed by id, from the greatest change to the least."""
        names = ("rank", "score", "changed", "p_value", "what")
        columns = {name: getattr(self, name) for name in names}
        for source, (before, after) in self.totals.items():
            columns |= {f"{source}_before": before, f"{source}_after": after}
        columns |= {"distance": self.distance, **self.regions.naming_columns}
        return pd.DataFrame(columns, self.regions.index).sort_values("rank")

    def write(self, out: Folder) -> None:
        """Writes change.csv, change.parquet and report.html into a new folder."""
        frame = self.to_frame()
        write_folder(out, self.regions, {"change": frame}, frame, lambda: change_report(self))

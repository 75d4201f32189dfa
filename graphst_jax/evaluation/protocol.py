"""Which regions are held out together."""

from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.model_selection import KFold, LeaveOneGroupOut

from graphst_jax.errors import InputError
from graphst_jax.evaluation.probes import Folds

LEAST_REGIONS = 5


class CrossValidation(NamedTuple):
    """`positive_only` names the tasks that leave out the regions whose count is zero."""

    folds: int = 10
    split: str = "random"
    seed: int = 0
    positive_only: tuple[str, ...] = ()

    def labelled(self, task: str, labels: np.ndarray) -> np.ndarray:
        return labels > 0 if task in self.positive_only else ~np.isnan(labels)

    def deal(self, task: str, kept: np.ndarray, coordinates: np.ndarray | None) -> Folds:
        """Training and test rows, numbered among the `kept` regions."""
        rows = np.flatnonzero(kept)
        if len(rows) < max(self.folds, LEAST_REGIONS):
            raise InputError(
                f"{task!r} has labels for {len(rows)} regions, too few for {self.folds} folds. "
                f"Lower --folds, or label more regions; {LEAST_REGIONS} is the least."
            )
        if self.split != "spatial":
            shuffle = self.split == "random"
            seed = self.seed if shuffle else None
            return list(KFold(self.folds, shuffle=shuffle, random_state=seed).split(rows))
        if coordinates is None:
            raise InputError("--split=spatial needs to know where regions are; give --regions.")
        count = min(self.folds, len(np.unique(coordinates[rows], axis=0)))
        areas = KMeans(count, n_init=4, random_state=self.seed).fit_predict(coordinates[rows])
        if len(rows) - np.bincount(areas).max() < 2:
            raise InputError(f"{task!r} has labels in one area only; use --split=random.")
        return list(LeaveOneGroupOut().split(rows, groups=areas))

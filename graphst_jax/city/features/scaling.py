"""A centre and a scale, fitted once and then applied to any rows."""

from typing import Any, NamedTuple, Self

import numpy as np

# Probes with a fixed penalty depend on scale, so every embedding gets the same one.
MEAN_SQUARE_LENGTH = 5.0


class Standard(NamedTuple):
    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, rows: Any, mean_square_length: float = 1.0) -> Self:
        """Centres the columns, and scales the rows together. Identical rows become zeros."""
        rows = np.asarray(rows, float)
        mean = rows.mean(axis=0)
        spread = np.mean(np.sum((rows - mean) ** 2, axis=1))
        varies = spread > 1e-12 * np.mean(np.sum(rows**2, axis=1))
        return cls(mean, np.array(np.sqrt(mean_square_length / spread) if varies else 0.0))

    def __call__(self, rows: Any) -> Any:
        return (rows - self.mean) * self.scale


def centre_and_scale(rows: np.ndarray, mean_square_length: float = 1.0) -> np.ndarray:
    return Standard.of(rows, mean_square_length)(rows)

"""Embeddings as a step of a scikit-learn pipeline."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from graphst_jax.analysis.answer import open_regions
from graphst_jax.errors import InputError
from graphst_jax.names import listed, rows_of


class RegionVectors(TransformerMixin, BaseEstimator):
    """A scikit-learn transformer from one column of region ids to their vectors.

    Args:
        embeddings: What `pretrain` returns, a run folder, or a table or data frame with ids.
        features: Add the named features, with NaN where unknown. Tree models gain from them.
        handle_unknown: For an id with no vector, "error" raises and "nan" gives a row of NaN.

    Raises:
        InputError: From `transform`, if it is given several columns or an unknown id.

    Example:
        >>> import graphst_jax as gj
        >>> city = gj.synthetic_city().to_city()
        >>> step = gj.RegionVectors(gj.Embeddings.of(city, city.pois))
        >>> step.fit_transform(["R007", "R012", "R007"]).shape
        (3, 12)
    """

    def __init__(
        self, embeddings: Any, *, features: bool = False, handle_unknown: str = "error"
    ) -> None:
        self.embeddings = embeddings
        self.features = features
        self.handle_unknown = handle_unknown

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Opens the embeddings. It learns nothing from `X` or `y`."""
        if self.handle_unknown not in ("error", "nan"):
            raise InputError(
                f'handle_unknown must be "error" or "nan", not {self.handle_unknown!r}.'
            )
        regions = open_regions(self.embeddings)
        frame = regions.to_frame(features=self.features)
        self.ids_, self.columns_, self.table_ = regions.ids, frame.columns, frame.to_numpy()
        return self

    def transform(self, X: Any) -> np.ndarray:
        """(rows, width) vectors for ids of the shape (rows,) or (rows, 1)."""
        check_is_fitted(self)
        ids = np.asarray(X, object)
        if ids.shape[1:] not in ((), (1,)) or not ids.ndim:
            raise InputError(f"RegionVectors takes one column of ids, not the shape {ids.shape}.")
        distinct, inverse = np.unique(ids.ravel().astype(str), return_inverse=True)
        rows = rows_of(distinct.tolist(), self.ids_)
        if self.handle_unknown == "error" and (unknown := distinct[rows < 0].tolist()):
            raise InputError(
                f"There are no vectors for {listed(unknown)}. The regions are {listed(self.ids_)}."
            )
        return np.where(rows[:, None] < 0, np.nan, self.table_[rows])[inverse]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns that `transform` returns."""
        check_is_fitted(self)
        return np.array(self.columns_, object)

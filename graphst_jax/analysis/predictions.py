"""The result of `predict`."""

import dataclasses
from typing import NamedTuple

import numpy as np
import pandas as pd

from graphst_jax.analysis.answer import Folder, write_folder
from graphst_jax.city.results.embeddings import Embeddings, RegionTable
from graphst_jax.names import counted
lazy from graphst_jax.report.answers import prediction_report

COVERAGE = 0.9


class Score(NamedTuple):
    """How well labels were predicted that the model had not seen.

    Attributes:
        split: "random" hides single regions, "spatial" whole areas, and "city" whole cities.
        inputs: "embeddings", or "position alone" for the control.
        r2, mae: For numbers, R² and the mean absolute error; else NaN.
        accuracy: For classes, the share that is right; else NaN.
    """

    split: str
    inputs: str
    r2: float = np.nan
    mae: float = np.nan
    accuracy: float = np.nan


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class PredictedLabel:
    """One label in every region. Each array is (regions,).

    Attributes:
        name: The label's column.
        prediction: Numbers, or classes as text. That of a labelled region is out of fold.
        low, high: The 90% interval of a number; NaN for a class.
        probability: The chance that a class is right; NaN for a number.
        observed: The given label: NaN, or "" for a class, where there is none.
        far: Whether a region lies far from every labelled one. Its interval is then wider.
        model: The model that cross-validation weighed most, in words.
        scores: The expected errors.
    """

    name: str
    prediction: np.ndarray
    low: np.ndarray
    high: np.ndarray
    probability: np.ndarray
    observed: np.ndarray
    far: np.ndarray
    model: str
    scores: tuple[Score, ...]

    @property
    def is_class(self) -> bool:
        return self.prediction.dtype.kind == "U"

    @property
    def labelled(self) -> np.ndarray:
        return is_labelled(self.observed)

    def __str__(self) -> str:
        lines = [f"{self.name}: {counted(self.labelled.sum(), 'label')}; {self.model}."]
        for split in dict.fromkeys(score.split for score in self.scores):
            cells = [
                f"{score.inputs} {score.accuracy:.0%} right"
                if self.is_class
                else f"{score.inputs} R² {score.r2:.2f}, mean error {_short(score.mae)}"
                for score in self.scores
                if score.split == split
            ]
            lines.append(f"  {split + ' split:':<15}{'; '.join(cells)}")
        if self.far.any():
            lines.append(
                f"  Far from any label, and so less certain: {counted(self.far.sum(), 'region')}."
            )
        return "\n".join(lines)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Predictions(RegionTable):
    """Each label in every region. `print` shows the errors to expect.

    Attributes:
        regions: The embeddings that the labels were predicted from.
        labels: One entry per column of the labels.
        notes: What was read, matched and left out.

    Example:
        >>> import graphst_jax as gj
        >>> planted = gj.synthetic_city()
        >>> rents = dict(zip(planted.ids[::2], planted.rents[::2]))
        >>> found = gj.predict(gj.Embeddings.of(planted.to_city(), planted.pois), rents)
        >>> found
        <Predictions: 1 label in 64 regions>
        >>> list(found.scores.columns)
        ['r2', 'mae']
    """

    regions: Embeddings
    labels: tuple[PredictedLabel, ...]
    notes: tuple[str, ...] = ()

    @property
    def _regions(self) -> Embeddings:
        return self.regions

    def __repr__(self) -> str:
        labels = counted(len(self.labels), "label")
        return f"<Predictions: {labels} in {len(self.regions.ids):,} regions>"

    def __str__(self) -> str:
        return "\n".join(map(str, self.labels))

    def to_frame(self) -> pd.DataFrame:
        """A row per region and label, indexed by id.

        The columns are `label`, `prediction`, `low`, `high` and `observed`, then `probability`
        if any label is a class, and `far`.
        """
        frames = []
        for label in self.labels:
            observed = pd.Series(label.observed).where(label.labelled).to_numpy()
            columns = {"label": label.name, "prediction": label.prediction}
            columns |= {"low": label.low, "high": label.high, "observed": observed}
            if any(each.is_class for each in self.labels):
                columns["probability"] = label.probability
            frames.append(pd.DataFrame(columns | {"far": label.far}, self.regions.index))
        return pd.concat(frames)

    @property
    def scores(self) -> pd.DataFrame:
        """The expected errors, by label, split and inputs."""
        rows = [{"label": each.name} | s._asdict() for each in self.labels for s in each.scores]
        return pd.DataFrame(rows).set_index(["label", "split", "inputs"]).dropna(axis=1, how="all")

    def write(self, out: Folder) -> None:
        """Writes predictions.csv and .parquet, scores.csv and report.html into a new folder."""
        frame = self.to_frame()
        # A number's interval shows that its region is far, but a class has only the flag.
        table = frame if "probability" in frame else frame.drop(columns="far")
        tables = {"predictions": table, "scores": self.scores}
        layer = frame.copy()
        if len({label.is_class for label in self.labels}) > 1:  # a Parquet column has one type
            is_class = frame["probability"].notna().to_numpy()
            for column in ("prediction", "observed"):
                layer[column] = frame[column].mask(is_class).astype(float)
                layer[f"{column}_class"] = frame[column].where(is_class, None)
        for column, values in self.regions.naming_columns.items():
            layer[column] = values * len(self.labels)
        write_folder(out, self.regions, tables, layer, lambda: prediction_report(self))


def is_labelled(values: np.ndarray) -> np.ndarray:
    return values != "" if values.dtype.kind == "U" else ~np.isnan(values)


def _short(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"

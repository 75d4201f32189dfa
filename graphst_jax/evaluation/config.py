"""Settings of an evaluation. Each field is also a flag."""

import dataclasses
from typing import Literal

from graphst_jax.settings import Settings, setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class EvaluationConfig(Settings):
    """With neither `folds` nor `split`, a benchmark folder gets the field's protocol."""

    folds: int | None = setting(None, "Folds of the cross-validation. Default: 10.", low=2)
    split: Literal["auto", "random", "ordered", "spatial"] = setting(
        "auto", "How regions are dealt into folds; `spatial` holds out whole areas."
    )
    seed: int = setting(0, "Seed of the folds and of k-means.", low=0, high=2**32 - 1)
    label_id: str | None = setting(None, "The labels' id column.")
    classes: str | None = setting(None, "Label columns, between commas, whose numbers are classes.")

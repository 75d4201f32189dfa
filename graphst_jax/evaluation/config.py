"""Settings of an evaluation. Each field is also a flag."""

import dataclasses
from typing import Literal, Self

from graphst_jax.errors import InputError
from graphst_jax.settings import Settings, setting

_PROBES = ("ridge", "ridge-cv", "lasso-cv")
_MOST_EPOCHS = 100


@dataclasses.dataclass(frozen=True, kw_only=True)
class EvaluationConfig(Settings):
    """With neither `folds` nor `split`, a benchmark folder gets the field's protocol."""

    folds: int | None = setting(None, "Folds of the cross-validation. Default: 10.", low=2)
    split: Literal["auto", "random", "ordered", "spatial"] = setting(
        "auto",
        "How regions are dealt into folds. `spatial` holds out whole areas, and `auto` shows that "
        "beside random folds.",
    )
    probes: str | None = setting(
        None,
        f"Some of {', '.join(_PROBES)}, between commas. Default: all; one ridge to compare.",
    )
    seed: int = setting(0, "Seed of the folds and of k-means.", low=0, high=2**32 - 1)
    label_id: str | None = setting(None, "The labels' id column.")
    classes: str | None = setting(None, "Label columns, between commas, whose numbers are classes.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.probes is not None and not {*self.probe_names} <= {*_PROBES}:
            raise InputError(f"--probes must be some of {', '.join(_PROBES)}, not {self.probes!r}.")

    @property
    def probe_names(self) -> tuple[str, ...]:
        if self.probes is None:
            return ()
        return tuple(dict.fromkeys(name.strip() for name in self.probes.split(",")))


@dataclasses.dataclass(frozen=True, kw_only=True)
class ForecastConfig(Settings):
    """For the backbones of the crime and traffic tasks."""

    tuning: Literal["fine", "frozen"] = setting("fine", "Whether the embeddings train further.")
    scale: float = setting(0.25, "The backbone's width; 1 is the published one.", low=0.01, high=8)
    epochs: int | None = setting(None, "Its epochs. Default: 2 for crime, 6 for traffic.", low=1)
    patience: int | None = setting(
        None,
        "Train until this many epochs have not lowered the validation error, cutting the rate "
        "after each of them. --epochs is then the most.",
        low=1,
    )
    learning_rate: float = setting(0.01, "The peak of its rate.", low=0)
    seed: int = setting(0, "Its seed.", low=0, high=2**32 - 1)

    def with_usual_epochs(self, usual: int) -> Self:
        return self.replace(epochs=self.epochs or (_MOST_EPOCHS if self.patience else usual))

"""Ridge regressions on several kinds of input, averaged by their leave-one-out errors."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy import special, stats
from sklearn import linear_model

_RELATIVE_PENALTIES = np.logspace(-3, 2.5, 12)
POSITION_ALONE = "position alone"
# Two kinds of model look better on left-out labels than they do away from them, so they must win
# by a clear margin, in the logarithm of the error: those that barely shrink, and position alone.
_MARGIN = 0.3
_BARELY_SHRINKS = _RELATIVE_PENALTIES < 0.02
_SKEWED = 1.0
_SHARPNESS = 0.17  # 0.5 would weigh by likelihood, which trusts noisy errors too far
_MOST_EVIDENCE = 100  # labels; with more, the best model would take all and lose the averaging
_TEMPERATURES = np.geomspace(0.02, 2, 16)


class RidgePath:
    """Ridge regression from the `known` rows to the `asked` ones, under every penalty at once."""

    def __init__(self, known: np.ndarray, asked: np.ndarray) -> None:
        rows, width = known.shape
        # With many rows per column no leverage is near 1, and float32 inputs may stay so for speed.
        precision = known.dtype if rows > 2 * width else np.dtype(float)
        mean = known.mean(axis=0, dtype=float).astype(precision)
        known, asked = known - mean, asked - mean
        squares, axes = np.linalg.eigh(known.T @ known if rows > width else known @ known.T)
        used = squares > max(1e-10, 10 * np.finfo(precision).eps) * squares[-1].clip(1e-20)
        squares, axes = squares[used], axes[:, used]
        if rows > width:
            axes /= np.sqrt(squares)
            self._known, self._asked = known @ axes, asked @ axes
        else:
            self._known, self._asked = axes, asked @ (known.T @ axes / squares)
        penalties = (_RELATIVE_PENALTIES * squares.sum() / min(rows, width)).astype(precision)
        self._shrinkage = squares[:, None] / (squares[:, None] + penalties)
        self._leverage = (1 / rows + self._known**2 @ self._shrinkage).T[..., None]

    def __call__(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For (known, outputs) targets: each known row predicted without itself, and the asked.

        Both have the shape (penalties, rows, outputs).
        """
        mean = targets.mean(axis=0)
        unit = np.abs(targets - mean).max() or 1  # float32 cannot hold every label
        along_axes = self._known.T @ ((targets - mean) / unit).astype(self._known.dtype)
        weights = self._shrinkage[..., None] * along_axes[:, None]
        fitted, asked = (
            np.tensordot(rows, weights, 1).swapaxes(0, 1).astype(float) * unit + mean
            for rows in (self._known, self._asked)
        )
        return targets - (targets - fitted) / (1 - self._leverage), asked


def best_ridge(known: np.ndarray, targets: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """(asked, outputs) predictions, under the penalty with the least leave-one-out error."""
    unit = known.var(axis=0).sum() * len(known) / min(known.shape)
    fitted = linear_model.RidgeCV(_RELATIVE_PENALTIES * (unit or 1)).fit(known, targets)
    return fitted.predict(asked).reshape(len(asked), -1)


class Scale(NamedTuple):
    """A scale on which a label may be more regular, and the way back."""

    name: str
    forward: Callable[[np.ndarray], np.ndarray]
    back: Callable[[np.ndarray], np.ndarray]


def scales_for(labels: np.ndarray) -> list[Scale]:
    """The label's own; and for one with a long tail, such as a count, its root and logarithm."""
    floor = 0 if labels.min() >= 0 else -np.inf
    scales = [Scale("", lambda values: values, lambda values: values.clip(floor))]
    if labels.min() >= 0 and np.ptp(labels) > 1e-6 * labels.max() and stats.skew(labels) > _SKEWED:
        offset = np.quantile(labels[labels > 0], 0.1)
        scales += [
            Scale("root", np.sqrt, lambda roots: roots.clip(0) ** 2),
            Scale(
                "logarithm",
                lambda values: np.log1p(values / offset),
                lambda logs: offset * np.expm1(logs.clip(0, 200)),
            ),
        ]
    return scales


class Averaged(NamedTuple):
    """The asked rows' numbers or (asked, classes) probabilities, and the model of most weight."""

    values: np.ndarray
    model: str


def predict_numbers(paths: Mapping[str, RidgePath], labels: np.ndarray) -> Averaged:
    """`paths` are named by their inputs, and `labels` are those of their known rows."""

    def models() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        for scale in scales_for(labels):
            targets = scale.forward(labels)[:, None]
            for inputs, path in paths.items():
                left_out, asked = path(targets)
                if not scale.name:
                    yield inputs, scale.back(left_out), scale.back(asked)
                    continue
                # The way back would blow up an extrapolation, and it gives a median, not a mean.
                left_out, asked = (scale.back(v.clip(max=targets.max())) for v in (left_out, asked))
                gain = labels.mean() / left_out.mean(axis=1, keepdims=True).clip(1e-300)
                yield f"{inputs}, fitted to the {scale.name}", gain * left_out, gain * asked

    _, asked, model = _average(list(models()), labels[:, None])
    return Averaged(asked[:, 0], model)


def predict_classes(paths: Mapping[str, RidgePath], one_hot: np.ndarray) -> Averaged:
    """Regresses (known, classes) indicators, and calibrates a softmax on the left-out rows."""
    models = [(inputs, *path(one_hot)) for inputs, path in paths.items()]
    left_out, asked, model = _average(models, one_hot)
    # Smoothed as in Platt scaling, so that labels with no error do not promise certainty.
    smoothed = (len(one_hot) * one_hot + 1) / (len(one_hot) + one_hot.shape[1])
    temperature = max(
        _TEMPERATURES, key=lambda t: np.sum(smoothed * special.log_softmax(left_out / t, axis=1))
    )
    return Averaged(special.softmax(asked / temperature, axis=1), model)


def _average(
    models: list[tuple[str, np.ndarray, np.ndarray]], targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, str]:
    """Weighs each model and penalty by its error."""
    names, left_out, asked = zip(*models, strict=True)
    errors = np.mean((np.array(left_out) - targets) ** 2, axis=(2, 3))
    evidence = _SHARPNESS * min(len(targets), _MOST_EVIDENCE)
    is_position = np.char.startswith(names, POSITION_ALONE)[:, None]
    handicaps = _MARGIN * _BARELY_SHRINKS + _MARGIN * is_position
    weights = special.softmax(-evidence * (np.log(errors.clip(1e-300)) + handicaps))
    best = names[weights.sum(axis=1).argmax()]
    return np.tensordot(weights, left_out, 2), np.tensordot(weights, asked, 2), best

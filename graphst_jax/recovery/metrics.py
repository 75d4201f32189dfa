"""A learned graph against the true one. No learner imports this."""

from typing import NamedTuple

import numpy as np
lazy from sklearn.metrics import average_precision_score


class Match(NamedTuple):
    """Counts of ordered pairs of different nodes."""

    correct: int
    missed: int
    false: int

    @classmethod
    def of(cls, weights: np.ndarray, truth: np.ndarray) -> Match:
        found, real = _pairs(weights) != 0, _pairs(truth) != 0
        return cls(*(int(np.sum(m)) for m in (found & real, real & ~found, found & ~real)))

    @property
    def precision(self) -> float:
        """0 if no edge was selected."""
        return self.correct / max(1, self.correct + self.false)

    @property
    def recall(self) -> float:
        return self.correct / max(1, self.correct + self.missed)

    @property
    def f1(self) -> float:
        return 2 * self.correct / max(1, 2 * self.correct + self.missed + self.false)

    @property
    def figures(self) -> dict[str, float]:
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1}


def average_precision(scores: np.ndarray, truth: np.ndarray) -> float:
    return float(average_precision_score(_pairs(truth) != 0, _pairs(scores)))


def best_f1(scores: np.ndarray, truth: np.ndarray) -> float:
    """F1 at the threshold that someone who knew the truth would choose; for rivals only."""
    order = np.argsort(-_pairs(scores))
    correct = np.cumsum(_pairs(truth)[order] != 0)
    last_of_ties = np.diff(_pairs(scores)[order], append=-np.inf) != 0
    return float((2 * correct / (np.arange(1, len(order) + 1) + correct[-1]))[last_of_ties].max())


def undirected(matrix: np.ndarray) -> np.ndarray:
    return np.maximum(matrix, matrix.T)


def compare(weights: np.ndarray, scores: np.ndarray, truth: np.ndarray) -> dict[str, dict]:
    """Precision, recall, F1 and average precision, with direction and without it."""

    def figures(found: np.ndarray, scores: np.ndarray, real: np.ndarray) -> dict[str, float]:
        return Match.of(found, real).figures | {
            "average_precision": average_precision(scores, real)
        }

    matrices = (weights != 0, scores, truth != 0)
    return {"directed": figures(*matrices), "undirected": figures(*map(undirected, matrices))}


def _pairs(matrix: np.ndarray) -> np.ndarray:
    return np.asarray(matrix)[~np.eye(len(matrix), dtype=bool)]

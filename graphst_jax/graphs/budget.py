"""The bounds of an attack. Settings name them, so this module imports no JAX."""

from typing import Literal, NamedTuple


class Budget(NamedTuple):
    """How far an attack may go, and how it gets there.

    Attributes:
        steps: Ascent steps.
        edges: The flips allowed, as a share of the edges.
        features: The most that a feature may move.
        edge_step: The first step on the flips, times their gradient; it decays as 1/√t. None
            divides the gradient by its mean size, which suits a loss of any scale.
        feature_step: The step on the features; by default, one that can cross the bound's width.
        norm: "max" bounds each feature, and "rms" the root mean square of each node's features.

    Example:
        >>> import graphst_jax as gj
        >>> gj.Budget(edges=0.05, features=0).steps
        5
    """

    steps: int = 5
    edges: float = 0.2
    features: float = 0.04
    edge_step: float | None = None
    feature_step: float | None = None
    norm: Literal["max", "rms"] = "max"

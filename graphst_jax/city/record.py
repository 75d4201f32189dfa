"""What one step computed on one block: the argument of every loss term."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
from jax.extend.core import get_opaque_trace_state

from graphst_jax.city.augmenter import Augmentation
from graphst_jax.city.config import Config
from graphst_jax.graphs.ascent import Perturbation
from graphst_jax.graphs.blocks import Block


class Restoration(NamedTuple):
    """(regions, sources, components) `values`, and what was `restored` of the `hidden` ones.

    In the default, the values are the target, once for each of two degraded copies of the data.
    """

    values: jax.Array
    restored: jax.Array
    hidden: jax.Array


class Lazy[Value]:
    """A value that is traced when it is first asked for."""

    def __init__(self, compute: Callable[[], Value]) -> None:
        self._compute, self._trace = compute, get_opaque_trace_state()
        self._kept: list[Value] = []
        self.was_read = False

    def __call__(self) -> Value:
        self.was_read = True
        if not self._kept:
            # What is traced inside a term's own `vmap` or `cond` must not outlive that.
            if get_opaque_trace_state() != self._trace:
                return self._compute()
            self._kept.append(self._compute())
        return self._kept[0]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Record:
    """The arrays of a step, by name. What no term reads is never computed.

    Attributes:
        key: A random key, new in each step and block.
        config: The run's settings.
        graph: The block's clean graph A.
        features: (nodes, width) the encoder's input X.
        clean: (nodes, width) the clean embeddings H.
        sampled: (nodes, width) the embeddings V1 of the first augmentation.
        resampled: (nodes, width) the embeddings V2 of the second.
        attacked: (nodes, width) the embeddings V3 of the attacked graph.
        target: (nodes, width) the best linear map of the whole data; None on the paper's graph.
        augmentations: The two augmentations.
        perturbation: What the attack changed.
        restoration: Sources hidden and restored; None in a city that has only geography.
        node_region: (nodes,) each node's region, numbered within the block.
        node_view: (nodes,) each node's view: 0 POI, 1 mobility, 2 geography. In the default a
            region is one node, of view 0.
        has_view: (regions, 3) mask of the views in which a region has data.
        negatives: (nodes, nodes) mask of the pairs from different regions.
        contrast: Maps two (nodes, width) embeddings to (nodes,) losses, behind the projection head.

    Example:
        >>> import graphst_jax as gj
        >>> def size(record: gj.Record):
        ...     return (record.clean**2).mean()
        >>> city = gj.synthetic_city(16).to_city(slots=2)
        >>> round(gj.pretrain(city, losses={"size": size}, steps=1).metrics[0]["size"], 2)
        1.0
    """

    key: jax.Array
    config: Config
    graph: Block
    features: jax.Array
    clean: jax.Array
    sampled: jax.Array
    resampled: jax.Array
    attacked: jax.Array
    target: jax.Array | None
    augmentations: tuple[Augmentation, Augmentation]
    perturbation: Perturbation
    restoration: Restoration | None
    node_region: jax.Array
    node_view: jax.Array
    has_view: jax.Array
    negatives: jax.Array
    contrast: Callable[[jax.Array, jax.Array], jax.Array]

    def __getattribute__(self, name: str) -> Any:
        value = object.__getattribute__(self, name)
        return value() if isinstance(value, Lazy) else value

    def was_read(self, name: str) -> bool:
        """Whether a term has read the field `name`, or one that is computed from it."""
        return getattr(vars(self)[name], "was_read", True)

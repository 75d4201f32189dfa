"""What GraphST's two forms share: the parts, the objective, and a block's losses."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
from flax import linen as nn

from graphst_jax.city.augmenter import Augmenter
from graphst_jax.city.config import Config
from graphst_jax.city.contrast import Contrast, info_nce
from graphst_jax.city.encoders import Encoder, GraphEncoder, OnEdges, Propagating
from graphst_jax.city.losses import objective_of
from graphst_jax.city.networks import MLP
from graphst_jax.city.record import Record
from graphst_jax.training.objective import (
    Changes,
    Objective,
    Params,
    apply_part,
    evaluate_terms,
    init_terms,
)


class BlockKeys(NamedTuple):
    """One key for each use of randomness in a block."""

    sampled: jax.Array
    resampled: jax.Array
    rounding: jax.Array
    terms: jax.Array

    @classmethod
    def split(cls, key: jax.Array) -> BlockKeys:
        return cls(*jax.random.split(key, len(cls._fields)))

    @property
    def candidates(self) -> jax.Array:
        return jax.random.fold_in(self.rounding, 1)


@dataclasses.dataclass(frozen=True)
class GraphST:
    """The method's parts, which are those of `pretrain`. None stands for a built-in one.

    It holds no arrays; its weights are passed to each function. A subclass says what a step
    computes. `max_edges` is the most that a block can have, for a user's `encoder`.
    """

    config: Config
    changes: Changes | None = None
    augmenter: Augmenter | None = None
    contrast: Contrast = info_nce
    encoder: GraphEncoder | None = None
    max_edges: int = 0

    @functools.cached_property
    def objective(self) -> Objective:
        return objective_of(self.config, self.changes)

    def record(self, params: Params, block: Any, key: jax.Array) -> Record:
        """Encodes one block clean, under two augmentations, and under attack."""
        raise NotImplementedError

    def init(self, key: jax.Array, block: Any) -> Params:
        """Weights for blocks shaped like `block`. The encoder's do not depend on the objective."""
        params = self._init_parts(key, block)
        record = self._with_idle_attack.record(params, block, key)
        return params | {"terms": init_terms(self.objective, jax.random.split(key, 5)[4], record)}

    def losses(self, params: Params, block: Any, key: jax.Array) -> dict[str, jax.Array]:
        """Each term's value on one block."""
        return evaluate_terms(self.objective, params["terms"], self.record(params, block, key))

    def reads(self, field: str, params: Params, block: Any) -> bool:
        """Whether any term reads that field of the record."""
        records = []

        def evaluate(params: Params, block: Any) -> None:
            records.append(self._with_idle_attack.record(params, block, jax.random.key(0)))
            evaluate_terms(self.objective, params["terms"], records[0])

        jax.eval_shape(evaluate, params, block)
        return records[0].was_read(field)

    @property
    def _with_idle_attack(self) -> Self:
        """Its record has the same shapes, and is traced in half the time."""
        return dataclasses.replace(self, config=self.config.unchecked(attack_steps=0))

    def _init_parts(self, key: jax.Array, block: Any) -> Params:
        raise NotImplementedError

    def _encoder_or(self, built_in: nn.Module) -> Encoder:
        if self.encoder is None:
            return Propagating(built_in)
        return OnEdges(self.encoder, self.max_edges)

    @property
    def _head(self) -> MLP:
        return MLP(self.config.width)

    def _contrast(
        self, params: Params, negatives: jax.Array
    ) -> Callable[[jax.Array, jax.Array], jax.Array]:
        """Each node's contrastive loss between two embeddings, behind the projection head."""

        def contrast(anchors: jax.Array, others: jax.Array) -> jax.Array:
            anchors, others = (apply_part(self._head, params["head"], x) for x in (anchors, others))
            return self.contrast(anchors, others, negatives, self.config.temperature)

        return contrast

"""The terms of the paper's objective (Eq. 11), and two more. Each maps a `Record` to a scalar."""

import itertools
from types import MappingProxyType

import chex
import jax
import jax.numpy as jnp
import jraph
from flax import linen as nn

from graphst_jax.city.config import Config
from graphst_jax.city.contrast import cosine, info_nce
from graphst_jax.city.networks import MLP
from graphst_jax.city.record import Record
from graphst_jax.errors import InputError
from graphst_jax.training.objective import Changes, Objective, Term, amend

_PAPER_WIDTH = 96


def contrast(record: Record) -> jax.Array:
    """Eq. 4: a node should be recognisable across two augmentations."""
    return record.contrast(record.sampled, record.resampled).mean()


def adversarial(record: Record) -> jax.Array:
    """Eq. 5: and also after the attack."""
    return record.contrast(record.sampled, record.attacked).mean()


class CrossView(nn.Module):
    """Eq. 7 and 8: a region should be recognisable across views.

    The pairs of views get learned weights that sum to 1, each at least `floor`: the paper's free
    weight on a positive loss would fall to zero.
    """

    floor: float = 0.1

    @nn.compact
    def __call__(self, record: Record) -> jax.Array:
        regions, views = record.has_view.shape
        pooled = pool_views(record.sampled, record.node_region, record.node_view, regions, views)
        first, second = jnp.array(list(itertools.combinations(range(views), 2))).T
        shared = (record.has_view[:, first] & record.has_view[:, second]).T

        @jax.vmap
        def compare(a: jax.Array, b: jax.Array, mask: jax.Array) -> tuple[jax.Array, jax.Array]:
            negatives = mask[:, None] & mask & ~jnp.eye(regions, dtype=bool)
            share = mask / jnp.maximum(mask.sum(), 1)
            return share @ info_nce(a, b, negatives, record.config.temperature), share @ (a * b)

        losses, products = compare(pooled[first], pooled[second], shared)
        scores = MLP(pooled.shape[-1], outputs=1, name="weigh")(products)[:, 0]
        present = shared.any(axis=1)
        learned = nn.softmax(jnp.where(present, scores, -1e9))
        return (self.floor + (1 - self.floor * present.sum()) * learned) @ losses


def pool_views(
    embeddings: jax.Array, node_region: jax.Array, node_view: jax.Array, regions: int, views: int
) -> jax.Array:
    """(views, regions, width) the mean of each region's nodes in each view; zero where none."""
    chex.assert_equal_shape_prefix([embeddings, node_region, node_view], 1)
    pooled = jraph.segment_mean(embeddings, node_view * regions + node_region, views * regions)
    return pooled.reshape(views, regions, -1)


def infomin_reward(losses: jax.Array, floor: float) -> jax.Array:
    """Eq. 9: 1 for the nodes whose contrastive loss is above the mean, `floor` for the rest."""
    chex.assert_rank(losses, 1)
    return jax.lax.stop_gradient(jnp.where(losses > losses.mean(), 1.0, floor))


def reconstruction(record: Record) -> jax.Array:
    """The VGAE loss of the first augmentation, weighted per node by the InfoMin reward.

    Edges and non-edges each make half of the cross-entropy, however sparse the graph.
    """
    posterior, graph = record.augmentations[0].posterior, record.graph
    if posterior is None:
        raise InputError("This augmenter returns no posterior, so drop the reconstruction term.")
    edges, non_edges = graph.edges, graph.non_edges
    weight = edges / graph.edge_count.clip(1) + non_edges / graph.non_edge_count.clip(1)
    pair_losses = _softplus(jnp.where(edges, -posterior.logits, posterior.logits))
    weighted = jax.lax.optimization_barrier(weight * pair_losses)  # one pass, where XLA makes four
    cross_entropy = graph.size / 2 * weighted.sum(axis=1)

    mean, log_std = posterior.mean, posterior.log_std
    divergence = jnp.sum(mean**2 + jnp.exp(2 * log_std) - 1 - 2 * log_std, axis=1) / 2
    divergence /= max(1, mean.shape[1] / _PAPER_WIDTH)  # a sum, which would grow with the width

    losses = record.contrast(record.sampled, record.resampled)
    reward = infomin_reward(losses, record.config.reward_floor)
    return jnp.mean(reward * (cross_entropy + divergence / graph.size))


@jax.custom_jvp
def _softplus(x: jax.Array) -> jax.Array:
    """`nn.softplus` spends three large products' time on digits below 1e-7."""
    return jnp.maximum(x, 0) + jnp.log(1 + jnp.exp(-jnp.abs(x)))


_softplus.defjvps(lambda change, _, x: change * nn.sigmoid(x))


def information(record: Record) -> jax.Array:
    """Eq. 10: two augmentations should be no closer to each other than to the clean graph."""

    def closeness(first: jax.Array, second: jax.Array) -> jax.Array:
        return jnp.exp(cosine(first, second) / record.config.temperature)

    between = closeness(record.sampled, record.resampled)
    to_clean = closeness(record.sampled, record.clean) + closeness(record.resampled, record.clean)
    return nn.relu(2 * between - to_clean).mean()


def restore(record: Record) -> jax.Array:
    """What was thinned or hidden should follow from what is left, and from the neighbours."""
    if record.restoration is None:
        return jnp.zeros(())
    values, restored, hidden = record.restoration
    errors = jnp.sum((restored - values) ** 2, axis=-1)
    return jnp.sum(errors, where=hidden) / jnp.maximum(hidden.sum(), 1)


def resist(record: Record) -> jax.Array:
    """The default's Eq. 5: an attack should not move a region from its target."""
    if record.target is None:
        raise InputError("The paper's graph has no target; use the term `adversarial` there.")
    return jnp.mean((record.attacked - record.target) ** 2)


TERMS: Objective = MappingProxyType(
    {
        "contrast": Term(contrast),
        "cross_view": Term(CrossView(), 0.05),
        "adversarial": Term(adversarial, 0.5),
        "reconstruction": Term(reconstruction, 10.0),
        "information": Term(information, 0.05),
        "restore": Term(restore),
    }
)
_CHANGES: dict[str, Changes] = {
    "default": {
        "contrast": Term(contrast, 0.003),
        "adversarial": Term(resist, 3.0),
        **dict.fromkeys(["cross_view", "reconstruction", "information"]),
    },
    "paper": {"restore": None},
    "multiview": {"adversarial": None},
}


def objective_of(config: Config, changes: Changes | None = None) -> Objective:
    """The configured terms, amended. Dropping one that is already off is no mistake."""
    return amend(TERMS, {**_CHANGES[config.terms], **(changes or {})})

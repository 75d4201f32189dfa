"""The links between regions that the trained augmenter changes most (section 4.8)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from graphst_jax.city.model import GraphST
from graphst_jax.city.multiview.batches import Patches
from graphst_jax.training.objective import Params

_LINKS = 10
_DRAWS = 16
_MOST_BLOCKS, _MOST_PAIRS = 256, 2**27


class Link(NamedTuple):
    """Two regions' rows, and the weight between their nodes before and after augmentation."""

    first: int
    second: int
    before: float
    after: float


class Rewiring(NamedTuple):
    strengthened: list[Link]
    weakened: list[Link]


def rewiring(model: GraphST, params: Params, data: Patches, key: jax.Array) -> Rewiring:
    """From the mean of several augmentations of each block; of a large city, a sample of blocks."""
    size = data.patches.shape[1]
    patches = data.patches[: min(_MOST_BLOCKS, _MOST_PAIRS // (size * data.nodes_per_region) ** 2)]
    draws = max(1, _DRAWS // len(patches) ** 0.5)

    @jax.jit
    def weigh(params: Params, data: Patches, regions: jax.Array, key: jax.Array) -> jax.Array:
        block = data.cut(regions)

        def add(draw: int, total: jax.Array) -> jax.Array:
            record = model.record(params, block, jax.random.fold_in(key, draw))
            return total + record.augmentations[0].graph.adjacency / draws

        clean = block.graph.adjacency
        both = jnp.stack([clean, jax.lax.fori_loop(0, int(draws), add, jnp.zeros_like(clean))])
        return both.reshape(2, size, -1, size, len(clean) // size).sum(axis=(2, 4))

    found: dict[frozenset[int], Link] = {}
    rows, columns = np.triu_indices(size, 1)
    for regions in np.asarray(patches):
        weights = np.asarray(weigh(params, data, regions, key))
        before, after = (weights[:, rows, columns] + weights[:, columns, rows]) / 2
        order = np.argsort(after - before)
        for pair in (*order[:_LINKS], *order[-_LINKS:]):
            ends = int(regions[rows[pair]]), int(regions[columns[pair]])
            found.setdefault(frozenset(ends), Link(*ends, float(before[pair]), float(after[pair])))
    ranked = sorted(found.values(), key=lambda link: link.after - link.before)
    return Rewiring(
        [link for link in ranked[::-1][:_LINKS] if link.after > link.before + 1e-3],
        [link for link in ranked[:_LINKS] if link.after < link.before - 1e-3],
    )

"""Connected patches of a graph. Uniformly drawn nodes of a large graph share almost no edges."""

import numpy as np
from scipy import sparse

_MIN_PATCHES = 256
_PATCHES_PER_NODE = 4


def patch_pool(affinity: sparse.csr_array, *, size: int, least: int, seed: int) -> np.ndarray:
    """A graph of `size` nodes is its only patch; a larger one is covered many times."""
    nodes = affinity.shape[0]
    if size == nodes:
        return np.arange(nodes, dtype=np.int32)[None]
    count = max(_MIN_PATCHES, least, _PATCHES_PER_NODE * nodes // size)
    return grow_patches(affinity, size=size, count=count, rng=np.random.default_rng(seed))


def grow_patches(
    affinity: sparse.csr_array, *, size: int, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Returns (count, size) node indices; each row is a seed node and its strong partners.

    A patch doubles in each round, drawing new members in proportion to their `affinity` with it.
    Seeds are the nodes in the fewest patches so far, so weakly linked nodes are covered too.
    """
    uses = rng.random(affinity.shape[0])  # the fraction breaks ties
    patches = np.empty((count, size), np.int32)
    for patch in patches:
        members = np.array([uses.argmin()])
        while len(members) < size:
            wanted = min(len(members), size - len(members))
            members = np.append(members, _draw_partners(affinity, members, wanted, rng))
        patch[:] = members
        uses[members] += 1
    return patches


def _draw_partners(
    affinity: sparse.csr_array, members: np.ndarray, wanted: int, rng: np.random.Generator
) -> np.ndarray:
    links = affinity[members]
    outside = ~np.isin(links.indices, members) & (links.data > 0)
    partners, which = np.unique(links.indices[outside], return_inverse=True)
    if not len(partners):  # the patch has used up its component
        others = rng.choice(affinity.shape[0], len(members) + 1, replace=False)
        return others[~np.isin(others, members)][:1]
    arrival = rng.exponential(1 / np.bincount(which, links.data[outside]))
    return partners[np.argsort(arrival)[:wanted]]

"""Connected patches of a graph. Uniformly drawn nodes of a large graph share almost no edges."""

import numpy as np
from scipy import sparse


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

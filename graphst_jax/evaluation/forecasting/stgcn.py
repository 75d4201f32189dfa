"""ST-GCN (Yu et al., 2018), with region vectors as further channels of every slot."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from scipy.spatial import distance

HISTORY = 12
_REGION_CHANNELS = 4


def distance_graph(metres: np.ndarray) -> np.ndarray:
    """The paper's: a Gaussian of the distance, cut at a half, which is 2.6 km."""
    weights = np.exp(-distance.squareform(distance.pdist(metres / 10_000, "sqeuclidean")) / 0.1)
    return weights * (weights >= 0.5) * (1 - np.eye(len(metres)))


def chebyshev(weights: np.ndarray) -> np.ndarray:
    """(2, regions, regions): the terms after the identity, of the scaled Laplacian."""
    degrees, identity = weights.sum(axis=1), np.eye(len(weights))
    scale = np.divide(1, np.sqrt(degrees), out=np.zeros(len(degrees)), where=degrees > 0)
    laplacian = np.diag(degrees > 0) - scale[:, None] * weights * scale
    scaled = 2 * laplacian / max(np.linalg.eigvalsh(laplacian)[-1], 1) - identity
    return np.stack([scaled, 2 * scaled @ scaled - identity]).astype(np.float32)


class Temporal(nn.Module):
    """A convolution along time, with no padding and a residual."""

    channels: int
    gated: bool = False
    kernel: int = 3

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        length, spare = len(x) - self.kernel + 1, self.channels - x.shape[-1]
        window = jnp.concatenate([x[lag : lag + length] for lag in range(self.kernel)], -1)
        if spare < 0:
            residual = nn.Dense(self.channels, use_bias=False)(x[-length:])
        else:
            residual = jnp.pad(x[-length:], [(0, 0)] * 3 + [(0, spare)])
        summed = nn.Dense(self.channels)(window) + residual
        return (
            summed * nn.sigmoid(nn.Dense(self.channels)(window)) if self.gated else nn.relu(summed)
        )


class STGCN(nn.Module):
    """`scale` is the share of the published width. Arrays are (time, regions, batch, channels)."""

    scale: float

    @nn.compact
    def __call__(self, history: jax.Array, filters: jax.Array, vectors: jax.Array) -> jax.Array:
        """From (batch, 12, regions) standardised values to (batch, regions) for the next slot."""
        narrow, middle, wide = (max(2, round(self.scale * n)) for n in (32, 64, 128))
        x = history.transpose(1, 2, 0)[..., None]
        own = nn.Dense(_REGION_CHANNELS, use_bias=False)(vectors)[:, None]
        x = jnp.concatenate([x, jnp.broadcast_to(own, (*x.shape[:-1], _REGION_CHANNELS))], -1)
        for channels in (middle, wide):
            x = Temporal(narrow, gated=True)(x)
            terms = [x, *(jnp.einsum("mn,tnbc->tmbc", term, x) for term in filters)]
            x = nn.relu(nn.Dense(narrow)(jnp.concatenate(terms, -1)) + x)
            x = _norm()(Temporal(channels)(x))
        x = _norm()(Temporal(wide, gated=True, kernel=len(x))(x))[0]
        x = nn.Dense(1, use_bias=False)(nn.sigmoid(nn.Dense(wide)(x) + x))
        return x[..., 0].T + self.param("bias", nn.initializers.zeros, (len(vectors),))


def _norm() -> nn.LayerNorm:
    return nn.LayerNorm(reduction_axes=(1, 3), feature_axes=(1, 3))

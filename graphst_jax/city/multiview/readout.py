"""From what the model knows of each region to its embedding, by a map that is saved."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from graphst_jax.city.config import Config
from graphst_jax.city.features.scaling import MEAN_SQUARE_LENGTH, Standard

_CURVATURE = 0.05
_LANDMARKS = 1024
_ROWS_AT_ONCE = 4096


class Readout(NamedTuple):
    """Kernel principal components of each region's profile and encoding, or the encoding alone.

    The kernel is a wide Gaussian: nearly linear among ordinary regions, it keeps a few extreme
    ones from taking the leading components, and lets a linear probe bend. A large city is
    compared with a sample of its regions, the landmarks.
    """

    encoding: Standard
    joined: Standard
    landmarks: np.ndarray
    axes: np.ndarray
    output: Standard

    @classmethod
    def fit(cls, profile: np.ndarray, encoded: np.ndarray, config: Config) -> Self:
        same = Standard(np.zeros(()), np.ones(()))
        if config.encoder_share == 1:
            encoding = Standard.of(encoded, MEAN_SQUARE_LENGTH)
            return cls(encoding, same, np.zeros((0, 0)), np.zeros((0, 0)), same)
        odds = config.encoder_share / (1 - config.encoder_share)
        encoding = Standard.of(encoded, odds * max(profile.var(axis=0).sum(), 1e-12))
        rows = np.hstack([profile, encoding(encoded)])
        joined = Standard.of(rows)
        sample = np.sort(np.random.default_rng(0).permutation(len(rows))[:_LANDMARKS])
        landmarks = joined(rows[sample]).astype(np.float32)

        kernel = np.asarray(_kernel(landmarks, landmarks), float)
        kernel -= kernel.mean(axis=0)
        sizes, axes = np.linalg.eigh(kernel - kernel.mean(axis=1, keepdims=True))
        sizes, axes = sizes[::-1][: config.width], axes[:, ::-1][:, : config.width]
        axes = (axes - axes.mean(axis=0)) * np.sign((axes**3).sum(axis=0))  # signs that repeat
        axes *= (sizes > 1e-5 * sizes[0]) / np.sqrt(np.maximum(sizes, 1e-30))
        axes = np.pad(axes, [(0, 0), (0, config.width - len(sizes))]).astype(np.float32)
        unscaled = cls(encoding, joined, landmarks, axes, same)
        return unscaled._replace(output=Standard.of(unscaled(profile, encoded), MEAN_SQUARE_LENGTH))

    def __call__(self, profile: Any, encoded: Any) -> Any:
        if not self.landmarks.size:
            return self.encoding(encoded)
        return self.output(_components(self, profile, encoded))


@jax.jit
def _components(readout: Readout, profile: jax.Array, encoded: jax.Array) -> jax.Array:
    def project(row: jax.Array) -> jax.Array:
        return jnp.matmul(
            _kernel(row[None], readout.landmarks)[0], readout.axes, precision="highest"
        )

    rows = readout.joined(jnp.hstack([profile, readout.encoding(encoded)]))
    return jax.lax.map(project, rows, batch_size=_ROWS_AT_ONCE)


@jax.jit
def _kernel(rows: jax.Array, landmarks: jax.Array) -> jax.Array:
    """The Gaussian less 1, which centring removes and float32 could not spare digits for."""
    products = jnp.matmul(rows, landmarks.T, precision="highest")
    squares = jnp.sum(rows**2, axis=1)[:, None] + jnp.sum(landmarks**2, axis=1) - 2 * products
    return jnp.expm1(-_CURVATURE * squares)

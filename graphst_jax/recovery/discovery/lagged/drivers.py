"""Hidden drivers, such as weather or a market, by factor analysis of the nodes' residuals."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np

from graphst_jax.recovery.discovery.lagged.terms import MOST_DRIVERS
from graphst_jax.recovery.least_squares import product

_LEAST_REACH = 3.3  # nodes. Fewer cannot be told from links among themselves.
_LEAST_INFORMATION = 1.0  # below which a driver's estimate is more noise than signal
_LEAST_UNIQUENESS = 0.02
_MARGIN = 1.15  # over the largest eigenvalue that chance gives
_ROUNDS = 40


@dataclasses.dataclass(frozen=True)
class Drivers:
    """A factor model of standardised residuals.

    Attributes:
        loadings: (nodes, drivers).
        uniqueness: (nodes,), the variance that they leave.
        scales: (nodes,), by which the residuals were divided.
    """

    loadings: np.ndarray
    uniqueness: np.ndarray
    scales: np.ndarray

    @classmethod
    def none(cls, nodes: int) -> Drivers:
        return cls(np.zeros((nodes, 0), np.float32), *np.ones((2, nodes), np.float32))

    @property
    def count(self) -> int:
        return self.loadings.shape[1]

    @property
    def information(self) -> np.ndarray:
        """(nodes, drivers) ratios of signal to noise."""
        return self.loadings**2 / self.uniqueness[:, None]

    @property
    def reach(self) -> np.ndarray:
        """(drivers,), the effective number of nodes from which each is known."""
        information = self.information
        return information.sum(axis=0) ** 2 / np.sum(information**2, axis=0).clip(1e-30)

    @property
    def weights(self) -> np.ndarray:
        """(drivers, nodes), which estimate the drivers from the nodes (Thomson, 1939)."""
        weighted = self.loadings.T / self.uniqueness
        weights = np.linalg.solve(np.eye(self.count) + weighted @ self.loadings, weighted)
        return weights / self.scales / np.linalg.norm(weights / self.scales, axis=1, keepdims=True)


def find_drivers(residuals: np.ndarray) -> Drivers:
    """From (nodes, steps) residuals.

    The number of factors is that of the eigenvalues beyond the edge of Marchenko and Pastur
    (1967). They are fitted by EM (Rubin and Thayer, 1982) and rotated by varimax (Kaiser, 1958).
    """
    nodes, steps = len(residuals), max(1, int(residuals.any(axis=0).sum()))
    scales = np.sqrt(np.einsum("nt,nt->n", residuals, residuals) / residuals.shape[1]).clip(1e-3)
    residuals = residuals / scales[:, None]
    edge = _MARGIN * (1 + np.sqrt(nodes / steps)) ** 2
    loadings, uniqueness = np.zeros((nodes, 0), np.float32), np.ones(nodes, np.float32)
    while loadings.shape[1] < min(MOST_DRIVERS, (nodes - 1) // 3):
        scale = np.sqrt(uniqueness)[:, None]
        variances, axes = map(np.asarray, _leading_axes(residuals / scale))
        count = min(int(np.sum(variances > edge)), (nodes - 1) // 3)
        if count <= loadings.shape[1]:
            break
        start = (
            scale * axes * np.sqrt((variances - 1).clip(0)) * (np.arange(len(variances)) < count)
        )
        loadings, uniqueness = map(np.asarray, _fit_factors(residuals, start.astype(np.float32)))
        loadings = _varimax(loadings[:, :count])
    found = Drivers(loadings, uniqueness, scales)
    is_driver = (found.reach > _LEAST_REACH) & (found.information.sum(axis=0) > _LEAST_INFORMATION)
    return Drivers(loadings[:, is_driver], uniqueness, scales)


@jax.jit
def _leading_axes(rows: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The largest eigenvalues of the correlations and their vectors, by subspace iteration."""

    def correlate(axes: jax.Array) -> jax.Array:
        return product(rows, product(axes.T, rows).T) / rows.shape[1]

    width = min(len(rows), 2 * MOST_DRIVERS)
    start = np.random.default_rng(0).normal(size=(len(rows), width)).astype(np.float32)
    axes = jax.lax.fori_loop(0, 8, lambda _, axes: jnp.linalg.qr(correlate(axes))[0], start)
    variances, turn = jnp.linalg.eigh(product(axes.T, correlate(axes)))
    return variances[::-1][:MOST_DRIVERS], product(axes, turn)[:, ::-1][:, :MOST_DRIVERS]


@jax.jit
def _fit_factors(rows: jax.Array, loadings: jax.Array) -> tuple[jax.Array, jax.Array]:
    identity = jnp.eye(loadings.shape[1])

    def improve(_: int, model: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        loadings, uniqueness = model
        weighted = loadings.T / uniqueness
        doubt = jnp.linalg.inv(identity + product(weighted, loadings))
        scores = product(product(doubt, weighted), rows)
        cross = product(rows, scores.T) / rows.shape[1]
        loadings = product(cross, jnp.linalg.inv(doubt + product(scores, scores.T) / rows.shape[1]))
        return loadings, (1 - jnp.sum(loadings * cross, axis=1)).clip(_LEAST_UNIQUENESS)

    uniqueness = (1 - jnp.sum(loadings**2, axis=1)).clip(_LEAST_UNIQUENESS)
    return jax.lax.fori_loop(0, _ROUNDS, improve, (loadings, uniqueness))


def _varimax(loadings: np.ndarray) -> np.ndarray:
    turned = loadings
    for _ in range(_ROUNDS):
        left, _, right = np.linalg.svd(loadings.T @ (turned**3 - turned * np.mean(turned**2, 0)))
        turned = loadings @ left @ right
    return turned

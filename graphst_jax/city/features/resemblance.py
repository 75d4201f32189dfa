"""How much a region resembles each of some landmark regions, which lets a linear probe bend.

These are Nyström's features of a Gaussian kernel on the profiles (Williams and Seeger, 2001).
"""

from typing import NamedTuple, Self

import numpy as np

from graphst_jax.city.features.profiles import Components
from graphst_jax.city.features.traits import Trait

_LANDMARKS = 512
_TRAIT = Trait("all", one_city=0.3, many_cities=1.0, components=96)  # of the profile's variance


class Resemblance(NamedTuple):
    """(landmarks, columns) profiles, the kernel's `sharpness`, and the map from its values."""

    landmarks: np.ndarray
    sharpness: np.ndarray
    components: Components

    @classmethod
    def fit(cls, profiles: np.ndarray, *, local: bool) -> Self:
        """The kernel falls to 1/e at the usual distance between two regions."""
        landmarks = profiles[np.random.default_rng(0).permutation(len(profiles))[:_LANDMARKS]]
        variance = float(profiles.var(axis=0).sum())
        sharpness = 1 / (2 * variance or 1)
        among = _kernel(landmarks.astype(float), landmarks, sharpness)
        sizes, axes = np.linalg.eigh(among)
        inverse_root = axes / np.sqrt(sizes.clip(1e-3)) @ axes.T
        leading = Components.fit(among @ inverse_root, _TRAIT).axes
        weights = inverse_root @ leading * np.sqrt(_TRAIT.variance(local) * variance)
        components = Components(among.mean(axis=0), weights.astype(np.float32))
        return cls(landmarks, np.array(sharpness), components)

    def __call__(self, profiles: np.ndarray) -> np.ndarray:
        return self.components(_kernel(profiles, self.landmarks, float(self.sharpness)))


def _kernel(rows: np.ndarray, landmarks: np.ndarray, sharpness: float) -> np.ndarray:
    """Written out, since scikit-learn's would add a second to the start of `embed`."""
    squares = (
        np.sum(rows**2, axis=1)[:, None] - 2 * rows @ landmarks.T + np.sum(landmarks**2, axis=1)
    )
    return np.exp(-sharpness * squares.clip(0))

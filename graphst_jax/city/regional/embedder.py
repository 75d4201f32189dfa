"""From a city to the default's inputs, and from those and the weights to embeddings."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import jax
import jraph
import numpy as np

from graphst_jax.city.config import SOURCES, Config
from graphst_jax.city.data.city import City
from graphst_jax.city.encoders import GraphEncoder
from graphst_jax.city.features.geography import Geography
from graphst_jax.city.features.profiles import Components, Profiler, Survey
from graphst_jax.city.features.resemblance import Resemblance
from graphst_jax.city.features.scaling import Standard
from graphst_jax.city.features.sources import origin_destination
from graphst_jax.city.features.traits import TRAITS
from graphst_jax.city.regional.links import region_links
from graphst_jax.city.regional.model import Inputs, RegionalGraphST
from graphst_jax.graphs.blocks import to_jraph
from graphst_jax.training.objective import Params

Arrays = tuple[jraph.GraphsTuple, Inputs]

_USUAL_PARTNERS = 30


class RegionalEmbedder(NamedTuple):
    """All that is fitted to the cities besides the weights.

    Attributes:
        profiler: Makes each region's profile.
        resemblance: Adds to a profile what is not linear in it.
        scale: Brings the profile's columns of data to a mean square of 1.
        axes: (inputs, width) the profiles' principal axes, scaled to give a mean square of 1.
        output: Centres and scales the embeddings.
    """

    profiler: Profiler
    resemblance: Resemblance
    scale: np.ndarray
    axes: np.ndarray
    output: Standard

    @classmethod
    def fit(
        cls, cities: Sequence[City], geographies: Sequence[Geography | None], config: Config
    ) -> tuple[Self, list[Inputs]]:
        """Returns each city's inputs too."""
        profiler, surveys = Profiler.fit(cities, geographies, config)
        profiles = [
            profiler.profile(s, c.coordinates) for c, s in zip(cities, surveys, strict=True)
        ]
        resemblance = Resemblance.fit(np.vstack(profiles), local=profiler.local)
        one = np.ones((), np.float32)
        blank = cls(profiler, resemblance, one, one, Standard(0 * one, one))
        unscaled = [blank._inputs(*each) for each in zip(cities, surveys, profiles, strict=True)]
        values = np.vstack([inputs.values for inputs in unscaled])
        scale = one / (np.sqrt(np.mean(values**2)) or 1)
        places = int(np.sum(profiler.column_sources == "place"))
        fixed = np.vstack([inputs.fixed for inputs in unscaled])
        axes = _principal_axes(np.hstack([values, fixed[:, :places]]) * scale, config.width)
        axes = np.pad(axes, [(0, fixed.shape[1] - places), (0, 0)])
        fitted = blank._replace(scale=scale, axes=axes)
        return fitted, [fitted._scaled(inputs) for inputs in unscaled]

    @classmethod
    def from_arrays(cls, tree: dict[str, Any]) -> Self:
        saved = tree["profiler"]
        components = {
            n: Components(**saved["components"][n]) for n in TRAITS if n in saved["components"]
        }
        profiler = Profiler(components, bool(saved["local"]), bool(saved["counted"]))
        kernel = tree["resemblance"]
        resemblance = Resemblance(**kernel | {"components": Components(**kernel["components"])})
        return cls(profiler, resemblance, tree["scale"], tree["axes"], Standard(**tree["output"]))

    def inputs(self, city: City, geography: Geography | None, config: Config) -> Inputs:
        survey = self.profiler.survey(city, geography, config)
        profile = self.profiler.profile(survey, city.coordinates)
        return self._scaled(self._inputs(city, survey, profile))

    def arrays(self, city: City, config: Config) -> Arrays:
        geography = Geography.of(city, config.geography_neighbours)
        return to_jraph(region_links(city, geography, config)), self.inputs(city, geography, config)

    def apply(
        self, config: Config, encoder: GraphEncoder | None, params: Params, arrays: Arrays
    ) -> jax.Array:
        return self.output(_final_pass(config.for_embedding, encoder, params, *arrays, self.axes))

    def _inputs(self, city: City, survey: Survey, profile: np.ndarray) -> Inputs:
        is_place = self.profiler.column_sources == "place"
        resemblance = self.resemblance(profile)
        if not self.profiler.local:  # as every trait is
            resemblance -= resemblance.mean(axis=0)
        values = np.hstack([profile[:, ~is_place], resemblance])
        fixed = np.hstack([profile[:, is_place], _evidence(city, survey)])
        return Inputs(values.astype(np.float32), fixed.astype(np.float32))

    def _scaled(self, inputs: Inputs) -> Inputs:
        places = np.arange(inputs.fixed.shape[1]) < np.sum(self.profiler.column_sources == "place")
        fixed = np.where(places, inputs.fixed * self.scale, inputs.fixed)
        return Inputs(inputs.values * self.scale, fixed)


def _evidence(city: City, survey: Survey) -> np.ndarray:
    """(regions, 5) how far the profile can be trusted: the sources, and the trips' partners."""
    partners = np.zeros(city.regions)
    if "trips" in survey.known:
        partners = np.log((np.diff(origin_destination(city).indptr) + 1) / _USUAL_PARTNERS)
        partners[~survey.known["trips"]] = partners[survey.known["trips"]].mean()
    lacks = [source not in survey.known for source in SOURCES]
    of_city = np.broadcast_to([*lacks, partners.mean()], (city.regions, len(lacks) + 1))
    return 2 * np.column_stack([of_city, partners - partners.mean()])


def _principal_axes(rows: np.ndarray, width: int) -> np.ndarray:
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(rows, rowvar=False, bias=True)))
    variances, axes = variances[::-1][:width], axes[:, ::-1][:, :width]
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), range(len(variances))])  # signs repeat
    axes *= (variances > 1e-7 * variances[0]) * np.sqrt(width / (variances.sum() or 1))
    return np.pad(axes, [(0, 0), (0, width - len(variances))]).astype(np.float32)


@functools.partial(jax.jit, static_argnames=("config", "encoder"))
def _final_pass(
    config: Config, encoder: GraphEncoder | None, params: Params, *arrays: Any
) -> jax.Array:
    # In a caller's jit the weights are constants, and XLA can miscompile untrained ones.
    params = jax.lax.optimization_barrier(params)
    return RegionalGraphST(config, encoder=encoder).embed(params, *arrays)

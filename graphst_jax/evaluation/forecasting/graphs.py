"""The graphs between regions that the backbones are given."""

import numpy as np
import shapely

from graphst_jax.city.data.city import City
from graphst_jax.evaluation.forecasting.traffic import Traffic
from graphst_jax.evaluation.surroundings import Surroundings
from graphst_jax.recovery.series import Series
lazy from graphst_jax.recovery.recover import recover

_SLIVER_METRES = 20


def touching(regions: City | Surroundings) -> np.ndarray:
    """(regions, regions) contiguity; with no polygons, the 8 nearest; with no geography, none."""
    linked = np.zeros((len(regions.ids),) * 2, bool)
    if regions.polygons is not None:
        tree = shapely.STRtree(regions.polygons)
        linked[*tree.query(regions.polygons, "dwithin", _SLIVER_METRES)] = True
    elif regions.coordinates is not None:
        gaps = np.linalg.norm(regions.coordinates[:, None] - regions.coordinates, axis=2)
        np.put_along_axis(linked, np.argsort(gaps, axis=1)[:, :9], True, axis=1)
    return linked | linked.T


def learned_graph(traffic: Traffic) -> np.ndarray:
    """The links that `recover` selects in the training period, as a symmetric 0/1 matrix."""
    early = slice(traffic.training_steps)
    ids = tuple(map(str, range(traffic.values.shape[1])))
    phase = traffic.week[early] % max(1, (traffic.week.max() + 1) // 7)
    linked = recover(Series(ids, traffic.values[early], traffic.starts[early], phase), holdout=0)
    return ((linked.weights != 0) | (linked.weights.T != 0)).astype(float)

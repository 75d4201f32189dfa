"""What the city studies share: the two benchmark cities, ways to harm their data, and scoring."""

import dataclasses
import json
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from absl import flags
from scipy import sparse

import graphst_jax as gst
from graphst_jax.cli import command
from graphst_jax.evaluation.benchmark import score_benchmark
from graphst_jax.evaluation.probes import clustering

_CITIES = {
    "Manhattan": ("manhattan-180/hafusion", "manhattan-180/mh-180.geojson"),
    "Chicago": ("chicago-77", "chicago-77/community_areas.geojson"),
}
DAMAGE = 0.3


class Benchmark(NamedTuple):
    name: str
    city: gst.City
    folder: Path

    def r2(self, embeddings: np.ndarray, probe: str = "ridge") -> list[float]:
        return list(score_benchmark(embeddings, self.folder, probe).values())


def benchmarks(data: Path) -> list[Benchmark]:
    return [
        Benchmark(name, gst.read_benchmark(data / arrays, regions=data / polygons), data / arrays)
        for name, (arrays, polygons) in _CITIES.items()
    ]


def district_nmi(data: Path, manhattan: np.ndarray) -> float:
    """How well k-means finds Manhattan's community districts."""
    districts = json.loads((data / "manhattan-180/mvure/mh_cd.json").read_text())
    return clustering(manhattan, np.array([districts[str(r)] for r in range(180)]), 0)["nmi"]


def damaged(city: gst.City, share: float, seed: int) -> gst.City:
    """`share` of the regions lose their POIs, others their attributes, others all their trips.

    They become zeros, which a run takes for gaps only with `empty="fill"`.
    """
    rng = np.random.default_rng(seed)
    pois, attributes, trips = (
        rng.permutation(city.regions) >= round(share * city.regions) for _ in range(3)
    )
    nodes = sparse.diags_array(np.repeat(trips, city.slots).astype(float))
    flows = sparse.csr_array(nodes @ city.flows @ nodes)
    flows.eliminate_zeros()
    return dataclasses.replace(
        city,
        pois=city.pois * pois[:, None],
        attributes=None if city.attributes is None else city.attributes * attributes[:, None],
        flows=flows,
    )


def thinned(city: gst.City, kept: float, seed: int) -> gst.City:
    """Each trip is kept with that probability."""
    flows = city.flows.copy()
    flows.data = np.random.default_rng(seed).binomial(flows.data.astype(int), kept).astype(float)
    flows.eliminate_zeros()
    return dataclasses.replace(city, flows=flows)


def with_spurious_trips(city: gst.City, share: float, seed: int) -> gst.City:
    """Adds `share` as many trips again, on a random twentieth of the pairs."""
    rng = np.random.default_rng(seed)
    pairs = sparse.random_array(city.flows.shape, density=0.05, rng=rng, format="csr")
    pairs.data = np.round(pairs.data * share * city.flows.sum() / pairs.sum())
    return dataclasses.replace(city, flows=city.flows + pairs)


def spread(values: np.ndarray) -> str:
    """Mean ± standard deviation over seeds."""
    return f"{np.mean(values):.3f} ± {np.std(values):.3f}"


def study(
    usage: str,
    main: Callable[[flags.FlagValues, Path], None],
    more: Callable[[flags.FlagValues], None],
) -> command.Command:
    def define(values: flags.FlagValues) -> None:
        data = os.environ.get("GRAPHST_DATA")
        flags.DEFINE_string("data", data, "The folder of docs/data.md.", flag_values=values)
        flags.DEFINE_integer("seeds", 5, "Runs of each case.", lower_bound=1, flag_values=values)
        more(values)

    def run(values: flags.FlagValues) -> None:
        logging.getLogger("graphst_jax").setLevel(logging.WARNING)
        main(values, Path(command.required(values, "data")) / "city")

    return command.Command(usage, define, run)

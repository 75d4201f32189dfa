"""The public series with known graphs, read as published; docs/data.md says where they are from."""

import dataclasses
import json
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from scipy import io
from sklearn.metrics import roc_auc_score

import graphst_jax as gj
from graphst_jax.recovery.discovery.learner import discover
from graphst_jax.recovery.graph import Graph
from graphst_jax.recovery.metrics import Match, average_precision, undirected
from graphst_jax.recovery.readers.edge_tables import read_edges

_MAY_2019 = pd.date_range("2019-05-01", periods=31 * 48, freq="30min", name="time")
_TOUCHING = 1e-4  # degrees, or about 10 metres


class Known(NamedTuple):
    """Measures of the same nodes, their (sources, targets) graph, and how it is scored."""

    measures: tuple[gj.Series, ...]
    truth: np.ndarray
    directed: bool

    @classmethod
    def of(cls, values: np.ndarray, truth: np.ndarray, *, directed: bool) -> Known:
        return cls((gj.Series.from_array(values),), truth, directed)

    def among(self, nodes: np.ndarray) -> Known:
        """Those nodes alone, in that order."""
        measures = tuple(
            dataclasses.replace(m, ids=tuple(m.ids[n] for n in nodes), values=m.values[:, nodes])
            for m in self.measures
        )
        return Known(measures, self.truth[np.ix_(nodes, nodes)], self.directed)

    def shuffled(self, seed: int) -> Known:
        return self.among(np.random.default_rng(seed).permutation(len(self.truth)))

    def learned(self) -> Graph:
        return discover(self.measures)

    def average_precision(self, scores: np.ndarray) -> float:
        pair = (scores, self.truth)
        return average_precision(*(pair if self.directed else map(undirected, pair)))

    def auroc(self, scores: np.ndarray) -> float:
        """Directed, over the pairs of different nodes."""
        others = ~np.eye(len(scores), dtype=bool)
        return float(roc_auc_score(self.truth[others] != 0, scores[others]))

    def match(self, graph: Graph) -> Match:
        pair = (graph.weights != 0, self.truth != 0)
        return Match.of(*(pair if self.directed else map(undirected, pair)))

    def verdicts(self, graph: Graph) -> np.ndarray:
        """(links, 2): whether each selected link is true, and its confidence.

        A link without a direction is true if it is so either way. A pair counts at one lag.
        """
        truth = self.truth != 0
        links: dict[Hashable, tuple[bool, float]] = {}
        for edge in reversed(graph.edges):
            pair = (edge.source, edge.target)
            is_either_way = not (self.directed and edge.directed)
            is_true = truth[pair] or (is_either_way and truth.T[pair])
            links[pair if self.directed else frozenset(pair)] = (is_true, edge.confidence)
        return np.reshape(list(links.values()), (-1, 2))


Reader = Callable[[Path], Known]


def tables(place: str, *names: str, edges: str = "edges", directed: bool = False) -> Reader:
    def read(folder: Path) -> Known:
        measures = tuple(gj.read_series(folder / place / f"{name}.csv") for name in names)
        truth = read_edges(folder / place / f"{edges}.csv", measures[0].ids, "truth")
        return Known(measures, truth, directed)

    return read


def hangzhou(folder: Path) -> Known:
    """Station 54 has no records, so its neighbours are joined."""
    tracks = np.loadtxt(folder / "hangzhou-metro-flow/graph.csv", delimiter=",", skiprows=1)[:, 1:]
    tracks[53, 55] = tracks[55, 53] = 1
    flows = io.loadmat(folder / "hangzhou-metro-flow/tensor.mat")["tensor"]
    tracks = np.delete(np.delete(tracks, 54, 0), 54, 1)
    return Known.of(flows.transpose(1, 2, 0), tracks, directed=False)


def netsim(folder: Path) -> Known:
    truth = np.loadtxt(folder / "netsim/sim3_adjacency.csv", delimiter=",")
    return Known.of(np.load(folder / "netsim/sim3_50_subjects.npy"), truth, directed=True)


def finance(name: str) -> Reader:
    def read(folder: Path) -> Known:
        stem = folder / f"finance-cpt/random-rels_{name}"
        values = gj.read_series(f"{stem}_returns30007000_header.csv").values
        links = np.loadtxt(f"{stem}.csv", int, delimiter=",")[:, :2]
        return Known.of(values, _graph(links, values.shape[1]), directed=True)

    return read


def chickenpox(folder: Path) -> Known:
    file = json.loads((folder / "hungary-chickenpox/chickenpox.json").read_text())
    values = np.array(file["FX"])
    return Known.of(values, _graph(np.array(file["edges"]), values.shape[1]), directed=False)


def manhattan(files: str) -> Reader:
    """May's half-hourly arrivals and departures, where zones that touch count as linked."""

    def read(folder: Path) -> Known:
        place = folder.parent / "city/manhattan-69-flows"
        zones = json.loads((place / "manhattan_zones.geojson").read_text())["features"]
        shapes = np.array([shapely.geometry.shape(zone["geometry"]) for zone in zones])
        flows = np.load(next(place.glob(files)))["arr_0"]
        frames = (pd.DataFrame(flow, _MAY_2019).rename(columns="zone {}".format) for flow in flows)
        measures = tuple(gj.read_series(frame) for frame in frames)
        return Known(measures, shapely.dwithin(shapes[:, None], shapes, _TOUCHING), directed=False)

    return read


def flood_groups(folder: Path) -> list[Known]:
    """Connected groups of five gauges, each to be recovered from its own series alone."""
    flood, path = SETS["Elbe flood"](folder), folder / "causalrivers-flood/groups_of_five.csv"
    column = {id: number for number, id in enumerate(flood.measures[0].ids)}
    groups = np.loadtxt(path, str, delimiter=",", skiprows=1)
    return [flood.among(np.array([column[id] for id in group])) for group in groups]


def london(folder: Path) -> gj.Network:
    return gj.read_network(folder / "london-underground/london.connections.csv")


def _graph(links: np.ndarray, nodes: int) -> np.ndarray:
    graph = np.zeros((nodes, nodes))
    graph[*links.T] = 1
    return graph


def _gates(city: str, place: str) -> dict[str, Reader]:
    measures = {"entries": ["entries"], "exits": ["exits"], "both": ["entries", "exits"]}
    return {f"{city}, {label}": tables(place, *names) for label, names in measures.items()}


SETS: dict[str, Reader] = {
    **_gates("Bengaluru", "bengaluru-metro"),
    **_gates("Boston", "boston-subway"),
    "Bogotá": tables("bogota-brt", "entries"),
    "Hangzhou, 25 days": hangzhou,
    **_gates("Hangzhou, 7 days", "hangzhou-in-out"),
    "Manhattan, taxis": manhattan("taxi/*2019-05*inoutflow.npz"),
    "Manhattan, bikes": manhattan("bike/201905*.npz"),
    "Danube": tables("danube", "discharge_1960_2009", edges="flow_edges"),
    "Elbe flood": tables("causalrivers-flood", "series", directed=True),
    "NetSim 3": netsim,
    "Finance 40_1": finance("40_1"),
    "Finance 40_1_3": finance("40_1_3"),
    "Chickenpox": chickenpox,
    **{
        f"IT, {system} {number}": tables(
            f"it-monitoring/{system}", f"series_{number}", directed=True
        )
        for system, files in {"antivirus": 2, "ingestion": 1, "middleware": 2, "web": 2}.items()
        for number in range(1, files + 1)
    },
}

"""The public series with known graphs, read as published; docs/data.md says where they are from."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import io

import graphst_jax as gst
from graphst_jax.recovery.metrics import average_precision, undirected
from graphst_jax.recovery.readers.edge_tables import read_edges


class Known(NamedTuple):
    """(episodes, steps, nodes) readings, their (sources, targets) graph, and how it is scored."""

    values: np.ndarray
    truth: np.ndarray
    directed: bool

    def shuffled(self, seed: int) -> "Known":
        order = np.random.default_rng(seed).permutation(len(self.truth))
        return Known(self.values[..., order], self.truth[np.ix_(order, order)], self.directed)

    def average_precision(self, scores: np.ndarray) -> float:
        pair = (scores, self.truth)
        return average_precision(*(pair if self.directed else map(undirected, pair)))


def danube(folder: Path) -> Known:
    series = gst.read_series(folder / "danube/discharge_1960_2009.csv")
    truth = read_edges(folder / "danube/flow_edges.csv", series.ids, "truth")
    return Known(series.values[None], truth, directed=False)


def hangzhou(folder: Path) -> Known:
    """Station 54 has no records, so its neighbours are joined."""
    tracks = np.loadtxt(folder / "hangzhou-metro-flow/graph.csv", delimiter=",", skiprows=1)[:, 1:]
    tracks[53, 55] = tracks[55, 53] = 1
    flows = io.loadmat(folder / "hangzhou-metro-flow/tensor.mat")["tensor"]
    return Known(flows.transpose(1, 2, 0), np.delete(np.delete(tracks, 54, 0), 54, 1), False)


def netsim(folder: Path) -> Known:
    truth = np.loadtxt(folder / "netsim/sim3_adjacency.csv", delimiter=",")
    return Known(np.load(folder / "netsim/sim3_50_subjects.npy"), truth, directed=True)


def finance(name: str) -> Callable[[Path], Known]:
    def read(folder: Path) -> Known:
        stem = folder / f"finance-cpt/random-rels_{name}"
        values = gst.read_series(f"{stem}_returns30007000_header.csv").values
        links = np.loadtxt(f"{stem}.csv", int, delimiter=",")[:, :2]
        return Known(values[None], _graph(links, values.shape[1]), directed=True)

    return read


def chickenpox(folder: Path) -> Known:
    file = json.loads((folder / "hungary-chickenpox/chickenpox.json").read_text())
    values = np.array(file["FX"])
    return Known(values[None], _graph(np.array(file["edges"]), values.shape[1]), directed=False)


def london(folder: Path) -> gst.Network:
    return gst.read_network(folder / "london-underground/london.connections.csv")


def _graph(links: np.ndarray, nodes: int) -> np.ndarray:
    graph = np.zeros((nodes, nodes))
    graph[*links.T] = 1
    return graph


SETS = {
    "Danube": danube,
    "Hangzhou": hangzhou,
    "NetSim 3": netsim,
    "Finance 40_1": finance("40_1"),
    "Finance 40_1_3": finance("40_1_3"),
    "Chickenpox": chickenpox,
}

"""A recovered graph as an archive for programs and tables for people."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from graphst_jax.recovery.graph import Edge
from graphst_jax.recovery.result import Recovered
from graphst_jax.runs import atomic
from graphst_jax.runs.csv_files import write_csv


def write_graph(folder: Path, result: Recovered) -> None:
    """graph.npz, edges.csv and results.json; for a simulated metro, its truth and stations too."""
    with atomic.replacing(folder / "graph.npz") as file:
        np.savez(
            file,
            ids=np.array(result.ids, str),
            weights=result.weights,
            scores=result.scores,
            confidence=result.confidence,
            self_weights=result.graph.self_weights,
            step_seconds=result.step_seconds or np.nan,
            allow_pickle=False,
        )
    rows = [
        [
            result.ids[edge.source],
            result.ids[edge.target],
            np.float32(edge.weight),
            edge.lag,
            str(edge.directed).lower(),
            "" if np.isnan(edge.confidence) else round(edge.confidence, 4),
        ]
        for edge in result.graph.edges
    ]
    write_csv(folder / "edges.csv", Edge._fields, rows)
    figures = {"edges": len(rows), "forecast": result.forecast, "accuracy": result.accuracy}
    atomic.write_text(folder / "results.json", json.dumps(figures, indent=2) + "\n")
    if network := result.network:
        _write_links(folder / "truth.csv", network.ids, network.transition())
        _write_links(folder / "stations.csv", network.stations, network.by_station(result.weights))


def _write_links(path: Path, ids: Sequence[str], weights: np.ndarray) -> None:
    pairs = np.argwhere(weights).tolist()
    rows = [[ids[a], ids[b], np.float32(weights[a, b])] for a, b in pairs if a != b]
    write_csv(path, ["source", "target", "weight"], rows)

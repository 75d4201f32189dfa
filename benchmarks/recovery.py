"""Times the default learner, edge selection included, beside SciPy's nnls and a PyTorch loop.

python benchmarks/recovery.py --network=london.connections.csv
python benchmarks/recovery.py --grid=3000 --episodes=1000 --nopeers
python benchmarks/recovery.py --grid=500 --lengths=4 --nopeers
python benchmarks/recovery.py --grid=5000 --episodes=15 --rounds=1 --nopeers
"""

import resource
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from absl import flags
from scipy import linalg, optimize

import graphst_jax as gst
from graphst_jax.cli import command
from graphst_jax.recovery.config import SimulationConfig
from graphst_jax.recovery.discovery.learner import discover
from graphst_jax.recovery.metrics import Match, best_f1
from graphst_jax.recovery.metro.linear import StepPairs
from graphst_jax.recovery.metro.network import along

_SAME_F1 = 0.002  # a peer this close has caught up


def grid_network(nodes: int) -> gst.Network:
    """Crossing lines of about that many nodes, with two plain stops between interchanges."""
    side = max(2, round(np.sqrt(nodes / 13)))
    stops = range(3 * side)
    lines = {f"row {r}": along([f"{3 * r},{c}" for c in stops]) for r in range(side)}
    lines |= {f"column {c}": along([f"{r},{3 * c}" for r in stops]) for c in range(side)}
    spare = (nodes - len(gst.Network(lines).ids)) // 2
    lines["row 0"] += along([f"0,{c}" for c in range(stops[-1], stops[-1] + spare + 1)])
    return gst.Network(lines)


def nnls(pairs: StepPairs) -> np.ndarray:
    """One factorisation of the Gram matrix serves every target."""
    inputs, targets = pairs.inputs.astype(float), pairs.targets.astype(float)
    root = np.ascontiguousarray(linalg.cholesky(inputs.T @ inputs))
    sides = linalg.solve_triangular(root, inputs.T @ targets, trans="T")
    return np.column_stack([optimize.nnls(root, side)[0] for side in sides.T])


def timed(function: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    value = function()
    return time.perf_counter() - started, value


def time_ours(series: gst.Series, truth: np.ndarray, rounds: int) -> tuple[float, float]:
    first, graph = timed(lambda: discover([series]))
    seconds = statistics.median(timed(lambda: discover([series]))[0] for _ in range(rounds))
    f1 = Match.of(graph.weights, truth).f1
    print(f"{series.summary}\n  ours{seconds:28.2f} s  F1 {f1:.3f}", end="")
    print(f"  and {max(0, first - seconds):.1f} s once, to compile")
    whole, _ = timed(lambda: gst.recover(series))
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024 ** (
        2 if sys.platform == "darwin" else 1
    )
    print(
        f"  with the held-out forecast{whole:6.2f} s  peak memory {megabytes:,.0f} MB", flush=True
    )
    return seconds, f1


def time_peers(series: gst.Series, truth: np.ndarray, ours: float, f1: float, cap: float) -> None:
    from torch_metro import train_until

    def show(name: str, seconds: float, reached: float, remark: str = "") -> None:
        print(
            f"  {name:<25}{seconds:7.2f} s  F1 {reached:.3f}  {seconds / ours:.1f} × ours{remark}"
        )

    pairs = StepPairs.of(series)
    seconds, weights = timed(lambda: nnls(pairs))
    show("SciPy nnls", seconds, best_f1(weights, truth))
    for name, repaired in (("PyTorch, as written", False), ("PyTorch, repaired", True)):
        seconds, reached = train_until(pairs, truth, repaired=repaired, f1=f1 - _SAME_F1, cap=cap)
        show(name, seconds, reached, ", stopped at the cap" * (reached < f1 - _SAME_F1))
    print("  The peers' thresholds are the best on the truth.")


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("network", None, "The metro; by default a grid.", flag_values=values)
    for name, default, doc in (
        ("grid", 900, "Nodes of the made-up metro."),
        ("rounds", 3, "Timed runs, of which the median counts."),
        ("lengths", 1, "Series to time, each twice as long as the last."),
        ("cap", 120, "Seconds after which a PyTorch loop is stopped."),
    ):
        flags.DEFINE_integer(name, default, doc, lower_bound=1, flag_values=values)
    flags.DEFINE_bool("peers", True, "Time the peers too.", flag_values=values)
    command.define_settings(SimulationConfig, values)
    values.set_default("state_multiplicative", 1.0)


def main(values: flags.FlagValues) -> None:
    network = gst.read_network(values.network) if values.network else grid_network(values.grid)
    settings = {"state_multiplicative": 1.0} | command.given_settings(SimulationConfig, values)
    truth = network.transition()
    for doubling in range(values.lengths):
        settings["episodes"] = values.episodes * 2**doubling
        series = gst.simulate_metro(network, **settings).series
        seconds, f1 = time_ours(series, truth, values.rounds)
        if values.peers:
            time_peers(series, truth, seconds, f1, values.cap)


if __name__ == "__main__":
    command.run(command.Command(__doc__, define, main))

"""Times the min-max steps beside the same steps in PyTorch, on a CPU or a GPU.

    python benchmarks/throughput.py [--graph=FILE] [--rows=paper,default] [--json] [--nopeers]

One unit is a jitted product of 1388 × 1388 by 1388 × 96. The contestants take turns, so that a
slow spell of the machine falls on all of them, and each figure is a median over the rounds.
"""

import contextlib
import functools
import json
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import paper_graphs
from absl import app, flags, logging
from contests import Attack, Step, default_step, paper_step
from processes import peak_gigabytes

from graphst_jax.city.config import USUAL_BLOCKS, Config

_BINDING_EDGE_STEP, _ATTACKED_GRAPHS = 20_000.0, 8
_LOSS_TOLERANCE, _GRADIENT_TOLERANCE = 1e-4, 1e-2
LABELS = {
    "paper": "The paper's step",
    "binding": "The same, with a budget that binds",
    "bfloat16": "The same, in bfloat16",
    "batch": f"The same, on {USUAL_BLOCKS} small blocks",
    "attack": f"The attack alone, on {_ATTACKED_GRAPHS} graphs",
    "default": "The default's step",
}

GRAPH = flags.DEFINE_string("graph", None, "An .npz of `features` and undirected `edges`.")
NODES = flags.DEFINE_integer("nodes", 1388, "Size of the synthetic graph.", lower_bound=64)
REGIONS = flags.DEFINE_integer("regions", 2000, "Of the default's city.", lower_bound=16)
ROWS = flags.DEFINE_list("rows", list(LABELS), "What to time.")
ROUNDS = flags.DEFINE_integer("rounds", 5, "Turns that each contestant takes.", lower_bound=1)
STEPS = flags.DEFINE_integer("steps", None, "Steps in a turn: 10, or 100 on a GPU.", lower_bound=1)
EDGE_STEP = flags.DEFINE_float(
    "edge_step", Config.preset("paper").edge_step, "Of the paper's step."
)
PEERS = flags.DEFINE_bool("peers", True, "Time PyTorch too, and check that it agrees.")
JSON = flags.DEFINE_bool("json", False, "End with one line of JSON.")
flags.register_validator("rows", lambda rows: set(rows) <= set(LABELS), f"Use {list(LABELS)}.")

Turn = Callable[[], object]


def contest_of(row: str, features: np.ndarray, adjacency: np.ndarray) -> Step | Attack:
    if row == "default":
        return default_step(REGIONS.value)
    size = Config.preset("paper").blocking(len(features), 1)[0]
    if row == "attack":
        return Attack(paper_graphs.patches(features, adjacency, size, _ATTACKED_GRAPHS))
    whole = paper_graphs.as_block(features, adjacency, np.arange(len(features)))
    step = paper_step(whole, edge_step=_BINDING_EDGE_STEP if row == "binding" else EDGE_STEP.value)
    if row == "batch":
        return step.on_blocks(paper_graphs.patches(features, adjacency, size, USUAL_BLOCKS))
    return step.in_bfloat16() if row == "bfloat16" else step


def on_gpu() -> bool:
    return jax.default_backend() == "gpu"


@contextlib.contextmanager
def exact_products() -> Iterator[None]:
    """Parity is checked in float32. Afterwards both sides may use a GPU's TF32, as JAX does."""
    import torch

    torch.set_float32_matmul_precision("highest")
    with jax.default_matmul_precision("highest"):
        yield
    torch.set_float32_matmul_precision("high" if on_gpu() else "highest")


def peer_turns(contest: Step | Attack, steps: int) -> tuple[dict[str, Turn], list[float]]:
    """PyTorch in each of its forms, and how far the one that differs most is from ours."""
    import torch

    torch.set_default_device("cuda" if on_gpu() else None)
    torch.compiler.reset()
    eager, compiled = contest.peer(), contest.peer()
    compiled.compile()
    with exact_products():
        errors = np.max([contest.disagreement(peer) for peer in (eager, compiled)], axis=0).tolist()
    if not (errors[0] < _LOSS_TOLERANCE and errors[1] < _GRADIENT_TOLERANCE):
        sys.exit(f"PyTorch disagrees, by {errors[0]:.1e} and {errors[1]:.1e}.")
    forms = {"eager": contest.peer_work(eager), "compiled": contest.peer_work(compiled)}
    if on_gpu():
        captured = contest.peer()
        captured.compile()
        forms["captured"] = captured.captured(contest.peer_work(captured))

    def turn(work: Turn) -> None:
        for _ in range(steps):
            work()
        if on_gpu():
            torch.cuda.synchronize()

    return {f"torch_{name}_s": functools.partial(turn, w) for name, w in forms.items()}, errors


def unit_turn() -> Callable[[], float]:
    square, thin = (jax.random.normal(jax.random.key(0), (1388, n)) for n in (1388, 96))
    product = jax.jit(jnp.matmul)
    return lambda: statistics.median(
        timed(lambda: product(square, thin).block_until_ready()) for _ in range(40)
    )


def timed(function: Turn) -> float:
    started = time.perf_counter()
    function()
    return time.perf_counter() - started


def measure(contest: Step | Attack, *, peers: bool) -> dict[str, Any]:
    steps, started = STEPS.value or (100 if on_gpu() else 10), time.perf_counter()
    turns: dict[str, Turn] = {"step_s": contest.turn(steps)}
    result: dict[str, Any] = {"compile_s": time.perf_counter() - started}
    if peers:
        theirs, result["errors"] = peer_turns(contest, steps)
        turns |= theirs
    unit = unit_turn()
    rounds = [
        {"unit_s": unit()} | {name: timed(turn) / steps for name, turn in turns.items()}
        for _ in range(1 + ROUNDS.value)
    ][1:]
    return result | {name: statistics.median(times[name] for times in rounds) for name in rounds[0]}


def line_of(label: str, result: dict[str, Any]) -> str:
    ours = result["step_s"]
    theirs = {name.split("_")[1]: result[name] for name in result if name.startswith("torch")}
    text = f"{label}: {ours * 1e3:.2f} ms, {ours / result['unit_s']:.0f} units"
    text += f", compiled in {result['compile_s']:.1f} s"
    if theirs:
        forms = ", ".join(f"{name} {seconds * 1e3:.2f} ms" for name, seconds in theirs.items())
        text += f"\n  PyTorch: {forms}; its best takes {min(theirs.values()) / ours:.2f} × as long"
        text += ", and differs by {:.0e} and {:.0e}".format(*result["errors"])
    return text


def main(_: list[str]) -> None:
    logging.set_verbosity(logging.WARNING)
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # PyTorch shares the GPU
    features, adjacency = (
        paper_graphs.load_graph(GRAPH.value)
        if GRAPH.value
        else paper_graphs.synthetic_graph(NODES.value)
    )
    size = {"nodes": len(features), "edges": int(adjacency.sum()) // 2}
    print("{nodes:,} nodes, {edges:,} edges, on".format(**size), jax.devices()[0].device_kind)
    results = {}
    for row in ROWS.value:
        contest = contest_of(row, features, adjacency)
        result = measure(contest, peers=PEERS.value and row not in ("bfloat16", "batch"))
        print(line_of(LABELS[row], result), flush=True)
        prefix = "" if row == "paper" else f"{row}_"
        results |= {prefix + name: value for name, value in result.items()}
    if not PEERS.value:
        results["peak_memory_mb"] = 1000 * peak_gigabytes()
        print(f"Peak memory: {results['peak_memory_mb']:.0f} MB")
    if JSON.value:
        print(json.dumps(size | results))


if __name__ == "__main__":
    app.run(main)

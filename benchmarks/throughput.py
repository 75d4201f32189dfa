"""Times the paper's full min-max step, in float32, beside the same step in PyTorch.

    python benchmarks/throughput.py [--graph=FILE] [--json] [--nopeers]

One unit is a jitted product of 1388 × 1388 by 1388 × 96. The contestants take turns, so that a
slow spell of the machine falls on all of them, and each figure is a median over the rounds.
"""

import dataclasses
import json
import resource
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from absl import app, flags, logging
from flax import traverse_util
from scipy import sparse

from graphst_jax import Config
from graphst_jax.city.model import BlockKeys, GraphST
from graphst_jax.city.multiview.learner import DEFAULTS
from graphst_jax.city.multiview.model import CityBlock, MultiViewGraphST
from graphst_jax.city.pretraining import trainer_of
from graphst_jax.graphs.block_attack import pair_uniform
from graphst_jax.graphs.blocks import Block
from graphst_jax.graphs.patches import grow_patches
from graphst_jax.training.devices import mesh_for
from graphst_jax.training.loop import chunked
from graphst_jax.training.step import State, Trainer

GRAPH = flags.DEFINE_string("graph", None, "An .npz of `features` and undirected `edges`.")
NODES = flags.DEFINE_integer("nodes", 1388, "Size of the synthetic graph.", lower_bound=64)
ROUNDS = flags.DEFINE_integer("rounds", 5, "Turns that each contestant takes.", lower_bound=1)
STEPS = flags.DEFINE_integer("steps", 10, "Steps in a turn.", lower_bound=1)
EDGE_STEP = flags.DEFINE_float(
    "edge_step", Config.preset("paper").edge_step, "Raise it to make the budget bind."
)
PEERS = flags.DEFINE_bool("peers", True, "Time PyTorch too, and check that it agrees.")
JSON = flags.DEFINE_bool("json", False, "End with one line of JSON.")

_BATCH_BLOCKS = 4
_LOSS_TOLERANCE, _GRADIENT_TOLERANCE = 1e-4, 1e-2


def synthetic_graph(nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """Features and an adjacency in the proportions of the authors' graph of New York."""
    rng = np.random.default_rng(0)
    regions = round(nodes * 180 / 1388)
    features = rng.normal(size=(regions, 96))[np.arange(nodes) % regions]
    pairs = np.column_stack(np.triu_indices(nodes, 1))
    edges = rng.choice(pairs, round(len(pairs) * 49772 / 962578), replace=False)
    return features, undirected(edges, nodes)


def load_graph(path: str) -> tuple[np.ndarray, np.ndarray]:
    with np.load(path) as archive:
        return archive["features"], undirected(archive["edges"], len(archive["features"]))


def undirected(edges: np.ndarray, nodes: int) -> np.ndarray:
    adjacency = np.zeros((nodes, nodes), np.float32)
    adjacency[edges[:, 0], edges[:, 1]] = adjacency[edges[:, 1], edges[:, 0]] = 1
    return adjacency


def as_block(features: np.ndarray, adjacency: np.ndarray, nodes: np.ndarray) -> CityBlock:
    """The block among `nodes`. Equal features mark a region, whose nodes take the views in turn."""
    inputs, region = np.unique(features[nodes].astype(np.float32), axis=0, return_inverse=True)
    view = np.array([np.sum(region[:node] == region[node]) % 3 for node in range(len(nodes))])
    inner = adjacency[np.ix_(nodes, nodes)]
    outside = adjacency[nodes].sum(axis=1) - inner.sum(axis=1)
    has_view = np.zeros((len(inputs), 3), bool)
    has_view[region, view] = True
    return CityBlock(
        graph=Block(inner, outside, outside, np.float32(1), directed=False),
        neighbourhoods=inputs[(np.arange(len(inputs))[:, None] + np.arange(9)) % len(inputs)],
        node_region=region,
        node_view=view,
        has_view=has_view,
    )


def stack(blocks: list[CityBlock]) -> CityBlock:
    """A batch, the blocks padded with regions that have no view to the same number."""

    def padded(*arrays: np.ndarray) -> jax.Array:
        shape = np.max([array.shape for array in arrays], axis=0).astype(int)
        widths = [[(0, extra) for extra in shape - array.shape] for array in arrays]
        return jnp.stack(
            [np.pad(a, w) if a.ndim else a for a, w in zip(arrays, widths, strict=True)]
        )

    return jax.tree.map(padded, *blocks)


def start(config: Config, block: CityBlock) -> tuple[GraphST, Trainer, State]:
    model = MultiViewGraphST(config.replace(**DEFAULTS))
    trainer = trainer_of(model, 1)
    return model, trainer, trainer.init(jax.jit(model.init)(jax.random.key(0), block))


def on_blocks(trainer: Trainer) -> Trainer:
    """The same step on several blocks, each drawn from a stack."""

    def losses(params: Any, blocks: CityBlock, key: jax.Array) -> dict[str, jax.Array]:
        block = jax.tree.map(lambda array: jax.random.choice(key, array), blocks)
        return trainer.losses(params, block, key)

    return dataclasses.replace(
        trainer, losses=losses, batch=_BATCH_BLOCKS, mesh=mesh_for(_BATCH_BLOCKS)
    )


def jax_turn(trainer: Trainer, state: State, batch: CityBlock) -> tuple[Callable[[], Any], float]:
    """A turn of the training loop's own compiled chunk, and the seconds it took to compile."""
    key, started = jax.random.key(0), time.perf_counter()
    chunk = chunked(trainer).lower(state, batch, key, STEPS.value).compile()
    seconds = time.perf_counter() - started

    def turn() -> None:
        if int(chunk(state, batch, key, STEPS.value)[0].step) != STEPS.value:
            sys.exit("The step was not finite.")

    return turn, seconds


def unit_turn() -> Callable[[], float]:
    square, thin = (jax.random.normal(jax.random.key(0), (1388, n)) for n in (1388, 96))
    product = jax.jit(jnp.matmul)
    return lambda: statistics.median(
        timed(lambda: product(square, thin).block_until_ready()) for _ in range(40)
    )


def timed(function: Callable[[], Any]) -> float:
    started = time.perf_counter()
    function()
    return time.perf_counter() - started


def flat(params: Any) -> dict[str, np.ndarray]:
    return traverse_util.flatten_dict(jax.device_get(params), sep="/")


def torch_peer(model: GraphST, state: State, block: CityBlock, *, compiled: bool) -> Any:
    from torch_step import TorchStep  # PyTorch stays out of --nopeers and of the memory figure

    term_weights = {name: term.weight for name, term in model.objective.items()}
    arrays = vars(block) | {"adjacency": block.graph.adjacency}
    return TorchStep(flat(state.params), arrays, model.config, term_weights, compiled=compiled)


def disagreement(
    peer: Any, trainer: Trainer, state: State, block: CityBlock
) -> tuple[float, float]:
    """Relative differences in the loss, and in the worst part's gradient, given the same noise."""
    import torch
    from torch_step import Noise

    key, shape = jax.random.key(1), (block.graph.size, peer.config.width)
    keys = BlockKeys.split(jax.random.split(key)[1])
    noise = (
        jax.random.normal(keys.sampled, shape),
        jax.random.normal(keys.resampled, shape),
        pair_uniform(keys.rounding, block.graph.size, symmetric=True),
    )
    their_loss = float(peer.backward(Noise(*(torch.tensor(np.asarray(n)) for n in noise))))
    with jax.default_matmul_precision("highest"):
        gradients, info = jax.jit(trainer.gradients)(state.params, block, key)

    # The cross-view weights' gradient is a difference of nearly equal losses: mostly rounding.
    least = 1e-3 * float(optax.tree.norm(gradients))
    errors = []
    for part, ours in gradients.items():
        names = flat({part: ours})
        theirs = np.concatenate([peer.weights[name].grad.numpy().ravel() for name in names])
        difference = np.concatenate([array.ravel() for array in names.values()]) - theirs
        errors.append(np.linalg.norm(difference) / max(float(np.linalg.norm(theirs)), least))
    return abs(float(info.loss) / their_loss - 1), float(np.max(errors))


def measure() -> dict[str, Any]:
    features, adjacency = load_graph(GRAPH.value) if GRAPH.value else synthetic_graph(NODES.value)
    config = Config.preset("paper", edge_step=EDGE_STEP.value)
    whole = as_block(features, adjacency, np.arange(len(features)))
    model, trainer, state = start(config, whole)
    size = config.blocking(len(features), 1)[0]
    rng = np.random.default_rng(0)
    patches = grow_patches(sparse.csr_array(adjacency), size=size, count=_BATCH_BLOCKS, rng=rng)
    batch = stack([as_block(features, adjacency, nodes) for nodes in patches])

    result: dict[str, Any] = {
        "nodes": len(features),
        "edges": int(adjacency.sum()) // 2,
        "block_nodes": size,
    }
    turns = {}
    turns["step_s"], result["compile_s"] = jax_turn(trainer, state, jax.device_put(whole))
    turns["batch_step_s"], result["batch_compile_s"] = jax_turn(on_blocks(trainer), state, batch)
    halved = dataclasses.replace(trainer, precision="bfloat16")
    turns["bfloat16_step_s"], result["bfloat16_compile_s"] = jax_turn(
        halved, state, jax.device_put(whole)
    )
    for turn in turns.values():
        turn()
    kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1024 if sys.platform == "darwin" else 1
    )
    result["peak_memory_mb"] = kilobytes / 1024

    for name in ("torch_eager", "torch_compiled") if PEERS.value else ():
        peer = torch_peer(model, state, whole, compiled=name == "torch_compiled")
        errors = disagreement(peer, trainer, state, whole)
        result[f"{name}_loss_error"], result[f"{name}_gradient_error"] = errors
        if not (errors[0] < _LOSS_TOLERANCE and errors[1] < _GRADIENT_TOLERANCE):
            sys.exit(f"{name} disagrees: loss by {errors[0]:.1e}, gradients by {errors[1]:.1e}.")
        turns[f"{name}_s"] = lambda peer=peer: [peer.step() for _ in range(STEPS.value)]
        turns[f"{name}_s"]()

    unit = unit_turn()
    rounds = [
        {"unit_s": unit()} | {name: timed(turn) / STEPS.value for name, turn in turns.items()}
        for _ in range(ROUNDS.value)
    ]
    medians = {name: statistics.median(times[name] for times in rounds) for name in rounds[0]}
    return {"torch_eager_s": None, "torch_compiled_s": None} | result | medians


def show(result: dict[str, Any]) -> None:
    unit = result["unit_s"]
    print(
        f"{result['nodes']:,} nodes, {result['edges']:,} edges, on {jax.devices()[0].device_kind}"
    )
    print(f"One unit: {unit * 1e3:.2f} ms. Peak memory in JAX: {result['peak_memory_mb']:.0f} MB.")
    rows = {
        "step": "JAX, one block",
        "batch_step": f"JAX, {_BATCH_BLOCKS} blocks of {result['block_nodes']}",
        "bfloat16_step": "JAX, bfloat16",
        "torch_eager": "PyTorch, eager",
        "torch_compiled": "PyTorch, compiled",
    }
    for name, label in rows.items():
        if (seconds := result[f"{name}_s"]) is None:
            continue
        if name.startswith("torch"):
            remark = (
                f"{seconds / result['step_s']:.2f} × ours; loss differs by "
                f"{result[f'{name}_loss_error']:.0e}, gradients by "
                f"{result[f'{name}_gradient_error']:.0e}"
            )
        else:
            remark = f"compiled in {result[name.replace('step', 'compile') + '_s']:.1f} s"
        print(f"{label:<22}{seconds:8.3f} s{seconds / unit:6.0f} units   {remark}")


def main(_: list[str]) -> None:
    logging.set_verbosity(logging.WARNING)
    result = measure()
    show(result)
    if JSON.value:
        print(json.dumps(result))


if __name__ == "__main__":
    app.run(main)

"""The pieces of work that `throughput.py` times, each with its PyTorch peer and their parity."""

import dataclasses
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
import optax
from flax import traverse_util

import graphst_jax as gj
from graphst_jax.city.jobs import Job
from graphst_jax.city.model import BlockKeys, GraphST
from graphst_jax.city.multiview.learner import DEFAULTS
from graphst_jax.city.multiview.model import CityBlock, MultiViewGraphST
from graphst_jax.city.pretraining import trainer_of
from graphst_jax.graphs.block_attack import flip, pair_uniform
from graphst_jax.training.devices import mesh_for
from graphst_jax.training.loop import chunked
from graphst_jax.training.step import State, Trainer

_KEY = 1
_gradients = jax.jit(Trainer.gradients, static_argnums=0)


class Step(NamedTuple):
    """A training step on `data`. PyTorch is imported only for its peer."""

    model: GraphST
    trainer: Trainer
    state: State
    data: Any

    def turn(self, steps: int) -> Callable[[], None]:
        """The training loop's own compiled chunk."""
        arguments = self.state, jax.device_put(self.data), jax.random.key(0), steps
        chunk = chunked(self.trainer).lower(*arguments).compile()

        def turn() -> None:
            if int(chunk(*arguments)[0].step) != steps:
                sys.exit("The step was not finite.")

        return turn

    def peer(self) -> Any:
        from torch_paper import PaperStep
        from torch_regional import RegionalStep

        kind = PaperStep if self.model.config.is_multiview else RegionalStep
        return _peer(kind, self.model, self.state.params, self._drawn()[0])

    def peer_work(self, peer: Any) -> Callable[[], object]:
        return peer.step

    def disagreement(self, peer: Any) -> tuple[float, float]:
        """Relative differences in the loss and in the worst part's gradient, on the same noise."""
        from torch_step import tensor

        noise, ours = peer.noise(), self._drawn()[1]
        noise = noise._make(tensor(ours[name]) for name in noise._fields)
        their_loss = float(peer.backward(noise))
        gradients, info = _gradients(
            self.trainer, self.state.params, self.data, jax.random.key(_KEY)
        )
        # The cross-view weights' gradient is a difference of nearly equal losses: mostly rounding.
        least, errors = 1e-3 * float(optax.tree.norm(gradients)), []
        for names in filter(None, (_flat({part: each}) for part, each in gradients.items())):
            theirs = np.concatenate([peer.weights[n].grad.cpu().numpy().ravel() for n in names])
            difference = np.concatenate([array.ravel() for array in names.values()]) - theirs
            errors.append(np.linalg.norm(difference) / max(float(np.linalg.norm(theirs)), least))
        return abs(float(info.loss) / their_loss - 1), float(np.max(errors))

    def _drawn(self) -> tuple[Any, dict[str, jax.Array]]:
        """The block or blocks that the step draws with `_KEY`, and its noise."""

        def draw(key: jax.Array) -> tuple[Any, dict[str, jax.Array]]:
            block_key, noise_key = jax.random.split(key)
            block = self.data.draw(block_key)
            return block, _noise(self.model, getattr(block, "whole", block).graph, noise_key)

        key, batch = jax.random.key(_KEY), self.trainer.batch
        if self.model.config.is_multiview:
            return draw(key)
        return jax.jit(jax.vmap(draw))(jax.random.split(key, batch) if batch > 1 else key[None])

    def on_blocks(self, blocks: CityBlock) -> Step:
        """The same step on several blocks, each drawn from a stack."""

        def losses(params: Any, blocks: CityBlock, key: jax.Array) -> dict[str, jax.Array]:
            block = jax.tree.map(lambda array: jax.random.choice(key, array), blocks)
            return self.trainer.losses(params, block, key)

        count = len(blocks.has_view)
        trainer = dataclasses.replace(
            self.trainer, losses=losses, batch=count, mesh=mesh_for(count)
        )
        return self._replace(trainer=trainer, data=blocks)

    def in_bfloat16(self) -> Step:
        return self._replace(trainer=dataclasses.replace(self.trainer, precision="bfloat16"))


def paper_step(block: CityBlock, **settings: Any) -> Step:
    model = MultiViewGraphST(gj.Config.preset("paper", **DEFAULTS | settings))
    trainer = trainer_of(model, 1)
    return Step(model, trainer, trainer.init(jax.jit(model.init)(jax.random.key(0), block)), block)


def default_step(regions: int) -> Step:
    """The weights are jolted: at the start, the attack has no gradient to follow."""
    run: Any = Job.plan(gj.synthetic_city(regions).to_city(), gj.Config()).run
    rng = np.random.default_rng(0)
    jolted = jax.tree.map(
        lambda x: x + rng.normal(0, 0.03, x.shape).astype(x.dtype), jax.device_get(run.start.params)
    )
    return Step(run.model, run.trainer, run.trainer.init(jax.device_put(jolted)), run.feed)


class Attack:
    """The paper's attack alone, on a batch of `blocks`."""

    def __init__(self, blocks: CityBlock, **settings: Any) -> None:
        self.blocks, self.keys = (
            blocks,
            jax.random.split(jax.random.key(_KEY), len(blocks.has_view)),
        )
        step = paper_step(jax.tree.map(lambda x: x[0], blocks), **settings)
        self.model, self.params = step.model, step.state.params

        def start(block: CityBlock, key: jax.Array) -> tuple[jax.Array, ...]:
            record = self.model.record(self.params, block, key)
            return record.sampled, record.features, _noise(self.model, block.graph, key)["rounding"]

        self.anchors, self.features, self.uniform = jax.jit(jax.vmap(start))(blocks, self.keys)

    def _attacked(self) -> Callable[[], tuple[jax.Array, jax.Array]]:
        def attack(params: Any, block: CityBlock, *others: jax.Array) -> tuple[jax.Array, ...]:
            flips, shift = self.model.attack(params, block, *others)
            return flip(block.graph, flips).adjacency, shift

        arguments = self.params, self.blocks, self.anchors, self.features, self.keys
        compiled = jax.jit(jax.vmap(attack, (None, 0, 0, 0, 0))).lower(*arguments).compile()
        return lambda: compiled(*arguments)

    def turn(self, steps: int) -> Callable[[], object]:
        attacked = self._attacked()
        return lambda: jax.block_until_ready([attacked() for _ in range(steps)])

    def peer(self) -> Any:
        from torch_paper import PaperStep

        return _peer(PaperStep, self.model, self.params, self.blocks)

    def peer_work(self, peer: Any) -> Callable[[], Any]:
        from torch_step import tensor

        anchors, features, uniform = map(tensor, (self.anchors, self.features, self.uniform))
        return lambda: peer.attack(peer.project(anchors).detach(), features, uniform)

    def disagreement(self, peer: Any) -> tuple[float, float]:
        """The shares of the pairs, and of the features, that the two attacks leave different."""
        pairs = zip(self._attacked()(), self.peer_work(peer)(), strict=True)
        first, second = (np.mean(np.abs(a - b.cpu().numpy()) > 1e-6) for a, b in pairs)
        return float(first), float(second)


def _noise(model: GraphST, graph: Any, key: jax.Array) -> dict[str, jax.Array]:
    keys, shape = BlockKeys.split(key), (graph.size, model.config.width)
    return {
        "rounding": pair_uniform(keys.rounding, graph.size, symmetric=not graph.directed),
        "sampled": jax.random.normal(keys.sampled, shape),
        "resampled": jax.random.normal(keys.resampled, shape),
    }


def _peer(kind: type, model: GraphST, params: Any, block: Any) -> Any:
    term_weights = {name: term.weight for name, term in model.objective.items()}
    return kind(_flat(params), block, model.config, term_weights)


def _flat(params: Any) -> dict[str, np.ndarray]:
    return traverse_util.flatten_dict(jax.device_get(params), sep="/")

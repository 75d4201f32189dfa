"""The one training loop: many steps per dispatch, one compilation, a stop at the first NaN."""

import dataclasses
import functools
import time
from collections.abc import Callable
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from tqdm import tqdm

from graphst_jax.errors import NonFiniteError
from graphst_jax.training.devices import from_first_host, replicated
from graphst_jax.training.step import Info, State, Trainer

Metrics = dict[str, float]
Callback = Callable[[dict[str, Any]], object]

_MAX_CHUNK_STEPS = 1000
_CHUNK_SECONDS = 2.0  # longer leaves the progress bar stale; shorter pays for more dispatches
_CHECKPOINTS = 10
_BAR = "{n}/{total} |{bar:10}| {remaining} left {desc}"


class Recorder(Protocol):
    """Where a run's metrics and checkpoints go."""

    def log(self, metrics: list[Metrics]) -> None: ...

    def save(self, state: State) -> None: ...


def train(
    trainer: Trainer,
    state: State,
    data: Any,
    key: jax.Array,
    *,
    steps: int,
    recorder: Recorder | None = None,
    progress: bool = False,
    callback: Callback | None = None,
) -> tuple[State, list[Metrics]]:
    """Trains until `state.step` is `steps`; returns the last state and the new steps' metrics.

    A checkpoint is saved at least every tenth of the run, and at its end.
    """
    run_chunk = chunked(trainer)
    interval = max(1, steps // _CHECKPOINTS)
    done, length = int(state.step), 1
    history: list[Metrics] = []
    state, data, key = replicated((state, data, key), trainer.mesh)
    with tqdm(total=steps, initial=done, disable=not progress, bar_format=_BAR) as bar:
        while done < steps:
            checkpoint_at = min(steps, (done // interval + 1) * interval)
            count = min(length, checkpoint_at - done)
            started = time.perf_counter()
            state, infos = run_chunk(state, data, key, count)
            infos, taken = jax.device_get(infos), int(state.step) - done
            seconds_per_step = (time.perf_counter() - started) / count
            length = int(np.clip(_CHUNK_SECONDS / seconds_per_step, 1, _MAX_CHUNK_STEPS))
            if trainer.mesh:
                length = int(from_first_host(np.int32(length)))

            metrics = metrics_of(trainer, infos, done, taken)
            history += metrics
            done += taken
            if recorder:
                recorder.log(metrics)
            if callback:
                for line in metrics:
                    callback(dict(line))
            if taken < count:
                failed = metrics_of(trainer, infos, done - taken, taken + 1)[-1]
                raise NonFiniteError(_diagnose(trainer, state, data, key, failed))
            if recorder and done == checkpoint_at:
                recorder.save(state)
            bar.desc = " ".join(f"{k}={v:.3g}" for k, v in metrics[-1].items() if k != "step")
            bar.update(taken)
    return jax.device_get(state) if trainer.mesh else state, history


@functools.lru_cache(4)
def chunked(trainer: Trainer) -> Callable[[State, Any, jax.Array, int], tuple[State, Info]]:
    """Compiles `(state, data, key, count)`, which takes `count` steps or stops at a bad one.

    The count is traced, so one program serves chunks of every length, and the result does not
    depend on how a run is cut into chunks. Row i of the returned `Info` is step i of the chunk.
    """

    @jax.jit
    def run_chunk(state: State, data: Any, key: jax.Array, count: int) -> tuple[State, Info]:
        def going(carry: tuple[jax.Array, State, Info]) -> jax.Array:
            index, _, infos = carry
            return (index < count) & infos.finite.all()

        def advance(carry: tuple[jax.Array, State, Info]) -> tuple[jax.Array, State, Info]:
            index, state, infos = carry
            state, info = trainer.step(state, data, key)
            return index + 1, state, jax.tree.map(lambda a, b: a.at[index].set(b), infos, info)

        blank = jnp.zeros(_MAX_CHUNK_STEPS)
        infos = Info(blank, dict.fromkeys(trainer.objective, blank), jnp.ones_like(blank, bool))
        return jax.lax.while_loop(going, advance, (jnp.zeros((), int), state, infos))[1:]

    return run_chunk


def metrics_of(trainer: Trainer, infos: Info, done: int, count: int) -> list[Metrics]:
    """The first `count` steps of a chunk that began after step `done`."""
    columns = {"loss": infos.loss} | {name: infos.terms[name] for name in trainer.objective}
    return [
        {"step": done + row + 1} | {name: float(values[row]) for name, values in columns.items()}
        for row in range(count)
    ]


def _diagnose(trainer: Trainer, state: State, data: Any, key: jax.Array, failed: Metrics) -> str:
    names = [name for name in trainer.objective if not np.isfinite(failed[name])]
    subject = "Loss term"
    if not names:
        subject = "The gradient of loss term"
        names = [
            n for n in trainer.objective if not _has_finite_gradient(trainer, n, state, data, key)
        ]
    culprit = f"{subject} {', '.join(map(repr, names))}" if names else "The update"
    return (
        f"{culprit} is not finite at step {failed['step']}. Training stopped before that step "
        "changed the weights, and earlier checkpoints are kept. "
        "Check the term and its weight, or lower --learning_rate."
    )


def _has_finite_gradient(
    trainer: Trainer, name: str, state: State, data: Any, key: jax.Array
) -> bool:
    alone = dataclasses.replace(trainer, objective={name: trainer.objective[name]})
    gradients = jax.jit(alone.gradients)(state.params, data, jax.random.fold_in(key, state.step))
    return bool(gradients[1].finite)

"""Several runs under one vmap."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from tqdm import tqdm

from graphst_jax.errors import NonFiniteError
from graphst_jax.training.loop import Callback, Metrics, chunked, metrics_of
from graphst_jax.training.step import Info, State, Trainer

_CHUNK_STEPS = 20


def train_together(
    trainer_for: Callable[[Any], Trainer],
    runs: Sequence[tuple[Any, State, Any, jax.Array]],
    *,
    steps: int,
    names: Sequence[str],
    progress: bool = False,
    callback: Callback | None = None,
) -> list[tuple[State, list[Metrics]]]:
    """What `train` returns for each of the `runs`: (numbers, state, data, key), all one shape.

    `trainer_for` gets a run's numbers, such as its rate, as traced values.
    """

    @jax.jit
    def run_chunk(stacked: tuple, count: int) -> tuple[State, Info]:
        def one(numbers: Any, state: State, data: Any, key: jax.Array) -> tuple[State, Info]:
            return chunked(trainer_for(numbers))(state, data, key, count)

        return jax.vmap(one)(*stacked)

    def row(tree: Any, run: int) -> Any:
        return jax.tree.map(lambda array: array[run], tree)

    numbers, state, data, key = jax.tree.map(lambda *x: jnp.stack(x), *runs)
    trainer, histories = trainer_for(runs[0][0]), [list[Metrics]() for _ in runs]
    for done in tqdm(range(0, steps, _CHUNK_STEPS), unit_scale=_CHUNK_STEPS, disable=not progress):
        count = min(_CHUNK_STEPS, steps - done)
        state, infos = run_chunk((numbers, state, data, key), count)
        infos, reached = jax.device_get((infos, state.step))
        if reached.min() < done + count:
            raise NonFiniteError(
                f"The run with {names[int(np.argmin(reached))]} is not finite at step "
                f"{reached.min() + 1}. Leave it out, or run it alone to learn which term failed."
            )
        for run, history in enumerate(histories):
            history += metrics_of(trainer, row(infos, run), done, count)
            if callback:
                for line in history[done:]:
                    callback(line | {"run": names[run]})
    state = jax.device_get(state)
    return [(row(state, run), history) for run, history in enumerate(histories)]

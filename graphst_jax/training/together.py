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


class Together:
    """Trains runs of one shape, a batch at a time, with programs that are compiled once.

    Both functions get a run's numbers, such as its rate, as traced values. `start_for` also gets
    its data and its first key.
    """

    def __init__(
        self, trainer_for: Callable[[Any], Trainer], start_for: Callable[..., State]
    ) -> None:
        def run_chunk(numbers: Any, *arguments: Any) -> tuple[State, Info]:
            return chunked(trainer_for(numbers))(*arguments)

        self._trainer_for = trainer_for
        self._start = jax.jit(jax.vmap(start_for))
        self._run_chunk = jax.jit(jax.vmap(run_chunk, (0, 0, 0, 0, None)))

    def train(
        self,
        runs: Sequence[tuple[Any, Any, jax.Array, jax.Array]],
        *,
        steps: int,
        names: Sequence[str],
        progress: bool = False,
        callback: Callback | None = None,
    ) -> list[tuple[State, list[Metrics]]]:
        """What `train` returns for each of the `runs`: (numbers, data, first key, training key)."""

        def row(tree: Any, run: int) -> Any:
            return jax.tree.map(lambda array: array[run], tree)

        numbers, data, init_key, key = jax.tree.map(lambda *x: jnp.stack(x), *runs)
        state = self._start(numbers, data, init_key)
        trainer, histories = self._trainer_for(runs[0][0]), [list[Metrics]() for _ in runs]
        for done in tqdm(
            range(0, steps, _CHUNK_STEPS), unit_scale=_CHUNK_STEPS, disable=not progress
        ):
            count = min(_CHUNK_STEPS, steps - done)
            state, infos = self._run_chunk(numbers, state, data, key, count)
            infos, reached = jax.device_get((infos, state.step))
            if reached.min() < done + count:
                raise NonFiniteError(
                    f"The run with {names[int(np.argmin(reached))]} is not finite at step "
                    f"{reached.min() + 1}. Leave it out, or run it alone to learn which term "
                    "failed."
                )
            for run, history in enumerate(histories):
                history += metrics_of(trainer, row(infos, run), done, count)
                if callback:
                    for line in history[done:]:
                        callback(line | {"run": names[run]})
        state = jax.device_get(state)
        return [(row(state, run), history) for run, history in enumerate(histories)]

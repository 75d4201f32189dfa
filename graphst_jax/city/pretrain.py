"""`pretrain`, the same in steps for a user's own loop, and `embed`."""

import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import optax

from graphst_jax.city.augmenter import Augmenter
from graphst_jax.city.config import Config
from graphst_jax.city.contrast import Contrast, info_nce
from graphst_jax.city.encoders import GraphEncoder
from graphst_jax.city.fitted import Model
from graphst_jax.city.jobs import (
    Cities,
    Job,
    Pretrained,
    as_in_folder,
    by_name,
    inputs_of,
    refuse_unread,
)
from graphst_jax.city.pretraining import Swaps
from graphst_jax.city.results.embedding_files import write_embeddings
from graphst_jax.city.results.embeddings import Embeddings
from graphst_jax.city.results.model_files import load_model
from graphst_jax.runs.fingerprint import fingerprint
from graphst_jax.runs.folder import RunFolder
from graphst_jax.training.devices import in_float32
from graphst_jax.training.loop import Callback
from graphst_jax.training.objective import Changes
from graphst_jax.training.step import Info, State


@in_float32
def pretrain(
    city: Cities,
    config: Config | None = None,
    *,
    losses: Changes | None = None,
    contrast: Contrast = info_nce,
    augmenter: Augmenter | None = None,
    encoder: GraphEncoder | None = None,
    optimizer: optax.GradientTransformation | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
    callback: Callback | None = None,
    **settings: Any,
) -> Pretrained:
    """Learns one vector per region.

    Args:
        city: From `read_city`, `read_benchmark`, `City.from_arrays` or `synthetic_city`. Several
            in a dict by name, as from `read_cities`, give one model that embeds any city.
        config: The settings; `Config()` by default.
        losses: Terms to add or replace, by name; None drops one.
        contrast: (anchors, others, negatives, temperature) → a loss for each row.
        augmenter: (key, graph, clean embeddings) → an `Augmentation`, for the two sampled graphs.
        encoder: A jraph graph with (nodes, width) `nodes` → (nodes, width).
        optimizer: Any optax transformation, in place of AdamW.
        out: A folder for the results and checkpoints. If it holds this run, that is resumed.
        progress: Show a progress bar on standard error.
        callback: Is called with each step's metrics, in order, at most about 2 seconds later.
        **settings: Fields of `Config` to override, such as `steps` and `seed`.

    Returns:
        The (regions, width) embeddings, with the metrics and the model.

    Raises:
        InputError: Before anything compiles, if a setting or a part cannot be used or would have
            no effect, or if `out` holds something else.
        NonFiniteError: If a term or its gradient is not finite.

    Example:
        >>> import graphst_jax as gj
        >>> gj.pretrain(gj.synthetic_city(16).to_city(slots=2), steps=1).embeddings.shape
        (16, 96)
    """
    config = as_in_folder((config or Config()).replace(**settings), out, settings)
    job = Job.plan(city, config, Swaps(losses, contrast, augmenter, encoder, optimizer), out)
    refuse_unread([job])
    return job.complete(progress=progress, callback=callback)


class Training(NamedTuple):
    """What `prepare` returns. The functions are pure: each step's noise follows from its number.

    Attributes:
        init: () → the first state, which has `step`, `params` and `optimizer_state`.
        step: (state, data) → (state, info), to be wrapped in `jax.jit`. `info` has the `loss`, the
            `terms` by name, and `finite`; where that is false, the state is returned unchanged.
        embed: A state → what `pretrain` would return for it, without the metrics.
        data: The city's arrays on the device.
        steps: How many steps `pretrain` would take. The rate decays over that many.

    Example:
        >>> import graphst_jax as gj
        >>> training = gj.prepare(gj.synthetic_city(16).to_city(slots=2), steps=1)
        >>> int(training.init().step), training.steps
        (0, 1)
    """

    init: Callable[[], State]
    step: Callable[[State, Any], tuple[State, Info]]
    embed: Callable[[State], Pretrained]
    data: Any
    steps: int


@in_float32
def prepare(city: Cities, config: Config | None = None, **options: Any) -> Training:
    """The run that `pretrain` would make, as functions for a loop of your own.

    Args:
        city: As for `pretrain`.
        config: The settings; `Config()` by default.
        **options: The parts and settings that `pretrain` takes, such as `losses` and `steps`.

    Returns:
        `init`, `step` and `embed`, with the `data` and the number of `steps`.

    Raises:
        InputError: As `pretrain` does.

    Example:
        >>> import jax
        >>> import graphst_jax as gj
        >>> training = gj.prepare(gj.synthetic_city(16).to_city(slots=2), steps=1)
        >>> state, info = jax.jit(training.step)(training.init(), training.data)
        >>> training.embed(state).embeddings.shape
        (16, 96)
    """
    swaps, settings = Swaps.among(options)
    job = Job.plan(city, (config or Config()).replace(**settings), swaps)
    refuse_unread([job])
    run, start = job.run, job.run.start
    return Training(
        init=lambda: start,
        step=in_float32(lambda state, data: run.trainer.step(state, data, run.key)),
        embed=in_float32(lambda state: job.result(state.params, [])),
        data=run.feed,
        steps=job.config.steps or 0,
    )


def embed(
    model: Model | str | os.PathLike[str],
    city: Cities,
    *,
    out: str | os.PathLike[str] | None = None,
    empty: str | None = None,
) -> Embeddings:
    """Puts new data on a trained model's axes, as `Model.embed` does, and can write the result.

    Args:
        model: A `Model`, or the folder of its run.
        city: New data for the model's regions; for a model of many cities, any city or cities.
        out: A folder that is new, empty, or holds the same result.
        empty: As in `Config`; by default as in training.

    Returns:
        (regions, width) embeddings.

    Raises:
        InputError: If the data does not fit the model, or `out` holds something else.

    Example:
        >>> import graphst_jax as gj
        >>> city = gj.synthetic_city(16).to_city(slots=2)
        >>> gj.embed(gj.pretrain(city, steps=0).model, city).embeddings.shape
        (16, 96)
    """
    model, inputs = model if isinstance(model, Model) else load_model(model), by_name(city)
    if out is None:
        return model.embed(city, empty=empty)

    def identity(version: int) -> Mapping[str, Any]:
        used = {"weights": fingerprint(model.params) if version == 1 else model.id, "empty": empty}
        return {"inputs": inputs_of(inputs), "model": used}

    folder, found = RunFolder(out, identity), model.embed(city, empty=empty)
    with folder.claim(found.notes):
        write_embeddings(folder.path, found)
    return found

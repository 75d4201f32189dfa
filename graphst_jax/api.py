"""`pretrain`: the whole job in one call, for Python users and the command alike."""

import dataclasses
import logging
import os
from typing import Any, NamedTuple

import numpy as np
import optax

from graphst_jax.city.augmenter import Augmenter, VariationalAugmenter
from graphst_jax.city.city import City
from graphst_jax.city.config import Config
from graphst_jax.city.contrast import Contrast, info_nce
from graphst_jax.city.losses import OBJECTIVE
from graphst_jax.city.model import GraphST
from graphst_jax.city.pretraining import Pretraining
from graphst_jax.errors import InputError
from graphst_jax.io.atomic import write_text
from graphst_jax.io.embeddings import write_embeddings
from graphst_jax.io.run_folder import Identity, RunFolder
from graphst_jax.training.fingerprint import describe, describe_terms, fingerprint
from graphst_jax.training.loop import Metrics, train
from graphst_jax.training.objective import Changes, Params, amend
from graphst_jax.training.step import State

logger = logging.getLogger(__name__)


class Pretrained(NamedTuple):
    """(regions, width) `embeddings` in the order of `ids`, each step's metrics, and the weights."""

    ids: tuple[str, ...]
    embeddings: np.ndarray
    metrics: list[Metrics]
    params: Params


def pretrain(
    city: City,
    config: Config | None = None,
    *,
    losses: Changes | None = None,
    contrast: Contrast = info_nce,
    augmenter: Augmenter | None = None,
    optimizer: optax.GradientTransformation | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
    **settings: Any,
) -> Pretrained:
    """Learns one vector per region of `city`.

    Args:
        city: From `read_city`, `read_benchmark`, `City.from_arrays` or `synthetic_city`.
        config: The settings; `Config()` by default.
        losses: Terms to add or replace, by name; None drops one.
        contrast: The loss between two embeddings, which the attack maximises.
        augmenter: Makes the two sampled graphs; variational by default.
        optimizer: Any optax transformation, in place of AdamW.
        out: A folder for the results and checkpoints. If it holds this run, that is resumed.
        progress: Show a progress bar on standard error.
        **settings: Fields of `Config` to override, such as `steps` and `seed`.
    """
    if not isinstance(city, City):
        raise InputError(f"pretrain takes a City, not a {type(city).__name__}.")
    config = (config or Config()).replace(**settings)
    objective = amend(OBJECTIVE, losses or {})
    model = GraphST(config, objective, augmenter or VariationalAugmenter(), contrast)
    folder = None if out is None else RunFolder(out, _identity(city, model, optimizer))
    run = Pretraining.prepare(city, model, optimizer)
    logger.info("%s %s", city.summary, run.data.summary)

    def finish(state: State, earlier: list[Metrics]) -> Pretrained:
        state, metrics = train(
            run.trainer,
            state,
            run.data,
            run.key,
            steps=config.steps,
            recorder=folder,
            progress=progress,
        )
        return Pretrained(city.ids, run.embed(state.params), earlier + metrics, state.params)

    if folder is None:
        return finish(run.start, [])
    with folder.claim(city.notes):
        result = finish(*folder.resume(run.start))
        write_embeddings(folder.path, result.ids, result.embeddings)
        from graphst_jax.report.city import city_report  # matplotlib is slow to import

        page = city_report(city, result.embeddings, result.metrics, dataclasses.asdict(config))
        write_text(folder.path / "report.html", page)
    return result


def _identity(
    city: City, model: GraphST, optimizer: optax.GradientTransformation | None
) -> Identity:
    inputs = ("ids", "pois", "flows", "coordinates", "attributes")
    return {
        "settings": dataclasses.asdict(model.config),
        "inputs": {name: fingerprint(getattr(city, name)) for name in inputs},
        "losses": describe_terms(model.objective),
        "parts": {
            "contrast": describe(model.contrast),
            "augmenter": describe(model.augmenter),
            "optimizer": "adamw" if optimizer is None else fingerprint(optimizer),
        },
    }

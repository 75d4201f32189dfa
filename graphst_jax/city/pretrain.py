"""`pretrain`: the whole job in one call, for Python users and the command alike."""

import contextlib
import dataclasses
import functools
import logging
import os
from pathlib import Path
from typing import Any, Self

import optax

from graphst_jax.baselines.method import MethodRun, method_for
from graphst_jax.city.augmenter import Augmenter, VariationalAugmenter
from graphst_jax.city.config import LEARNING_RATE, STEPS, Config
from graphst_jax.city.contrast import Contrast, info_nce
from graphst_jax.city.data.city import City
from graphst_jax.city.fitted import Model
from graphst_jax.city.losses import objective_of
from graphst_jax.city.model import GraphST
from graphst_jax.city.pretraining import Pretraining
from graphst_jax.city.results.embedding_files import write_embeddings
from graphst_jax.city.results.embeddings import Embeddings
from graphst_jax.city.results.model_files import save_model
from graphst_jax.city.results.rewiring import Rewiring, rewiring
from graphst_jax.errors import InputError
from graphst_jax.runs.atomic import write_text
from graphst_jax.runs.fingerprint import describe, describe_terms, fingerprint
from graphst_jax.runs.folder import Identity, RunFolder
from graphst_jax.training.devices import from_first_host, is_first_host, on_first_host
from graphst_jax.training.loop import Metrics, train
from graphst_jax.training.objective import Changes, Params
from graphst_jax.training.step import State

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Pretrained(Embeddings):
    """The embeddings, each step's metrics, all the weights, and the model that embeds new data.

    A comparison method has no model.
    """

    metrics: list[Metrics]
    params: Params
    model: Model | None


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
    config = (config or Config()).replace(**settings)
    job = Job.plan(city, config, losses, contrast, augmenter, optimizer, out)
    return job.complete(progress=progress)


@dataclasses.dataclass(eq=False)
class Job:
    """A run whose settings and folder have been checked. Only the first host has a folder."""

    city: City
    model: GraphST
    optimizer: optax.GradientTransformation | None
    folder: RunFolder | None

    @classmethod
    def plan(
        cls,
        city: City,
        config: Config,
        losses: Changes | None = None,
        contrast: Contrast = info_nce,
        augmenter: Augmenter | None = None,
        optimizer: optax.GradientTransformation | None = None,
        out: str | os.PathLike[str] | None = None,
    ) -> Self:
        if not isinstance(city, City):
            raise InputError(f"pretrain takes a City, not a {type(city).__name__}.")
        steps, rate = STEPS, LEARNING_RATE
        if config.method != "graphst":
            _, steps, rate, *_ = method_for(config.method, city)
            if losses or augmenter or optimizer or contrast is not info_nce:
                raise InputError(
                    f"--loss and other swaps do not apply to --method={config.method}."
                )
        own = {"steps": steps, "learning_rate": rate}
        config = config.replace(**{k: v for k, v in own.items() if getattr(config, k) is None})
        objective = objective_of(config, losses)
        model = GraphST(config, objective, augmenter or VariationalAugmenter(), contrast)
        folder = on_first_host(
            lambda: None if out is None else RunFolder(out, _identity(city, model, optimizer))
        )
        return cls(city, model, optimizer, folder)

    @functools.cached_property
    def run(self) -> Pretraining | MethodRun:
        if self.model.config.method != "graphst":
            return MethodRun.prepare(self.city, self.model.config)
        return Pretraining.prepare(self.city, self.model, self.optimizer)

    def complete(
        self, trained: tuple[State, list[Metrics]] | None = None, *, progress: bool = False
    ) -> Pretrained:
        """Trains from the last checkpoint, unless `trained` already, and writes the results."""
        run, folder = self.run, self.folder
        logger.info("%s %s", self.city.summary, run.summary)
        with contextlib.ExitStack() as claims:

            def resume() -> tuple[State, list[Metrics]] | None:
                if folder is None:
                    return trained
                claims.enter_context(folder.claim(self.city.notes))
                resumed = folder.resume(run.start)
                if trained:
                    folder.log(trained[1])
                    folder.save(trained[0])
                return trained or resumed

            begun = on_first_host(resume)
            state, earlier = begun or (run.start, [])
            state, metrics = train(
                run.trainer,
                from_first_host(state),
                run.feed,
                run.key,
                steps=self.model.config.steps or 0,
                recorder=folder,
                progress=progress and is_first_host(),
            )
            fitted, found = run.finish(state.params)
            for sentence in found.fillings:
                logger.info("%s", sentence)
            result = Pretrained(
                **vars(found), metrics=earlier + metrics, params=state.params, model=fitted
            )
            if folder:
                self._write(folder.path, result)
        return result

    def _write(self, path: Path, result: Pretrained) -> None:
        from graphst_jax.report.city import city_report  # Bokeh is slow to import

        write_embeddings(path, result, self.city)
        rewired = Rewiring([], [])
        if result.model and isinstance(self.run, Pretraining):
            save_model(path, result.model)
            rewired = rewiring(self.model, result.params, self.run.data, self.run.key)
        settings = dataclasses.asdict(self.model.config)
        page = city_report(self.city, result, rewired, result.metrics, settings)
        write_text(path / "report.html", page)


def embed_into(out: str | os.PathLike[str], model: Model, city: City) -> Embeddings:
    """`model.embed(city)`, written to a folder that is new, empty, or holds the same result."""
    folder = RunFolder(
        out, {"inputs": _inputs(city), "model": {"weights": fingerprint(model.params)}}
    )
    found = model.embed(city)
    with folder.claim(found.notes):
        write_embeddings(folder.path, found, model.city)
    return found


def _inputs(city: City) -> dict[str, str]:
    names = ("ids", "pois", "flows", "coordinates", "attributes")
    return {name: fingerprint(getattr(city, name)) for name in names}


def _identity(
    city: City, model: GraphST, optimizer: optax.GradientTransformation | None
) -> Identity:
    return {
        "settings": dataclasses.asdict(model.config),
        "inputs": _inputs(city),
        "losses": describe_terms(model.objective) if model.config.method == "graphst" else {},
        "parts": {
            "contrast": describe(model.contrast),
            "augmenter": describe(model.augmenter),
            "optimizer": "adamw" if optimizer is None else fingerprint(optimizer),
        },
    }

"""`pretrain`: the whole job in one call, for Python users and the command alike."""

import contextlib
import dataclasses
import functools
import logging
import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import optax

from graphst_jax.city.augmenter import Augmenter, VariationalAugmenter
from graphst_jax.city.config import FORMAT_1_DEFAULTS, Config
from graphst_jax.city.contrast import Contrast, info_nce
from graphst_jax.city.data.city import City
from graphst_jax.city.features.gaps import likely_gaps
from graphst_jax.city.fitted import Model
from graphst_jax.city.learners import Learner, Run, Swaps, learner_named
from graphst_jax.city.pretraining import Pretraining
from graphst_jax.city.results.embedding_files import write_embeddings
from graphst_jax.city.results.embeddings import Embeddings
from graphst_jax.city.results.model_files import save_model
from graphst_jax.city.results.rewiring import Rewiring, rewiring
from graphst_jax.errors import InputError
from graphst_jax.runs.atomic import write_text
from graphst_jax.runs.fingerprint import describe, describe_terms, fingerprint
from graphst_jax.runs.folder import Identity, RunFolder, saved_run
from graphst_jax.training.caching import stop_caching_per_host
from graphst_jax.training.devices import from_first_host, in_float32, is_first_host, on_first_host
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


@in_float32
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
    config = as_in_folder((config or Config()).replace(**settings), out, settings)
    job = Job.plan(city, config, Swaps(losses, contrast, augmenter, optimizer), out)
    refuse_unread([job])
    return job.complete(progress=progress)


@dataclasses.dataclass(eq=False)
class Job:
    """A run whose settings and folder have been checked. Only the first host has a folder.

    `asked` is the configuration as given, and `config` has the learner's own steps and rate.
    """

    city: City
    asked: Config
    config: Config
    swaps: Swaps
    learner: Learner
    folder: RunFolder | None = None

    @classmethod
    def plan(
        cls,
        city: City,
        config: Config,
        swaps: Swaps = Swaps(),  # noqa: B008
        out: str | os.PathLike[str] | None = None,
    ) -> Self:
        if not isinstance(city, City):
            raise InputError(f"pretrain takes a City, not a {type(city).__name__}.")
        stop_caching_per_host()
        learner = learner_named(config.method)
        learner.check(city, config)
        own = {"steps": learner.steps, "learning_rate": learner.learning_rate}
        resolved = config.replace(**{k: v for k, v in own.items() if getattr(config, k) is None})
        job = cls(city, config, resolved, swaps, learner)
        job.folder = on_first_host(lambda: None if out is None else RunFolder(out, job._identity))
        return job

    @functools.cached_property
    def run(self) -> Run:
        return self.learner.prepare(self.city, self.config, self.swaps)

    @property
    def ignored(self) -> list[str]:
        """The settings and swaps that were given although they have no effect on this run."""
        read = self.learner.settings(self.swaps)
        unread = vars(self.config).keys() - read
        unread -= {
            name
            for name in ("steps", "learning_rate")
            if getattr(self.asked, name) == getattr(self.learner, name)
        }
        swapped = [name for name in self.swaps.given if name not in read]
        return [*swapped, *self.asked.departures(unread)] or self.asked.departures(
            self.run.unread_settings
        )

    def complete(
        self, trained: tuple[State, list[Metrics]] | None = None, *, progress: bool = False
    ) -> Pretrained:
        """Trains from the last checkpoint, unless `trained` already, and writes the results."""
        run, folder = self.run, self.folder
        doubts = likely_gaps(self.city, self.config)
        for sentence in (f"{self.city.summary} {run.summary}", *doubts):
            logger.info("%s", sentence)
        with contextlib.ExitStack() as claims:

            def resume() -> tuple[State, list[Metrics]] | None:
                if folder is None:
                    return trained
                claims.enter_context(folder.claim((*self.city.notes, *doubts)))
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
                steps=self.config.steps or 0,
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
            rewired = rewiring(self.run.model, result.params, self.run.data, self.run.key)
        settings = dataclasses.asdict(self.config)
        page = city_report(self.city, result, rewired, result.metrics, settings)
        write_text(path / "report.html", page)

    def _identity(self, version: int) -> Identity:
        _, contrast, augmenter, optimizer = self.swaps
        return {
            "settings": dataclasses.asdict(self.config),
            "inputs": _inputs(self.city),
            "losses": describe_terms(self.learner.objective(self.config, self.swaps), version),
            "parts": {
                "contrast": describe(contrast, version),
                "augmenter": describe(augmenter or VariationalAugmenter(), version),
                "optimizer": "adamw" if optimizer is None else fingerprint(optimizer, version),
            },
        }


def as_in_folder(
    config: Config, out: str | os.PathLike[str] | None, given: Collection[str]
) -> Config:
    """A run of format 1 keeps the defaults of its time, in the settings that were not `given`."""
    saved = saved_run(out)
    if saved.get("format_version") != 1 or not isinstance(theirs := saved.get("settings"), dict):
        return config
    left_alone = set(FORMAT_1_DEFAULTS) - {*given, *config.changed()}
    return config.replace(
        **{
            name: FORMAT_1_DEFAULTS[name]
            for name in left_alone
            if theirs.get(name) == FORMAT_1_DEFAULTS[name]
        }
    )


def refuse_unread(jobs: Sequence[Job]) -> None:
    """Refuses a setting or a swap that has no effect on any of `jobs`, unless they resume."""
    if from_first_host(np.array(all(job.folder and job.folder.is_begun for job in jobs))):
        return
    given = [{*job.swaps.given, *job.asked.changed()} for job in jobs]
    for name in dict.fromkeys(name for job in jobs for name in job.ignored):
        concerned = [job for job, names in zip(jobs, given, strict=True) if name in names]
        if all(name in job.ignored for job in concerned):
            flag, job = "loss" if name == "losses" else name, concerned[0]
            if name in job.learner.settings(job.swaps):
                reason = "no loss term uses the attack"
            elif job.swaps.optimizer and job.swaps.given[-1] in job.learner.settings(job.swaps):
                reason = "the optimizer is your own"
            else:
                reason = f"--method={job.config.method} does not read it"
            raise InputError(f"--{flag} would have no effect, since {reason}. Leave it out.")


def embed_into(
    out: str | os.PathLike[str], model: Model, city: City, empty: str | None = None
) -> Embeddings:
    """`model.embed(city)`, written to a folder that is new, empty, or holds the same result."""
    used = {"weights": fingerprint(model.params), "empty": empty}
    folder = RunFolder(out, lambda _: {"inputs": _inputs(city), "model": used})
    found = model.embed(city, empty=empty)
    with folder.claim(found.notes):
        write_embeddings(folder.path, found, model.city)
    return found


def _inputs(city: City) -> dict[str, str]:
    names = ["ids", "pois", "flows", "coordinates", "attributes", *(["gaps"] if city.gaps else [])]
    return {name: fingerprint(getattr(city, name)) for name in names}

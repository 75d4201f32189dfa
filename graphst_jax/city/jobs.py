"""A run from its checks to its files. `pretrain` is one job, and `sweep` several."""

import contextlib
import dataclasses
import functools
import logging
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from graphst_jax.city.augmenter import VariationalAugmenter
from graphst_jax.city.config import ATTACK_SETTINGS, PRESETS, Config
from graphst_jax.city.data.city import City
from graphst_jax.city.features.gaps import likely_gaps
from graphst_jax.city.fitted import Model
from graphst_jax.city.learners import Learner, Run, learner_of
from graphst_jax.city.pretraining import GraphSTLearner, Pretraining, Swaps
from graphst_jax.city.results.embedding_files import write_embeddings
from graphst_jax.city.results.embeddings import Embeddings
from graphst_jax.city.results.model_files import save_model
from graphst_jax.city.results.rewiring import Rewiring, rewiring
from graphst_jax.errors import InputError
from graphst_jax.runs.atomic import write_text
from graphst_jax.runs.fingerprint import describe, describe_terms, fingerprint
from graphst_jax.runs.folder import FORMAT_VERSION, Identity, RunFolder, saved_run
from graphst_jax.training.caching import stop_caching_per_host
from graphst_jax.training.devices import from_first_host, is_first_host, on_first_host
from graphst_jax.training.loop import Callback, Metrics, train
from graphst_jax.training.objective import Params
from graphst_jax.training.step import State
lazy from graphst_jax.report.city import cities_report, city_report

Cities = City | Mapping[str, City]

_FORMAT_1_DEFAULT = PRESETS["multiview"].replace(empty="fill")

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Pretrained(Embeddings):
    """What `pretrain` returns: `Embeddings`, and how they were learned.

    Attributes:
        metrics: For each step, its number, its weighted `loss` and each term's value.
        params: All the weights.
        model: Embeds new data. A comparison method has none.
        identity: The settings, and digests of the data, the terms and the parts.

    Example:
        >>> import graphst_jax as gj
        >>> result = gj.pretrain(gj.synthetic_city(16).to_city(slots=2), steps=1)
        >>> list(result.metrics[0])
        ['step', 'loss', 'contrast', 'adversarial', 'restore']
    """

    metrics: list[Metrics]
    params: Params
    model: Model | None
    identity: Identity


@dataclasses.dataclass(eq=False)
class Job:
    """A run whose settings and folder have been checked. Only the first host has a folder.

    `asked` is the configuration as given, and `config` has the learner's own defaults.
    """

    cities: Mapping[str, City]
    asked: Config
    config: Config
    swaps: Swaps
    learner: Learner
    folder: RunFolder | None = None

    @classmethod
    def plan(
        cls,
        city: Cities,
        config: Config,
        swaps: Swaps = Swaps(),  # noqa: B008
        out: str | os.PathLike[str] | None = None,
    ) -> Self:
        cities = by_name(city)
        stop_caching_per_host()
        learner = learner_of(config)
        learner.check(cities, config)
        own = learner.defaults(cities)
        resolved = config.replace(**{k: v for k, v in own.items() if getattr(config, k) is None})
        job = cls(cities, config, resolved, swaps, learner)
        job.folder = on_first_host(lambda: None if out is None else RunFolder(out, job._identity))
        return job

    @functools.cached_property
    def run(self) -> Run:
        return self.learner.prepare(self.cities, self.config, self.swaps)

    @property
    def ignored(self) -> list[str]:
        """The settings and swaps that were given although they have no effect on this run."""
        read, own = self.learner.settings(self.swaps), self.learner.defaults(self.cities)
        unread = vars(self.config).keys() - read
        unread -= {name for name, value in own.items() if getattr(self.asked, name) == value}
        swapped = [name for name in self.swaps.given if name not in read]
        if ignored := [*swapped, *self.asked.departures(unread)]:
            return ignored
        of_attack = self.asked.departures(ATTACK_SETTINGS)
        return [name for name in of_attack if name in self.run.unread_settings]

    def complete(
        self,
        trained: tuple[State, list[Metrics]] | None = None,
        *,
        progress: bool = False,
        callback: Callback | None = None,
    ) -> Pretrained:
        """Trains from the last checkpoint, unless `trained` already, and writes the results."""
        run, folder = self.run, self.folder
        start = trained[0] if trained else run.start
        doubts = said_of(self.cities, lambda city: likely_gaps(city, self.config))
        for sentence in (f"{summary_of(self.cities)} {run.summary}", *doubts):
            logger.info("%s", sentence)
        with contextlib.ExitStack() as claims:

            def resume() -> tuple[State, list[Metrics]] | None:
                if folder is None:
                    return trained
                notes = said_of(self.cities, lambda city: city.notes)
                claims.enter_context(folder.claim((*notes, *doubts)))
                resumed = folder.resume(start)
                if trained:
                    folder.log(trained[1])
                    folder.save(trained[0])
                return trained or resumed

            begun = on_first_host(resume)
            state, earlier = begun or (start, [])
            state, metrics = train(
                run.trainer,
                from_first_host(state),
                run.feed,
                run.key,
                steps=self.config.steps or 0,
                recorder=folder,
                progress=progress and is_first_host(),
                callback=callback,
            )
            result = self.result(state.params, earlier + metrics)
            for sentence in result.fillings:
                logger.info("%s", sentence)
            if folder:
                self._write(folder.path, result)
        return result

    def result(self, params: Params, metrics: list[Metrics]) -> Pretrained:
        model, found = self.run.finish(params)
        fields = {field.name: getattr(found, field.name) for field in dataclasses.fields(found)}
        return Pretrained(
            **fields, metrics=metrics, params=params, model=model, identity=self.identity
        )

    @functools.cached_property
    def identity(self) -> Identity:
        return self._identity(FORMAT_VERSION)

    def _write(self, path: Path, result: Pretrained) -> None:
        write_embeddings(path, result)
        if result.model:
            save_model(path, result.model)
        settings = dataclasses.asdict(self.config)
        if len(self.cities) > 1:
            page = cities_report(self.cities, result, result.metrics, settings)
        else:
            (city,), rewired = self.cities.values(), Rewiring([], [])
            if self.config.is_multiview and isinstance(self.run, Pretraining):
                rewired = rewiring(self.run.model, result.params, self.run.data, self.run.key)
            page = city_report(city, result, rewired, result.metrics, settings)
        write_text(path / "report.html", page)

    def _identity(self, version: int) -> Identity:
        swaps, settings = self.swaps, dataclasses.asdict(self.config)
        if version == 1:  # its default terms are today's multiview ones, and it has no others
            settings["terms"] = {"multiview": "default", "paper": "paper"}.get(self.config.terms)
        augmenter = swaps.augmenter or (
            VariationalAugmenter() if self.config.is_multiview else None
        )
        parts = {"contrast": swaps.contrast, "augmenter": augmenter, "encoder": swaps.encoder}
        return {
            "settings": settings,
            "inputs": self._inputs,
            "losses": describe_terms(self.learner.objective(self.config, swaps), version),
            "parts": {name: describe(part, version) for name, part in parts.items() if part}
            | {"optimizer": fingerprint(swaps.optimizer, version) if swaps.optimizer else "adamw"},
        }

    @functools.cached_property
    def _inputs(self) -> dict[str, str]:
        return inputs_of(self.cities)


def by_name(city: Cities) -> Mapping[str, City]:
    cities = city if isinstance(city, Mapping) else {"": city}
    if not cities:
        raise InputError("There is no city in the mapping.")
    for each in cities.values():
        if not isinstance(each, City):
            raise InputError(
                f"Expected a City, or several in a dict by name, not a {type(each).__name__}."
            )
    return cities


def summary_of(cities: Mapping[str, City]) -> str:
    if len(cities) == 1:
        return next(iter(cities.values())).summary
    return f"{len(cities):,} cities of {sum(c.regions for c in cities.values()):,} regions in all."


def said_of(cities: Mapping[str, City], say: Callable[[City], Sequence[str]]) -> list[str]:
    """The sentences on each city, after its name if there are several."""
    return [
        f"{name}: {sentence}" if len(cities) > 1 else sentence
        for name, city in cities.items()
        for sentence in say(city)
    ]


def inputs_of(cities: Mapping[str, City]) -> dict[str, str]:
    """A digest of each of a city's arrays, or of each of several cities."""
    if len(cities) > 1:
        each = {
            f"city {name}": (inputs_of({name: city}), city.categories, city.attribute_names)
            for name, city in cities.items()
        }
        return {name: fingerprint(value) for name, value in each.items()} | {
            "order": fingerprint(list(cities))
        }
    (city,) = cities.values()
    names = ["ids", "pois", "flows", "coordinates", "attributes", *(["gaps"] if city.gaps else [])]
    return {name: fingerprint(getattr(city, name)) for name in names}


def as_in_folder(
    config: Config, out: str | os.PathLike[str] | None, given: Collection[str]
) -> Config:
    """A run of format 1 keeps the defaults of its time, in the settings that were not `given`."""
    saved = saved_run(out)
    if saved.get("format_version") != 1 or not isinstance(theirs := saved.get("settings"), dict):
        return config
    left_alone = set(_FORMAT_1_DEFAULT.changed()) - {*given, *config.changed()}
    kept = {
        name: value
        for name, value in vars(_FORMAT_1_DEFAULT).items()
        if name in left_alone and theirs.get(name) == value
    }
    if theirs.get("terms") == config.terms == "default":
        kept["terms"] = _FORMAT_1_DEFAULT.terms
    return config.replace(**kept)


def refuse_unread(jobs: Sequence[Job]) -> None:
    """Refuses a setting or a swap that has no effect on any of `jobs`, unless they resume."""
    if from_first_host(np.array(all(job.folder and job.folder.is_begun for job in jobs))):
        return
    given = [{*job.swaps.given, *job.asked.changed()} for job in jobs]
    for name in sorted(set().union(*given)):
        concerned = [job for job, names in zip(jobs, given, strict=True) if name in names]
        if all(name in job.ignored for job in concerned):
            flag, job = "loss" if name == "losses" else name, concerned[0]
            if name in job.learner.settings(job.swaps):
                reason = "no loss term uses the attack"
            elif name in job.learner.settings(dataclasses.replace(job.swaps, optimizer=None)):
                reason = "the optimizer is your own"
            elif isinstance(job.learner, GraphSTLearner):
                reason = "only --preset=paper and --preset=multiview read it"
            else:
                reason = f"--method={job.config.method} does not read it"
            raise InputError(f"--{flag} would have no effect, since {reason}. Leave it out.")

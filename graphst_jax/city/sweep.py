"""`sweep`: several seeds, settings or parts, trained at once."""

import collections
import dataclasses
import itertools
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from graphst_jax.city.config import Config
from graphst_jax.city.jobs import Cities, Job, Pretrained, as_in_folder, refuse_unread
from graphst_jax.city.model import GraphST
from graphst_jax.city.pretraining import Pretraining, Swaps, first_state, trainer_of
from graphst_jax.errors import InputError
from graphst_jax.runs.atomic import write_text
from graphst_jax.training.devices import in_float32
from graphst_jax.training.loop import Callback, Metrics
from graphst_jax.training.step import State, Trainer
from graphst_jax.training.together import Together

MAX_RUNS = 1000
_AT_ONCE = 8


@in_float32
def sweep(
    city: Cities,
    vary: Mapping[str, Iterable[Any] | Mapping[str, Any]],
    config: Config | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
    callback: Callback | None = None,
    **options: Any,
) -> dict[str, Pretrained]:
    """What `pretrain` gives for each combination of the values in `vary`.

    Runs that differ only in the seed and in real numbers train under one vmap, 8 at a time.

    Args:
        city: As for `pretrain`.
        vary: For a setting, its values. For `losses`, `encoder` or another part, its values in a
            dict by name, where None is the built-in one. Varied losses amend the fixed ones.
        config: The settings to start from.
        out: Each run gets a folder of its name in this one; a finished one is not trained again.
        progress: Show progress bars on standard error.
        callback: Is called with each step's metrics, which also hold the name of their `run`.
        **options: The parts and settings that `pretrain` takes.

    Returns:
        The results, by names like `losses=plain,seed=1`. `evaluate` compares them.

    Raises:
        InputError: As `pretrain` does, or for more than 1,000 runs.

    Example:
        >>> import graphst_jax as gj
        >>> vary = {"losses": {"all": None, "calm": {"adversarial": None}}, "seed": [0]}
        >>> list(gj.sweep(gj.synthetic_city(16).to_city(slots=2), vary, steps=0))
        ['losses=all,seed=0', 'losses=calm,seed=0']
    """
    swaps, settings = Swaps.among(options)
    base = (config or Config()).replace(**settings)
    choices = [_choices(name, values, base, swaps) for name, values in vary.items()]
    combinations = list(itertools.islice(itertools.product(*choices), MAX_RUNS + 1))
    if not vary or not 0 < len(combinations) <= MAX_RUNS:
        raise InputError(f"A sweep needs a setting to vary, and from 1 to {MAX_RUNS:,} runs.")
    jobs: dict[str, Job] = {}
    for combination in combinations:
        name = ",".join(label for label, _ in combination)
        chosen = {key: value for key, (_, value) in zip(vary, combination, strict=True)}
        parts, own = Swaps.among(vars(swaps) | chosen)
        folder = None if out is None else Path(out, name)
        asked = as_in_folder(base.replace(**own), folder, [*settings, *vary])
        jobs[name] = Job.plan(city, asked, parts, folder)
    refuse_unread(list(jobs.values()))

    order, results = list(jobs), dict[str, Pretrained]()
    for group in _groups(jobs):
        together = _together(_run_of(jobs[group[0]]))
        for names in itertools.batched(group, _AT_ONCE, strict=False):
            batch = {name: jobs.pop(name) for name in names}
            trained = _train(together, batch, progress, callback)
            results |= {
                name: batch[name].complete(one) for name, one in zip(names, trained, strict=True)
            }
    for name in list(jobs):
        results[name] = jobs.pop(name).complete(progress=progress, callback=_of_run(name, callback))
    if out is not None:
        write_text(Path(out).expanduser() / "sweep.json", json.dumps({"runs": order}, indent=2))
    return {name: results[name] for name in order}


def _of_run(name: str, callback: Callback | None) -> Callback | None:
    return None if callback is None else lambda line: callback(line | {"run": name})


def _choices(name: str, values: Any, base: Config, swaps: Swaps) -> list[tuple[str, Any]]:
    """Each value, after its label in a run's name."""
    if name not in vars(swaps):
        return [(f"{name}={getattr(base.replace(**{name: v}), name)}", v) for v in values]
    if not isinstance(values, Mapping):
        raise InputError(f"To vary {name}, give its values in a dict by name.")
    choices = []
    for label, part in values.items():
        if name == "losses":
            part = {**(swaps.losses or {}), **(part or {})}
        safe = re.sub(r"[^\w.+-]", "_", str(label))  # it becomes a folder's name
        choices.append((f"{name}={safe}", getattr(Swaps(), name) if part is None else part))
    if len(dict(choices)) < len(choices):
        raise InputError(f"Two values of {name} would share a folder; give them other names.")
    return choices


def _groups(jobs: Mapping[str, Job]) -> list[list[str]]:
    """The runs that have not begun and can share a compiled step.

    The step of a user's encoder is sized by the edges, which differ from seed to seed.
    """
    alike = collections.defaultdict(list)
    for name, job in jobs.items():
        is_begun = job.folder and job.folder.has_checkpoint
        if (free := _traced(job)) and not job.swaps.encoder and not is_begun:
            shared = job.config.replace(**dict.fromkeys([*free, "seed", "encoder_share"], 1))
            parts = json.dumps([job.identity["losses"], job.identity["parts"]])
            alike[shared, parts].append(name)
    return [names for names in alike.values() if len(names) > 1]


def _traced(job: Job) -> dict[str, float]:
    values = {name: getattr(job.config, name) for name in job.learner.traced}
    return {name: value for name, value in values.items() if value is not None}


def _run_of(job: Job) -> Pretraining:
    assert isinstance(job.run, Pretraining)  # no other learner has traced settings
    return job.run


def _together(example: Pretraining) -> Together:
    """For the runs that differ from `example` in numbers alone."""

    def model_for(numbers: Mapping[str, jax.Array]) -> GraphST:
        return dataclasses.replace(example.model, config=example.model.config.unchecked(**numbers))

    def trainer_for(numbers: Mapping[str, jax.Array]) -> Trainer:
        trainer = trainer_of(model_for(numbers), example.data.blocks, example.optimizer)
        return dataclasses.replace(trainer, mesh=None)

    def start_for(numbers: Mapping[str, jax.Array], feed: Any, key: jax.Array) -> State:
        return first_state(model_for(numbers), trainer_for(numbers), feed, key)

    return Together(trainer_for, start_for)


def _train(
    together: Together, batch: Mapping[str, Job], progress: bool, callback: Callback | None
) -> list[tuple[State, list[Metrics]]]:
    runs = list(map(_run_of, batch.values()))
    feeds = _same_shaped([run.feed for run in runs])
    parts = [
        (_traced(job), feed, run.init_key, run.key)
        for job, run, feed in zip(batch.values(), runs, feeds, strict=True)
    ]
    steps = runs[0].model.config.steps or 0
    return together.train(
        parts, steps=steps, names=list(batch), progress=progress, callback=callback
    )


def _same_shaped(feeds: Sequence[Any]) -> Sequence[Any]:
    """Pads the graphs, which depend on the seed, with edges that no cut reads."""
    if not hasattr(feeds[0], "cutter"):
        return feeds
    most = max(feed.cutter.max_edges for feed in feeds)
    feeds = [feed.replace(cutter=feed.cutter.replace(max_edges=most)) for feed in feeds]

    def padded(array: jax.Array, *peers: jax.Array) -> jax.Array | np.ndarray:
        missing = max(peer.size for peer in peers) - array.size
        return np.pad(array, (0, missing)) if missing else array

    return [jax.tree.map(padded, feed, *feeds) for feed in feeds]

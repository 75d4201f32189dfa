"""`sweep`: several seeds or settings, trained at once."""

import collections
import copy
import dataclasses
import itertools
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import jax

from graphst_jax.city.config import Config
from graphst_jax.city.data.city import City
from graphst_jax.city.learners import Swaps
from graphst_jax.city.pretrain import Job, Pretrained, as_in_folder, refuse_unread
from graphst_jax.city.pretraining import Pretraining, same_shaped, trainer_of
from graphst_jax.errors import InputError
from graphst_jax.training.devices import in_float32
from graphst_jax.training.loop import Metrics
from graphst_jax.training.objective import Changes
from graphst_jax.training.step import State, Trainer
from graphst_jax.training.together import train_together

MAX_RUNS = 1000
_AT_ONCE = 8
_TRACED = (
    *("learning_rate", "weight_decay", "temperature", "reward_floor"),
    *("edge_budget", "edge_step", "feature_step", "feature_bound"),
)


@in_float32
def sweep(
    city: City,
    vary: Mapping[str, Iterable[Any]],
    config: Config | None = None,
    *,
    losses: Changes | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
    **settings: Any,
) -> dict[str, Pretrained]:
    """What `pretrain` gives for each combination of the settings in `vary`, by names like `seed=1`.

    Runs that differ only in the seed and in real numbers train under one vmap, 8 at a time.
    In `out`, each gets a run folder of its name; one that is finished is not trained again.
    """
    base = (config or Config()).replace(**settings)
    choices = [[(name, value) for value in values] for name, values in vary.items()]
    combinations = list(itertools.islice(itertools.product(*choices), MAX_RUNS + 1))
    if not vary or not 0 < len(combinations) <= MAX_RUNS:
        raise InputError(f"A sweep needs a setting to vary, and from 1 to {MAX_RUNS:,} runs.")
    jobs: dict[str, Job] = {}
    for combination in combinations:
        own = base.replace(**dict(combination))
        name = ",".join(f"{key}={getattr(own, key)}" for key in vary)
        folder = None if out is None else Path(out, name)
        jobs[name] = Job.plan(
            city, as_in_folder(own, folder, [*settings, *vary]), Swaps(losses), folder
        )
    refuse_unread(list(jobs.values()))

    order, alike = list(jobs), collections.defaultdict(list)
    for name, job in jobs.items():
        if job.config.method == "graphst" and not (job.folder and job.folder.has_checkpoint):
            apart = {key: getattr(base, key) for key in (*_TRACED, "seed", "encoder_share")}
            alike[job.config.replace(**apart)].append(name)
    results = {}
    for names in alike.values():
        for first in range(0, len(names), _AT_ONCE):
            group = {name: jobs.pop(name) for name in names[first : first + _AT_ONCE]}
            for name, trained in zip(group, _train(group, progress), strict=True):
                results[name] = group[name].complete(trained)
    results |= {name: job.complete(progress=progress) for name, job in jobs.items()}
    return {name: results[name] for name in order}


def _train(group: Mapping[str, Job], progress: bool) -> list[tuple[State, list[Metrics]]]:
    runs = [job.run for job in group.values() if isinstance(job.run, Pretraining)]
    model, blocks = runs[0].model, runs[0].data.blocks

    def trainer_for(numbers: Mapping[str, jax.Array]) -> Trainer:
        config = copy.copy(model.config)
        vars(config).update(numbers)  # past the checks, which each value has been through
        trainer = trainer_of(dataclasses.replace(model, config=config), blocks)
        return dataclasses.replace(trainer, mesh=None)

    parts = [
        ({key: getattr(run.model.config, key) for key in _TRACED}, run.start, feed, run.key)
        for run, feed in zip(runs, same_shaped([run.feed for run in runs]), strict=True)
    ]
    steps = model.config.steps or 0
    return train_together(trainer_for, parts, steps=steps, names=list(group), progress=progress)

"""`graphst evaluate`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

import graphst_jax
from graphst_jax.city.readers.options import PointOptions
from graphst_jax.cli.command import (
    Command,
    define_settings,
    given_settings,
    refuse_unused,
    required,
)
from graphst_jax.cli.inputs import define_inputs, read_inputs, say
from graphst_jax.errors import InputError
from graphst_jax.evaluation.config import EvaluationConfig, ForecastConfig
from graphst_jax.recovery.readers.options import SeriesOptions
from graphst_jax.tables.options import TableOptions

if TYPE_CHECKING:
    from graphst_jax import City, Evaluation

USAGE = """Score embeddings on your labels, beside controls such as PCA of the same inputs.

  graphst evaluate --embeddings=F --labels=F                a table with an id and your labels
  graphst evaluate --embeddings=F --points=F --regions=F    events or sales, gathered by region
  graphst evaluate --embeddings=F --city=FOLDER             the benchmark's labels and protocol
  graphst evaluate --embeddings=F --task=crime --points=F --regions=F     daily counts, by ST-SHN
  graphst evaluate --embeddings=F --task=traffic --series=F               a series, by ST-GCN
  graphst evaluate --embeddings=F --task=prices --points=F --regions=F    median prices, by lasso

A run folder brings its own inputs for the controls. For other embeddings, give pretrain's flags.
"""
_TASKS = ("labels", "crime", "traffic", "prices")


def define(values: flags.FlagValues) -> None:
    for name, doc in {
        "embeddings": "A run folder, an .npz or .npy, or a table with an id column.",
        "labels": "A table with an id column and a column of numbers or classes per label.",
        "points": "A table of events, such as crimes or sales, to gather into the regions.",
        "series": "A table of traffic, with a row per slot and a column per region's id.",
        "save": "A new CSV file for the scores.",
    }.items():
        flags.DEFINE_string(name, None, doc, flag_values=values)
    doc = "What to predict. Default: traffic with --series, and else labels."
    flags.DEFINE_enum("task", None, _TASKS, doc, flag_values=values)
    define_settings(EvaluationConfig, values)
    define_settings(ForecastConfig, values)
    define_inputs(values)
    define_settings(PointOptions, values)
    define_settings(SeriesOptions, values)


def main(values: flags.FlagValues) -> None:
    from graphst_jax.evaluation.scoring import COLUMNS
    from graphst_jax.runs.csv_files import write_csv

    embeddings = required(values, "embeddings")
    save = values.save and Path(values.save).expanduser()
    if save and save.exists():
        raise InputError(f"--save: {save} exists. Name a new file.")
    if save and not os.access(save.parent, os.W_OK):
        raise InputError(f"--save: there is no folder {save.parent} to write in. Create it first.")
    if sum(values[name].present for name in ("labels", "points", "series")) > 1:
        raise InputError("Give one of --labels, --points and --series.")
    task = values.task or ("traffic" if values["series"].present else "labels")
    result = (_forecast if task in ("crime", "traffic") else _probe)(values, embeddings, task)
    say(result.notes)
    print(result)
    if save:
        write_csv(save, COLUMNS, ([row.get(name, "") for name in COLUMNS] for row in result.rows))


def _probe(values: flags.FlagValues, embeddings: str, task: str) -> "Evaluation":
    from graphst_jax.city.results.embedding_files import read_embeddings

    unused = given_settings(ForecastConfig, values).keys() - {"seed"}
    refuse_unused(unused | ({"series"} if values["series"].present else set()), f"--task={task}")
    labels = values.labels
    if values.points is not None:
        ids = read_embeddings(embeddings, TableOptions(**given_settings(TableOptions, values))).ids
        options = given_settings(PointOptions, values)
        labels, notes = graphst_jax.count_points(
            values.points, ids, regions=values.regions, **options
        )
        say(notes)
        if task == "prices":
            labels = {name: each for name, each in labels.items() if name.startswith("median ")}
    if task == "prices" and not labels:
        raise InputError("--task=prices needs --labels, or --points with a price or --point_value.")
    result = graphst_jax.evaluate(
        embeddings,
        labels,
        city=_city(values, embeddings, placed=values.city or values.split == "spatial"),
        benchmark=values.city,
        **given_settings(TableOptions, values),
        **given_settings(EvaluationConfig, values),
    )
    if task == "prices":
        result.rows[:] = [row for row in result.rows if row["probe"] in ("lasso-cv", "mean")]
    return result


def _forecast(values: flags.FlagValues, embeddings: str, task: str) -> "Evaluation":
    refuse_unused(given_settings(EvaluationConfig, values).keys() - {"seed"}, f"--task={task}")
    source = required(values, "points" if task == "crime" else "series")
    options = given_settings(PointOptions if task == "crime" else SeriesOptions, values)
    options |= given_settings(ForecastConfig, values)
    city = read_inputs(values) if values.city else _city(values, embeddings, placed=True)
    if task == "crime":
        options["regions"] = values.regions
        return graphst_jax.evaluate_crime(embeddings, source, city=city, **options)
    return graphst_jax.evaluate_traffic(embeddings, source, city=city, **options)


def _city(values: flags.FlagValues, embeddings: str, *, placed: object) -> "City | None":
    """The flags' city, or None to leave the run's own. Polygons alone serve to be `placed`."""
    from graphst_jax.evaluation.compared import saved_city

    if values.pois or values.trips or values.attributes:
        return read_inputs(values)
    if not (values.regions and placed):
        return None
    own = None if values.city else saved_city(embeddings)
    return own if own and own.coordinates is not None else read_inputs(values)


COMMAND = Command(USAGE, define, main)

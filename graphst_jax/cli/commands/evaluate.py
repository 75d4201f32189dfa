"""`graphst evaluate`."""

import os
from pathlib import Path

from absl import flags

import graphst_jax
from graphst_jax.city.readers.options import PlaceOptions, PointOptions
from graphst_jax.cli.command import (
    Command,
    define_settings,
    given_settings,
    refuse_unused,
    required,
)
from graphst_jax.cli.inputs import define_inputs, read_one_city, say
from graphst_jax.errors import InputError
from graphst_jax.evaluation.config import EvaluationConfig, ForecastConfig
from graphst_jax.recovery.readers.options import SeriesOptions
from graphst_jax.tables.options import TableOptions
lazy from graphst_jax import City, Evaluation
lazy from graphst_jax.evaluation.benchmark import is_benchmark
lazy from graphst_jax.evaluation.runs import Variants, read_variants
lazy from graphst_jax.evaluation.surroundings import city_of_polygons
lazy from graphst_jax.runs.csv_files import write_csv

USAGE = """Score embeddings on your labels, beside controls such as PCA of the same inputs.

  graphst evaluate --embeddings=F --labels=F                a table with an id and your labels
  graphst evaluate --embeddings=F --points=F --regions=F    events or sales, gathered by region
  graphst evaluate --embeddings=F --city=FOLDER             a city folder's or a benchmark's labels
  graphst evaluate --embeddings=SWEEP --labels=F            variants side by side, over their seeds
  graphst evaluate --embeddings=F --embeddings=F ...        likewise, for any runs
  graphst evaluate --embeddings=F --task=crime --points=F --regions=F     daily counts, by ST-SHN
  graphst evaluate --embeddings=F --task=traffic --series=F               a series, by ST-GCN
  graphst evaluate --embeddings=F --task=prices --points=F --regions=F    median prices, by lasso

A run folder brings its own inputs for the controls. For other embeddings, give pretrain's flags.
"""
_TASKS = ("labels", "crime", "traffic", "prices")


def define(values: flags.FlagValues) -> None:
    doc = "A run's or a sweep's folder, an .npz or .npy, or a table with an id column"
    flags.DEFINE_multi_string("embeddings", None, doc, flag_values=values)
    for name, doc in {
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
    required(values, "embeddings")
    save = values.save and Path(values.save).expanduser()
    if save and save.exists():
        raise InputError(f"--save: {save} exists. Name a new file.")
    if save and not os.access(save.parent, os.W_OK):
        raise InputError(f"--save: there is no folder {save.parent} to write in. Create it first.")
    if sum(values[name].present for name in ("labels", "points", "series")) > 1:
        raise InputError("Give one of --labels, --points and --series.")
    task = values.task or ("traffic" if values["series"].present else "labels")
    options = TableOptions(**given_settings(TableOptions, values))
    variants = read_variants(values.embeddings, options)
    result = (_forecast if task in ("crime", "traffic") else _probe)(values, variants, task)
    say(result.notes)
    print(result)
    if save:
        rows = ([row.get(name, "") for name in result.columns] for row in result.rows)
        write_csv(save, result.columns, rows)


def _probe(values: flags.FlagValues, variants: Variants, task: str) -> Evaluation:
    unused = given_settings(ForecastConfig, values).keys() - {"seed"}
    refuse_unused(unused | ({"series"} if values["series"].present else set()), f"--task={task}")
    settings = given_settings(TableOptions, values) | given_settings(EvaluationConfig, values)
    city, labels = _city(values, variants), values.labels
    folder = Path(values.city[0]).expanduser() if values.city else None
    if values.points is not None:
        options = given_settings(PointOptions, values)
        labels, notes = graphst_jax.count_points(
            values.points, variants.first.found.ids, regions=values.regions, **options
        )
        say(notes)
        if task == "prices":
            labels = {name: each for name, each in labels.items() if name.startswith("median ")}
    if task == "prices":
        if not labels:
            raise InputError(
                "--task=prices needs --labels, or --points with a price or --point_value."
            )
        settings.setdefault("probes", "lasso-cv")
    if folder and is_benchmark(folder):
        return graphst_jax.evaluate(variants, labels, city=city, benchmark=folder, **settings)
    if folder and labels is None:
        labels = _labels_in(folder)
    return graphst_jax.evaluate(variants, labels, city=city, **settings)


def _labels_in(folder: Path) -> Path | None:
    found = sorted(folder.glob("labels.*"))
    if len(found) > 1:
        raise InputError(f"--city: {folder} has several tables of labels. Name one with --labels.")
    return found[0] if found else None


def _forecast(values: flags.FlagValues, variants: Variants, task: str) -> Evaluation:
    refuse_unused(given_settings(EvaluationConfig, values).keys() - {"seed"}, f"--task={task}")
    source = required(values, "points" if task == "crime" else "series")
    options = given_settings(PointOptions if task == "crime" else SeriesOptions, values)
    options |= given_settings(ForecastConfig, values)
    city = _city(values, variants) or read_one_city(values)
    if task == "crime":
        options["regions"] = values.regions
        return graphst_jax.evaluate_crime(variants, source, city=city, **options)
    return graphst_jax.evaluate_traffic(variants, source, city=city, **options)


def _city(values: flags.FlagValues, variants: Variants) -> City | None:
    """The flags' city, or None to leave it to the run or to a benchmark's folder."""
    has_inputs = values.pois or values.trips or values.attributes
    if values.regions and not (has_inputs or values.city):
        options = PlaceOptions(**given_settings(PlaceOptions, values))
        return city_of_polygons(values.regions, variants.first.found.ids, options)
    is_bare_benchmark = len(values.city or ()) == 1 and is_benchmark(Path(values.city[0]))
    if is_bare_benchmark and not (has_inputs or values.regions):
        return None
    return read_one_city(values)


COMMAND = Command(USAGE, define, main)

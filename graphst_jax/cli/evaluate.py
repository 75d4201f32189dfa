"""`graphst evaluate`."""

from pathlib import Path

from absl import flags

import graphst_jax
from graphst_jax.cli.command import Command, define_settings, given_settings, required
from graphst_jax.cli.inputs import define_inputs, read_inputs, say
from graphst_jax.errors import InputError
from graphst_jax.evaluation.config import EvaluationConfig
from graphst_jax.io.options import PointOptions

USAGE = """Score embeddings on your labels, beside the mean, the totals and PCA of the same inputs.

  graphst evaluate --embeddings=F --labels=F                a table with an id and your labels
  graphst evaluate --embeddings=F --points=F --regions=F    crimes or sales, gathered by region
  graphst evaluate --embeddings=F --city=FOLDER             the benchmark's labels and protocol

A run folder brings its own inputs for the controls. For other embeddings, give pretrain's flags.
"""


def define(values: flags.FlagValues) -> None:
    for name, doc in {
        "embeddings": "A run folder, an .npz or .npy, or a table with an id column.",
        "labels": "A table with an id column and a column of numbers or classes per label.",
        "points": "A table of events, such as crimes, whose count per region is the label.",
        "save": "A new CSV file for the scores.",
    }.items():
        flags.DEFINE_string(name, None, doc, flag_values=values)
    define_settings(EvaluationConfig, values)
    define_inputs(values)
    define_settings(PointOptions, values)


def main(values: flags.FlagValues) -> None:
    from graphst_jax.evaluation.scoring import COLUMNS
    from graphst_jax.io.csv_files import write_csv
    from graphst_jax.io.embeddings import read_embeddings
    from graphst_jax.io.points import count_points

    embeddings, labels = required(values, "embeddings"), values.labels
    save = values.save and Path(values.save).expanduser()
    if save and save.exists():
        raise InputError(f"--save: {save} exists. Name a new file.")
    if values.points is not None:
        if labels is not None:
            raise InputError("Give either --labels or --points.")
        labels, notes = count_points(
            values.points,
            read_embeddings(embeddings, values.encoding).ids,
            regions=values.regions,
            **given_settings(PointOptions, values),
        )
        say(notes)
    # Polygons that only place the points, or a folder alone, leave the run's own inputs in force.
    counts = values.pois or values.trips or values.attributes
    is_own = counts or (values.regions and (values.city or values.split == "spatial"))
    result = graphst_jax.evaluate(
        embeddings,
        labels,
        city=read_inputs(values) if is_own else None,
        benchmark=values.city,
        encoding=values.encoding,
        **given_settings(EvaluationConfig, values),
    )
    say(result.notes)
    print(result)
    if save:
        write_csv(save, COLUMNS, ([row.get(name, "") for name in COLUMNS] for row in result.rows))


COMMAND = Command(USAGE, define, main)

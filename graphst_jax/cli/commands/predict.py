"""`graphst predict`."""

from absl import flags

import graphst_jax
from graphst_jax.city.readers.options import PointOptions
from graphst_jax.cli.answers import define_embeddings, define_out, embeddings_of, present
from graphst_jax.cli.command import Command, define_settings, given_settings, required

USAGE = """Predict labels in every region: a number with a 90% interval, or a class and its chance.

  graphst predict --embeddings=RUN --labels=F --out=DIR
  graphst predict --embeddings=RUN --points=F --out=DIR               events, counted by region
  graphst predict --embeddings=A --embeddings=B --labels=F --out=DIR  from one city to another
"""


def define(values: flags.FlagValues) -> None:
    define_embeddings(values)
    define_out(values)
    for name, doc in {
        "labels": "A table with an id and a column per label, for any part of the regions",
        "points": "Events with a place, such as sales or trips: a file or a quoted pattern",
    }.items():
        flags.DEFINE_multi_string(name, None, doc, flag_values=values)
    doc = "With --points, `fill` takes a region with no point as unlabelled."
    flags.DEFINE_enum("empty", "keep", ("keep", "fill"), doc, flag_values=values)
    doc = "The labels whose numbers stand for classes, between commas."
    flags.DEFINE_string("classes", None, doc, flag_values=values)
    flags.DEFINE_string("label_id", None, "The labels' id column.", flag_values=values)
    flags.DEFINE_integer("seed", 0, "Seed of the folds.", flag_values=values)
    define_settings(PointOptions, values)


def main(values: flags.FlagValues) -> None:
    embeddings, out = embeddings_of(values), required(values, "out")
    result = graphst_jax.predict(
        embeddings,
        values.labels,
        points=values.points,
        empty=values.empty,
        classes=values.classes or (),
        label_id=values.label_id,
        seed=values.seed,
        out=out,
        **given_settings(PointOptions, values),
    )
    present(result, out)


COMMAND = Command(USAGE, define, main)

"""`graphst cluster`."""

from absl import flags

import graphst_jax
from graphst_jax.cli.answers import define_embeddings, define_out, embeddings_of, present
from graphst_jax.cli.command import Command, define_settings, given_settings, required
from graphst_jax.tables.options import TableOptions

USAGE = """Sort the regions into types, and say what sets each type apart from the city.

  graphst cluster --embeddings=RUN [--clusters=K] [--names=F] --out=DIR
"""


def define(values: flags.FlagValues) -> None:
    define_embeddings(values)
    define_out(values)
    doc = "The number of types. Default: the one that fits best, up to 10."
    flags.DEFINE_integer("clusters", None, doc, flag_values=values)
    doc = "Your own names: a table with `cluster` and `name`, such as an edited types.csv."
    flags.DEFINE_string("names", None, doc, flag_values=values)
    flags.DEFINE_integer("seed", 0, "Seed of k-means.", flag_values=values)
    define_settings(TableOptions, values)


def main(values: flags.FlagValues) -> None:
    embeddings, out = embeddings_of(values), required(values, "out")
    options = given_settings(TableOptions, values)
    result = graphst_jax.cluster(
        embeddings, values.clusters, names=values.names, seed=values.seed, out=out, **options
    )
    present(result, out)


COMMAND = Command(USAGE, define, main)

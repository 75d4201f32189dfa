"""`graphst similar`."""

import csv
import sys

from absl import flags

from graphst_jax.cli.command import Command, required
from graphst_jax.errors import InputError

USAGE = """List the regions most like one, by the cosine of their embeddings, as CSV.

  graphst similar --embeddings=RUN --region=ID [--top=N]
"""


def define(values: flags.FlagValues) -> None:
    doc = "A run folder, an .npz, or a table with an id column."
    flags.DEFINE_string("embeddings", None, doc, flag_values=values)
    flags.DEFINE_string("region", None, "The region's id.", flag_values=values)
    flags.DEFINE_integer("top", 10, "Regions to list.", lower_bound=1, flag_values=values)


def main(values: flags.FlagValues) -> None:
    from graphst_jax.city.results.embedding_files import read_embeddings
    from graphst_jax.names import for_spreadsheet

    found = read_embeddings(required(values, "embeddings"))
    if not found.ids:
        raise InputError(f"--embeddings: {values.embeddings} has no ids. Give a table with some.")
    nearest = found.similar(required(values, "region"), values.top)
    rows = [(for_spreadsheet(id), f"{cosine:.4f}") for id, cosine in nearest]
    csv.writer(sys.stdout, lineterminator="\n").writerows([("id", "similarity"), *rows])


COMMAND = Command(USAGE, define, main)

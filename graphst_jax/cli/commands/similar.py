"""`graphst similar`."""

import csv
import sys

from absl import flags

import graphst_jax
from graphst_jax.cli.answers import define_embeddings, embeddings_of
from graphst_jax.cli.command import Command, define_settings, given_settings, required
from graphst_jax.tables.options import TableOptions
lazy from graphst_jax.names import for_spreadsheet

USAGE = """List the regions most like some examples, with the reasons, as CSV.

  graphst similar --embeddings=RUN --region=ID_OR_NAME [--region=...]... [--exclude=F]
"""


def define(values: flags.FlagValues) -> None:
    define_embeddings(values)
    flags.DEFINE_multi_string("region", None, "An example's id or name", flag_values=values)
    doc = "Regions to leave out: an id, a name, or a table of ids, names, points or trips"
    flags.DEFINE_multi_string("exclude", None, doc, flag_values=values)
    flags.DEFINE_integer("top", 10, "Regions to list.", lower_bound=1, flag_values=values)
    doc = "List them for each example, in place of one ranking for all."
    flags.DEFINE_bool("each", False, doc, flag_values=values)
    define_settings(TableOptions, values)


def main(values: flags.FlagValues) -> None:
    embeddings, _ = embeddings_of(values), required(values, "region")
    found = graphst_jax.similar(
        embeddings,
        values.region,
        top=values.top,
        exclude=values.exclude,
        each=values.each,
        **given_settings(TableOptions, values),
    ).reset_index()
    found["similarity"] = found["similarity"].map("{:.4f}".format)
    rows = [found.columns, *found.itertuples(index=False)]
    csv.writer(sys.stdout, lineterminator="\n").writerows(
        [for_spreadsheet(str(cell)) for cell in row] for row in rows
    )


COMMAND = Command(USAGE, define, main)

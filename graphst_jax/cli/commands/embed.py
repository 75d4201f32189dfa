"""`graphst embed`."""

from absl import flags

import graphst_jax
from graphst_jax.city.config import EMPTY_HELP
from graphst_jax.cli.command import Command, required
from graphst_jax.cli.commands.pretrain import define_encoder
from graphst_jax.cli.inputs import define_inputs, read_new_data, say
lazy from graphst_jax import Model
lazy from graphst_jax.cli.losses import load_code

USAGE = """Embed new data with a trained model, with no training.

  graphst embed --model=RUN --trips=GLOB --out=DIR     its own regions, in another month
  graphst embed --model=RUN --city=FOLDER --out=DIR    with a model of many cities, any

With a model of one city, what you leave out, such as polygons or POIs, is taken from the run.
"""


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("model", None, "The --out of a finished pretraining.", flag_values=values)
    flags.DEFINE_string("out", None, "A new or empty folder for the results.", flag_values=values)
    flags.DEFINE_string("empty", None, f"{EMPTY_HELP} Default: as in training.", flag_values=values)
    define_encoder(values)
    define_inputs(values)


def open_model(values: flags.FlagValues) -> Model:
    encoder = load_code(values.encoder, "encoder") if values["encoder"].present else None
    return graphst_jax.load_model(required(values, "model"), encoder=encoder)


def main(values: flags.FlagValues) -> None:
    out, model = required(values, "out"), open_model(values)
    found = graphst_jax.embed(model, read_new_data(values, model), out=out, empty=values.empty)
    say([*found.notes, *found.fillings])
    print(f"Embedded {len(found.ids):,} regions. Wrote embeddings.npz, .csv and .parquet in {out}")


COMMAND = Command(USAGE, define, main)

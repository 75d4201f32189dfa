"""`graphst change`."""

from absl import flags

import graphst_jax
from graphst_jax.cli.answers import define_out, present
from graphst_jax.cli.command import Command, required
from graphst_jax.cli.commands.embed import open_model
from graphst_jax.cli.commands.pretrain import define_encoder
from graphst_jax.cli.inputs import define_inputs, read_new_data
from graphst_jax.errors import InputError
lazy from graphst_jax.analysis.answer import check_folder
lazy from graphst_jax.analysis.change import model_of_one_city

USAGE = """Rank the regions by how much they changed since a run, beyond sampling noise.

  graphst change --model=RUN --trips=GLOB [--pois=F] --out=DIR

The regions and the time slots are the run's. The two periods may differ in length.
"""


def define(values: flags.FlagValues) -> None:
    doc = "The --out of a pretraining on the earlier period."
    flags.DEFINE_string("model", None, doc, flag_values=values)
    define_out(values)
    define_encoder(values)
    define_inputs(values)


def main(values: flags.FlagValues) -> None:
    out = required(values, "out")
    check_folder(out, "change")
    model = model_of_one_city(open_model(values))
    if isinstance(city := read_new_data(values, model), dict):
        raise InputError(f"--city names {len(city):,} folders, but `change` takes one.")
    present(graphst_jax.change(model, city, out=out), out)


COMMAND = Command(USAGE, define, main)

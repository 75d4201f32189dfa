"""`graphst embed`."""

from absl import flags

import graphst_jax
from graphst_jax.city.config import EMPTY_HELP
from graphst_jax.cli.command import Command, required
from graphst_jax.cli.inputs import define_inputs, read_inputs, say
from graphst_jax.errors import InputError

USAGE = """Embed new data for the same regions, such as another month, with no training.

  graphst embed --model=RUN --regions=F --trips=GLOB --out=DIR

What you leave out, POIs for example, is taken from the run.
"""


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("model", None, "The --out of a finished pretraining.", flag_values=values)
    flags.DEFINE_string("out", None, "A new or empty folder for the results.", flag_values=values)
    flags.DEFINE_string("empty", None, f"{EMPTY_HELP} Default: as in training.", flag_values=values)
    define_inputs(values)


def main(values: flags.FlagValues) -> None:
    from graphst_jax.city.pretrain import embed_into

    out, model = required(values, "out"), graphst_jax.load_model(required(values, "model"))
    slots = {"slots": model.city.slots, "period": model.city.period} if values.trips else {}
    if values.trips and model.city.slots == 1:
        slots["trip_start"] = "none"
    if (city := read_inputs(values, **slots)) is None:
        raise InputError("Give the new data with --trips, --pois, --attributes or --city.")
    found = embed_into(out, model, city, values.empty)
    say([*found.notes, *found.fillings])
    print(f"Embedded {len(found.ids):,} regions. Wrote embeddings.npz, .csv and .parquet in {out}")


COMMAND = Command(USAGE, define, main)

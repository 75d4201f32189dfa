"""`graphst inspect`."""

from absl import flags

import graphst_jax
from graphst_jax.cli.command import Command
from graphst_jax.cli.commands import pretrain

USAGE = """Show what was understood of the inputs, and what training would take. Writes nothing.

  graphst inspect --regions=F --pois=F --trips=GLOB    any flags of `graphst pretrain`
"""


def main(values: flags.FlagValues) -> None:
    config = pretrain.configuration(values)
    read = pretrain.city(values)
    for name, city in read.items() if isinstance(read, dict) else [("", read)]:
        print(f"{name}:\n" if name else "", graphst_jax.inspect(city, config), sep="")


COMMAND = Command(USAGE, pretrain.define, main)

"""`graphst inspect`."""

from absl import flags

import graphst_jax
from graphst_jax.cli import pretrain
from graphst_jax.cli.command import Command

USAGE = """Show what was understood of the inputs, and what training would take. Writes nothing.

  graphst inspect --regions=F --pois=F --trips=GLOB    any flags of `graphst pretrain`
"""


def main(values: flags.FlagValues) -> None:
    config = pretrain.configuration(values)
    print(graphst_jax.inspect(pretrain.city(values), config))


COMMAND = Command(USAGE, pretrain.define, main)

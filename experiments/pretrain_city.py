"""`graphst pretrain`, run from a checkout: python experiments/pretrain_city.py --help"""

from graphst_jax.cli import command
from graphst_jax.cli.commands import pretrain

if __name__ == "__main__":
    command.run(pretrain.COMMAND)

"""`graphst recover`, run from a checkout: python experiments/recover_metro.py --help"""

from graphst_jax.cli import command
from graphst_jax.cli.commands import recover

if __name__ == "__main__":
    command.run(recover.COMMAND)

"""`graphst pretrain`, run from a checkout: python experiments/pretrain_city.py --help"""

from graphst_jax.cli import command, pretrain

if __name__ == "__main__":
    command.run(pretrain.COMMAND)

"""What the commands that analyse embeddings share."""

from pathlib import Path

from absl import flags

from graphst_jax.cli.command import required
from graphst_jax.cli.inputs import say
lazy from graphst_jax import Changes, Clusters, Predictions


def define_embeddings(values: flags.FlagValues) -> None:
    doc = "A run folder, an .npz, or a table with an id column. Several must share one model"
    flags.DEFINE_multi_string("embeddings", None, doc, flag_values=values)


def define_out(values: flags.FlagValues) -> None:
    flags.DEFINE_string("out", None, "A new or empty folder for the results.", flag_values=values)


def embeddings_of(values: flags.FlagValues) -> list[str]:
    required(values, "embeddings")
    return values.embeddings


def present(result: Changes | Clusters | Predictions, out: str) -> None:
    say(result.notes)
    written = sorted(path for path in Path(out).expanduser().iterdir() if path.name[0] != ".")
    print(result, "Wrote:", *(f"  {path}" for path in written), sep="\n")

"""The `graphst` command."""

import atexit
import gc
import importlib
import sys

from graphst_jax.cli.interrupts import clean_interrupts
lazy from graphst_jax.cli.command import run

_OBJECTS_BETWEEN_COLLECTIONS = 500_000

COMMANDS = {
    "pretrain": "Learn one vector per region from polygons, POIs and trips.",
    "inspect": "Show what was understood of the inputs, before any training.",
    "sweep": "Pretrain with several seeds or settings at once.",
    "evaluate": "Score embeddings on your labels, beside controls.",
    "embed": "Embed new data, or a new city, with a trained model.",
    "predict": "Predict your labels in every region, with intervals.",
    "cluster": "Sort the regions into types, and describe each.",
    "similar": "List the regions most like some examples, and say why.",
    "change": "Rank the regions by how much they changed between two periods.",
    "recover": "Learn the graph behind a set of series, or behind a simulated metro.",
    "example": "Write the built-in city as files, to show the expected input.",
}
USAGE = "\n".join(
    [
        "Usage: graphst COMMAND [--flag=VALUE]...\n",
        *(f"  {name:<10}{purpose}" for name, purpose in COMMANDS.items()),
        "\n`graphst COMMAND --help` lists a command's flags.",
    ]
)


def main() -> None:
    name, *arguments = sys.argv[1:] or ["--help"]
    if name in ("--help", "-h", "help"):
        print(USAGE)
    elif name in COMMANDS:
        # Imports and tracing make a million objects that live on. Searching those for garbage,
        # again and again and once more at exit, would take a quarter of a short command's time.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
        with clean_interrupts():
            run(importlib.import_module(f"graphst_jax.cli.commands.{name}").COMMAND, arguments)
    else:
        sys.exit(f"Error: there is no command {name!r}.\n\n{USAGE}")

"""`graphst recover`."""

from pathlib import Path
from typing import Any

from absl import flags

import graphst_jax
from graphst_jax.cli.command import (
    Command,
    define_losses,
    define_settings,
    given_settings,
    refuse_unused,
    required,
)
from graphst_jax.recovery.config import RecoveryConfig, SimulationConfig
from graphst_jax.recovery.readers.options import SeriesOptions
from graphst_jax.tables.options import TableOptions

USAGE = """Learn the graph behind a set of series.

  graphst recover --out=DIR [--network=F]                       simulate a metro, and recover it
  graphst recover --series=F [--truth=F] [--prior=F] --out=DIR  your own series
"""
_OUTPUTS = ("edges.csv", "graph.npz", "stations.csv", "truth.csv", "results.json", "report.html")


def define(values: flags.FlagValues) -> None:
    for name, doc in {
        "out": "The folder for the results: new, empty, or this run's.",
        "series": "A table with a column per node, or an .npy of ([episodes,] steps, nodes).",
        "truth": "The true graph as a table of source,target; used only for scoring.",
        "prior": "Links that you expect, as a table of source,target[,weight].",
        "network": "The metro to simulate: a .toml file, a table of links or a GTFS feed.",
        "stations": "Names and positions for the stations of a table of links.",
    }.items():
        flags.DEFINE_string(name, None, doc, flag_values=values)
    for kind in (SeriesOptions, SimulationConfig, RecoveryConfig):
        define_settings(kind, values)
    define_losses(values)


def main(values: flags.FlagValues) -> None:
    from graphst_jax.cli.losses import parse_losses  # imports JAX, which --help can do without
    from graphst_jax.recovery.readers.edge_tables import read_edges

    out = Path(required(values, "out"))
    config = RecoveryConfig(**given_settings(RecoveryConfig, values))
    losses = parse_losses(values.loss or [])
    source = _read(values) if values["series"].present else _simulate(values)
    ids = getattr(source, "series", source).ids
    graphs: dict[str, Any] = {
        name: read_edges(
            required(values, name),
            ids,
            name,
            TableOptions(encoding=values.encoding, layer=values.layer),
        )
        for name in ("truth", "prior")
        if values[name].present
    }
    result = graphst_jax.recover(source, config, **graphs, losses=losses, out=out, progress=True)
    print(*result.findings, "Wrote:", sep="\n")
    for path in (out / name for name in _OUTPUTS):
        if path.expanduser().exists():
            print(f"  {path}")


def _read(values: flags.FlagValues) -> Any:
    simulating = {name for name in ("network", "stations") if values[name].present}
    refuse_unused(simulating | given_settings(SimulationConfig, values).keys(), "--series")
    options = given_settings(SeriesOptions, values)
    return graphst_jax.read_series(required(values, "series"), **options)


def _simulate(values: flags.FlagValues) -> Any:
    unused = set(given_settings(SeriesOptions, values))
    if values["network"].present:
        unused -= set(given_settings(TableOptions, values))
    refuse_unused(unused | ({"truth"} if values["truth"].present else set()), "a simulated metro")
    network = None
    if values["network"].present or values["stations"].present:
        network = graphst_jax.read_network(
            required(values, "network"),
            stations=values.stations,
            **given_settings(TableOptions, values),
        )
    settings = given_settings(SimulationConfig, values)
    return graphst_jax.simulate_metro(network, seed=values.seed, **settings)


COMMAND = Command(USAGE, define, main)

"""`graphst recover`."""

from collections.abc import Callable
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
from graphst_jax.recovery.config import PassengerConfig, RecoveryConfig, SimulationConfig
from graphst_jax.recovery.readers.options import SeriesOptions
from graphst_jax.settings import Settings
from graphst_jax.tables.options import TableOptions
lazy from graphst_jax.cli.losses import parse_losses
lazy from graphst_jax.recovery.readers.edge_tables import read_edges
lazy from graphst_jax.recovery.readers.positions import read_positions
lazy from graphst_jax.recovery.readers.series_files import read_measures

USAGE = """Learn the graph behind a set of series.

  graphst recover --out=DIR [--network=F]                       simulate a metro, and recover it
  graphst recover --series=F [--truth=F] [--prior=F] --out=DIR  your own series
  graphst recover --series=F --series=F --out=DIR               one graph from several measures
"""
_OUTPUTS = ("edges.csv", "graph.npz", "stations.csv", "truth.csv", "results.json", "report.html")


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_multi_string(
        "series",
        None,
        "A table with a column per node or a row per time and node, or an .npy of ([episodes,] "
        "steps, nodes). Several are measures of the same nodes",
        flag_values=values,
    )
    for name, doc in {
        "out": "The folder for the results: new, empty, or this run's.",
        "truth": "The true graph as a table of source,target; used only for scoring.",
        "prior": "Links that you expect, as a table of source,target[,weight].",
        "positions": "Where to draw the nodes: a table of id, longitude and latitude. No evidence.",
        "network": "The metro to simulate: a .toml file, a table of links or a GTFS feed.",
        "stations": "Names and positions for the stations of a table of links.",
    }.items():
        flags.DEFINE_string(name, None, doc, flag_values=values)
    doc = "The article's shares that move on, or passengers on trains, counted at the gates."
    flags.DEFINE_enum("simulator", "shares", list(_SIMULATORS), doc, flag_values=values)
    for kind in (SeriesOptions, SimulationConfig, PassengerConfig, RecoveryConfig):
        define_settings(kind, values)
    define_losses(values)


def main(values: flags.FlagValues) -> None:
    out = Path(required(values, "out"))
    config = RecoveryConfig(**given_settings(RecoveryConfig, values))
    refuse_unused({"crs"} & given_settings(TableOptions, values).keys(), "recover")
    losses = parse_losses(values.loss or [])
    inputs = _read(values) if values["series"].present else _simulate(values)
    source = inputs.pop("series")
    ids = source.series.ids if hasattr(source, "series") else source[0].ids
    options = TableOptions(encoding=values.encoding, layer=values.layer, decimal=values.decimal)
    inputs |= {
        name: read_edges(required(values, name), ids, name, options)
        for name in ("truth", "prior")
        if values[name].present
    }
    if values["positions"].present:
        inputs["positions"] = read_positions(required(values, "positions"), ids, options)
    result = graphst_jax.recover(source, config, **inputs, losses=losses, out=out, progress=True)
    print(*result.findings, "Wrote:", sep="\n")
    for path in (out / name for name in _OUTPUTS):
        if path.expanduser().exists():
            print(f"  {path}")


def _read(values: flags.FlagValues) -> dict[str, Any]:
    simulating = {name for name in ("network", "stations", "simulator") if values[name].present}
    for kind in (SimulationConfig, PassengerConfig):
        simulating |= given_settings(kind, values).keys()
    refuse_unused(simulating, "--series")
    options = given_settings(SeriesOptions, values)
    if not all(values.series):
        raise graphst_jax.InputError("--series is empty; name a file.")
    return {"series": [one for path in values.series for one in read_measures(path, **options)]}


def _simulate(values: flags.FlagValues) -> dict[str, Any]:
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
    kind, simulate = _SIMULATORS[values.simulator]
    for other, _ in _SIMULATORS.values():
        if other is not kind:
            refuse_unused(set(given_settings(other, values)), f"--simulator={values.simulator}")
    return simulate(network, seed=values.seed, **given_settings(kind, values))


def _shares(network: Any, **settings: Any) -> dict[str, Any]:
    return {"series": graphst_jax.simulate_metro(network, **settings)}


def _gates(network: Any, **settings: Any) -> dict[str, Any]:
    gates = graphst_jax.simulate_gates(network, **settings)
    positions = network.positions if network and network.positions else None
    return {"series": [gates.entries, gates.exits], "truth": gates.tracks, "positions": positions}


_SIMULATORS: dict[str, tuple[type[Settings], Callable[..., dict[str, Any]]]] = {
    "shares": (SimulationConfig, _shares),
    "gates": (PassengerConfig, _gates),
}
COMMAND = Command(USAGE, define, main)

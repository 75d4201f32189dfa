"""What the paper's studies share: the contenders, their scores on the three tasks, and flags."""

import collections
import dataclasses
import logging
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from absl import flags
from matplotlib.figure import Figure

import graphst_jax as gst
from graphst_jax.city.learners import learner_of, learners
from graphst_jax.city.pretraining import Swaps
from graphst_jax.cli import command
from graphst_jax.evaluation import controls
from graphst_jax.evaluation.config import ForecastConfig
from graphst_jax.evaluation.forecasting.crime import Crime
from graphst_jax.evaluation.forecasting.graphs import learned_graph, touching
from graphst_jax.evaluation.forecasting.stgcn import distance_graph
from graphst_jax.evaluation.forecasting.traffic import Traffic
from graphst_jax.evaluation.probes import regression
from graphst_jax.evaluation.protocol import CrossValidation
from helpers.cells import Arrays, Cell, compute
from helpers.figures import publish
from helpers.paper_data import Site, public_sites, toy_sites

Scores = dict[str, dict[str, list[float]]]
"""By row and then column, a value per seed."""

_HOURLY = ("hdge", "zemob", "cgal", "mgfn")  # these are defined on hours
_TASKS = ["crime", "traffic"]
_PRICE_FOLDS, _PRICE_DEALS = 5, 4


class Contender(NamedTuple):
    """`swaps` are further keywords of `pretrain`. A `control` has no `config`."""

    config: gst.Config | None = None
    swaps: Mapping[str, Any] = {}
    control: str = ""
    repeated: bool = False


ON_THE_PAPERS_GRAPH = {
    f"{name} preset": Contender(gst.Config.preset(name), repeated=True)
    for name in ("multiview", "paper")
}
OURS = {"default": Contender(gst.Config(), repeated=True)} | ON_THE_PAPERS_GRAPH
CONTROLS = {name: Contender(control=name, repeated=True) for name in ("none", "random", "PCA")}
METHODS = {name: Contender(gst.Config(method=name)) for name in list(learners())[1:]}


def _embed(city: gst.City, contender: Contender, seed: int) -> Arrays:
    started = time.perf_counter()
    if contender.config:
        vectors = gst.pretrain(city, contender.config, seed=seed, **contender.swaps).embeddings
    elif contender.control == "PCA":
        vectors = controls.principal_components(city)
    else:
        vectors = controls.random_vectors(city.regions, seed) * (contender.control == "random")
    return {
        "vectors": vectors.astype(np.float32),
        "seconds": np.array(time.perf_counter() - started),
    }


def _crime(crime: Crime, vectors: np.ndarray, graph: np.ndarray, config: ForecastConfig) -> Arrays:
    return {"predicted": crime.forecast(vectors, graph, config)}


def _traffic(
    flow: Traffic, vectors: np.ndarray, graph: np.ndarray, config: ForecastConfig
) -> Arrays:
    return flow.forecast(vectors, graph, config)._asdict()


class Entry(NamedTuple):
    """One embedding of one site."""

    name: str
    site: Site
    seed: int
    vectors: np.ndarray
    seconds: float


@dataclasses.dataclass(frozen=True)
class Study:
    values: flags.FlagValues
    sites: list[Site]
    backbone: ForecastConfig

    def compute(self, cells: Sequence[Cell]) -> list[Arrays]:
        return compute(cells, Path(self.values.out) / "cells")

    def embed(self, contenders: Mapping[str, Contender], sites: Iterable[Site] = ()) -> list[Entry]:
        chosen = self.values.only or contenders
        if unknown := set(chosen) - contenders.keys():
            raise gst.InputError(f"--only: no row {min(unknown)!r}; use {', '.join(contenders)}.")
        cases = [
            (name, site, seed)
            for name, contender in contenders.items()
            if name in chosen
            for site in sites or self.sites
            for seed in range(self.values.seeds if contender.repeated else 1)
        ]
        found = self.compute(
            [self._embedding(site, contenders[n], seed) for n, site, seed in cases]
        )
        return [
            Entry(*case, each["vectors"], float(each["seconds"]))
            for case, each in zip(cases, found, strict=True)
        ]

    def _embedding(self, site: Site, contender: Contender, seed: int) -> Cell:
        config = contender.config
        city = site.city(24 if config and config.method in _HOURLY else 6)
        if config and self.values.toy and "steps" in learner_of(config).settings(Swaps()):
            contender = contender._replace(config=config.replace(steps=2))
        bare = dataclasses.replace(city, notes=(), polygons=None, boundaries=None)
        return Cell(_embed, (bare, contender._replace(repeated=False), seed))

    def crime_forecasts(self, entries: Sequence[Entry]) -> list[tuple[Entry, np.ndarray]]:
        cells = [
            Cell(_crime, (e.site.crime, e.vectors, touching(e.site.city(6)), self._seeded(e)))
            for e in entries
        ]
        return [(e, f["predicted"]) for e, f in zip(entries, self.compute(cells), strict=True)]

    def crime(self, entries: Sequence[Entry]) -> Scores:
        """Columns such as `Chicago all mae`, `Chicago theft mape` and `Chicago unmasked rmse`."""
        if "crime" not in self.values.tasks:
            return {}
        forecasts = [(e.name, e.site, predicted) for e, predicted in self.crime_forecasts(entries)]
        forecasts += [(n, s, p) for s in _sites(entries) for n, p in s.crime.naive().items()]
        return gathered(
            (name, f"{site.name} {part} {metric}", value)
            for name, site, predicted in forecasts
            for part, errors in site.crime.scores(predicted).items()
            for metric, value in errors.items()
        )

    def traffic(self, entries: Sequence[Entry], *, learned: bool = False, only: str = "") -> Scores:
        """Columns such as `taxi 1 mae`, by horizon. `learned` takes the graph of `recover`."""
        if "traffic" not in self.values.tasks:
            return {}
        flows = {
            (site.name, kind): (flow, distance_graph(site.city(6).coordinates))
            for site in _sites(entries)
            for kind, flow in site.traffic.items()
            if only in kind
        }
        if learned:
            flows = {key: (flow, learned_graph(flow)) for key, (flow, _) in flows.items()}
        cases = [
            (e, kind, *flows[at, kind]) for e in entries for at, kind in flows if at == e.site.name
        ]
        cells = [Cell(_traffic, (f, e.vectors, graph, self._seeded(e))) for e, _, f, graph in cases]
        found = [
            (e.name, kind, f) for (e, kind, *_), f in zip(cases, self.compute(cells), strict=True)
        ]
        found += [
            (name, kind, errors._asdict())
            for (_, kind), (flow, _) in flows.items()
            for name, errors in flow.naive().items()
        ]
        return gathered(
            (name, f"{kind} {horizon} {metric}", value)
            for name, kind, errors in found
            for metric, by_horizon in errors.items()
            for horizon, value in enumerate(by_horizon, 1)
        )

    def prices(self, entries: Sequence[Entry]) -> Scores:
        """Every entry is scored on the same folds, dealt several times. `none` is the mean."""
        scores = []
        for entry in entries:
            known = np.isfinite(entry.site.prices)
            rows, prices = entry.vectors[known], entry.site.prices[known]
            probe = "lasso-cv" if rows.any() else "mean"
            deals = (CrossValidation(_PRICE_FOLDS, seed=deal) for deal in range(_PRICE_DEALS))
            errors = [regression(rows, prices, p.deal("price", known, None), probe) for p in deals]
            scores += [
                (entry.name, f"{entry.site.name} price {m}", np.mean([each[m] for each in errors]))
                for m in ("mae", "mape")
            ]
        return gathered(scores)

    def _seeded(self, entry: Entry) -> ForecastConfig:
        return self.backbone.replace(seed=entry.seed)

    def show(self, name: str, scores: Scores, wanted: Callable[[str], bool] = bool) -> None:
        """The `wanted` columns as a table of mean ± standard deviation, and as a figure."""
        columns = list(filter(wanted, dict.fromkeys(c for row in scores.values() for c in row)))
        if not columns:
            return
        scores = {row: cells for row, cells in scores.items() if cells.keys() & columns}
        table = [
            [row, *(_cell(cells.get(c, [])) for c in columns)] for row, cells in scores.items()
        ]
        across = min(len(columns), 8)
        down = -(-len(columns) // across)
        figure = Figure(
            figsize=(2 + 2 * across, down * (1 + len(scores) / 4)), layout="constrained"
        )
        panels = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
        for axes, column in zip(panels, columns, strict=False):
            for place, cells in enumerate(scores.values()):
                values = cells.get(column, [])
                axes.plot(values, [-place] * len(values), "o", color="C0", alpha=0.6, ms=4)
            axes.set_title(column, fontsize=9)
            axes.set_yticks(-np.arange(len(scores)), scores)
            axes.grid(axis="y", alpha=0.3)
        publish(self.values, name, figure, [["", *columns], *table])


def gathered(values: Iterable[tuple[str, str, float]]) -> Scores:
    scores: Scores = collections.defaultdict(lambda: collections.defaultdict(list))
    for row, column, value in values:
        scores[row][column].append(float(value))
    return {row: dict(cells) for row, cells in scores.items()}


def joined(*tables: Scores) -> Scores:
    cells = ((row, cells) for table in tables for row, cells in table.items())
    return gathered(
        (row, c, v) for row, each in cells for c, values in each.items() for v in values
    )


def _sites(entries: Sequence[Entry]) -> Iterable[Site]:
    return {entry.site.name: entry.site for entry in entries}.values()


def _cell(values: Sequence[float]) -> str:
    if not values:
        return ""
    digits = int(np.clip(3 - np.floor(np.log10(abs(np.mean(values)) + 1e-9)), 0, 3))
    mean = f"{np.mean(values):.{digits}f}"
    return f"{mean} ± {np.std(values):.{digits}f}" if len(values) > 1 else mean


def study(usage: str, main: Callable[[Study], None]) -> command.Command:
    def define(values: flags.FlagValues) -> None:
        data = os.environ.get("GRAPHST_DATA")
        flags.DEFINE_string("data", data, "The folder of docs/data.md.", flag_values=values)
        flags.DEFINE_string("out", "runs/paper", "For the results and cells.", flag_values=values)
        flags.DEFINE_integer("seeds", 3, "Of ours and the controls.", 1, flag_values=values)
        flags.DEFINE_bool("toy", False, "A tiny synthetic city, for a trial.", flag_values=values)
        flags.DEFINE_list("only", None, "The rows to run. Default: all.", flag_values=values)
        flags.DEFINE_multi_enum("tasks", _TASKS, _TASKS, "What to forecast.", flag_values=values)
        command.define_settings(ForecastConfig, values)

    def run(values: flags.FlagValues) -> None:
        logging.getLogger("graphst_jax").setLevel(logging.WARNING)
        command.refuse_unused({"seed"} if values["seed"].present else set(), "a study")
        backbone = ForecastConfig(**command.given_settings(ForecastConfig, values))
        if values.toy:
            return main(Study(values, toy_sites(), backbone))
        main(Study(values, public_sites(Path(command.required(values, "data")) / "city"), backbone))

    return command.Command(usage, define, run)

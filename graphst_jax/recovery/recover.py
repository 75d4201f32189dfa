"""`recover`: from series to their graph in one call, for Python users and the command alike."""

import contextlib
import dataclasses
import functools
import logging
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.recovery.config import RecoveryConfig
from graphst_jax.recovery.graph_files import write_graph
from graphst_jax.recovery.holdout import first_held_out, forecast_errors
from graphst_jax.recovery.learners import Task, learner_for
from graphst_jax.recovery.measures import aligned
from graphst_jax.recovery.metro.simulation import Metro
from graphst_jax.recovery.readers.edge_tables import read_edges
from graphst_jax.recovery.readers.positions import read_positions
from graphst_jax.recovery.readers.series_files import read_measures
from graphst_jax.recovery.result import Recovered
from graphst_jax.recovery.series import Series
from graphst_jax.runs.atomic import write_text
from graphst_jax.runs.fingerprint import describe_terms, fingerprint
from graphst_jax.runs.folder import Identity, RunFolder
from graphst_jax.training.devices import in_float32
from graphst_jax.training.objective import Changes, Objective, amend
lazy from graphst_jax.report.network import network_report

logger = logging.getLogger(__name__)


@in_float32
def recover(
    series: Any,
    config: RecoveryConfig | None = None,
    *,
    truth: Any = None,
    prior: Any = None,
    positions: Any = None,
    losses: Changes | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
    **settings: Any,
) -> Recovered:
    """Learns the graph behind `series`.

    Args:
        series: An array of (steps, nodes) or (episodes, steps, nodes) with NaN for gaps, a data
            frame or file with a column per node, a `Series`, or what `simulate_metro` returns.
            Several measures of the same nodes go in a list of files, frames or `Series`, or in a
            dictionary by name.
        config: The settings; `RecoveryConfig()` by default.
        truth: The true graph, used only for scoring: a (sources, targets) array, or a data
            frame or file of `source,target`. A simulated metro brings its own.
        prior: A graph in the same forms. The default method asks less evidence of its links;
            the gradient-trained ones start from it.
        positions: Where to draw the nodes, which is no evidence: a table of ids with longitude
            and latitude, a dictionary of (x, y) by id, or an array of (nodes, 2).
        losses: For the gradient-trained methods, terms to add or replace; None drops one.
        out: A folder for the results. If it holds this run, training is resumed.
        progress: Show a progress bar on standard error.
        **settings: Fields of `RecoveryConfig` to override, such as `method`.

    Returns:
        The edges, each pair's score and confidence, and how well the graph forecasts.

    Raises:
        InputError: If an input cannot be used, the measures' nodes or times differ, the method
            would ignore a setting, or `out` holds something else.

    Example:
        >>> import graphst_jax as gj
        >>> import numpy as np
        >>> readings = np.random.default_rng(0).normal(size=(500, 4))
        >>> readings[3:, 2] += 0.8 * readings[:-3, 0]
        >>> [(edge["source"], edge["target"], edge["lag"]) for edge in gj.recover(readings).edges]
        [('0', '2', 3)]
    """
    config = (config or RecoveryConfig()).replace(**settings)
    metro = series if isinstance(series, Metro) else None
    measures = aligned(_as_measures(metro.series if metro else series))
    given = {"prior": prior is not None, "loss": bool(losses), "measures": len(measures) > 1}
    learner, first = learner_for(config, **given), measures[0]
    if config.corruption and prior is None:
        raise InputError("--corruption rewires the starting graph; give one with --prior.")
    objective = amend(learner.objective, losses or {}) if learner.objective else {}
    network = metro.network if metro else None
    truth = network.transition() if network and truth is None else truth
    truth, prior = _as_matrix(truth, first, "truth"), _as_matrix(prior, first, "prior")
    placed = (None, (), None) if positions is None else read_positions(positions, first.ids)
    identity = functools.partial(_identity, config, objective, measures, metro, truth, prior)
    folder = None if out is None else RunFolder(out, identity)
    notes = (*(network.notes if network else ()), *_described(measures))
    for note in notes:
        logger.info("%s", note)

    with contextlib.ExitStack() as stack:

        @functools.cache
        def claim() -> RunFolder | None:
            if folder:
                stack.enter_context(folder.claim(notes))
            return folder

        cut = first_held_out(first, config.holdout)
        task = Task(measures, cut, config, prior, objective, claim, progress)
        graph, forecaster, metrics = learner.learn(task)
        errors = forecast_errors(forecaster, first, cut) if forecaster and cut else None
        result = Recovered(
            first.ids, graph, errors, truth, network, metrics, notes, measures, *placed
        )
        if claimed := claim():
            write_graph(claimed.path, result)
            page = network_report(result, dataclasses.asdict(config))
            write_text(claimed.path / "report.html", page)
    return result


def _as_measures(source: Any) -> list[Series]:
    """A list of arrays is the episodes of one measure, so arrays need a dictionary."""
    if isinstance(source, Series):
        return [source]
    if isinstance(source, Mapping):
        return [
            dataclasses.replace(measure, name=str(name))
            for name, one in source.items()
            for measure in _as_measures(one)
        ]
    if isinstance(source, list | tuple) and all(
        isinstance(x, Series) or _is_table(x) for x in source
    ):
        return [measure for one in source for measure in _as_measures(one)]
    return read_measures(source)


def _described(measures: tuple[Series, ...]) -> list[str]:
    lines = []
    for measure in measures:
        label = f"{measure.name}: " if len(measures) > 1 else ""
        lines += [label + line for line in (measure.summary, *measure.notes, *measure.problems())]
    return lines


def _as_matrix(source: Any, series: Series, flag: str) -> np.ndarray | None:
    if source is None:
        return None
    if _is_table(source):
        return read_edges(source, series.ids, flag)
    matrix = np.asarray(source.toarray() if hasattr(source, "toarray") else source)
    shape = (series.nodes, series.nodes)
    if matrix.shape != shape or matrix.dtype.kind not in "biuf" or not np.isfinite(matrix).all():
        raise InputError(f"{flag} must be finite numbers of shape {shape}, not {matrix.shape}.")
    return matrix.astype(float)


def _is_table(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) or hasattr(source, "columns")


def _identity(
    config: RecoveryConfig,
    objective: Objective,
    measures: tuple[Series, ...],
    metro: Metro | None,
    truth: np.ndarray | None,
    prior: np.ndarray | None,
    version: int,
) -> Identity:
    inputs: dict[str, Any] = {"ids": measures[0].ids, "truth": truth, "prior": prior}
    settings = dataclasses.asdict(config)
    if metro:  # by its recipe, since another machine or JAX may round the readings differently
        settings |= dataclasses.asdict(metro.config) | {"simulation_seed": metro.seed}
        inputs["network"] = metro.network.transition()
    else:
        for number, series in enumerate(measures, 1):
            name = "series" if number == 1 else f"series {number}"
            inputs[name] = (series.values, series.starts, series.phase)
    return {
        "settings": settings,
        "inputs": {name: fingerprint(value) for name, value in inputs.items()},
        "losses": describe_terms(objective, version),
    }

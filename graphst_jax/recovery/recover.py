"""`recover`: from series to their graph in one call, for Python users and the command alike."""

import contextlib
import dataclasses
import functools
import logging
import os
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.recovery.config import GRADIENT_METHODS, RecoveryConfig
from graphst_jax.recovery.discovery.learner import Discovery
from graphst_jax.recovery.graph import Model
from graphst_jax.recovery.graph_files import write_graph
from graphst_jax.recovery.holdout import forecast_errors, training_part
from graphst_jax.recovery.metro.article import OBJECTIVE, ArticleLearner, corrupt
from graphst_jax.recovery.metro.linear import LinearModel, StepPairs, node_means
from graphst_jax.recovery.metro.markov import fit_markov
from graphst_jax.recovery.metro.simulation import Metro
from graphst_jax.recovery.readers.edge_tables import read_edges
from graphst_jax.recovery.readers.positions import read_positions
from graphst_jax.recovery.readers.series_files import read_series
from graphst_jax.recovery.result import Recovered
from graphst_jax.recovery.series import Series
from graphst_jax.runs.atomic import write_text
from graphst_jax.runs.fingerprint import describe_terms, fingerprint
from graphst_jax.runs.folder import Identity, RunFolder
from graphst_jax.training.devices import in_float32
from graphst_jax.training.loop import Metrics, train
from graphst_jax.training.objective import Changes, Objective, amend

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
        config: The settings; `RecoveryConfig()` by default.
        truth: The true graph, used only for scoring: a (sources, targets) array, or a data
            frame or file of `source,target`. A simulated metro brings its own.
        prior: A graph in the same forms. The default method asks less evidence of its links;
            the gradient-trained ones start from it.
        losses: For the gradient-trained methods, terms to add or replace; None drops one.
        out: A folder for the results. If it holds this run, training is resumed.
        progress: Show a progress bar on standard error.
        **settings: Fields of `RecoveryConfig` to override, such as `method`.
    """
    config = (config or RecoveryConfig()).replace(**settings)
    _refuse_unused(config, prior=prior is not None, losses=bool(losses))
    objective = amend(OBJECTIVE, losses or {}) if config.method in GRADIENT_METHODS else {}
    metro = series if isinstance(series, Metro) else None
    series = metro.series if metro else _as_series(series)
    truth = metro.network.transition() if metro and truth is None else truth
    truth, prior = _as_matrix(truth, series, "truth"), _as_matrix(prior, series, "prior")
    points = None if positions is None else read_positions(positions, series.ids)
    folder = None
    if out is not None:
        folder = RunFolder(
            out, functools.partial(_identity, config, objective, series, metro, truth, prior)
        )
    notes = (
        *(metro.network.notes if metro else ()),
        series.summary,
        *series.notes,
        *series.problems(),
    )
    for note in notes:
        logger.info("%s", note)

    part = training_part(series, config.holdout)
    metrics: list[Metrics] = []
    with contextlib.ExitStack() as stack:
        if objective:
            learner = ArticleLearner(series.nodes, config, objective)
            claim = functools.partial(_claim, stack, folder, notes)
            model, metrics = _train(learner, part or series, prior, folder, claim, progress)
            errors = forecast_errors(model, series, part.steps) if part else None
            graph = model.graph()
        else:
            errors = (
                forecast_errors(_fit(part, config, prior), series, part.steps) if part else None
            )
            graph = _fit(series, config, prior).graph()
            _claim(stack, folder, notes)
        network = metro.network if metro else None
        result = Recovered(
            series.ids, graph, errors, truth, network, metrics, notes, (series,), points
        )
        if folder:
            from graphst_jax.report.network import network_report  # slow to import

            write_graph(folder.path, result)
            page = network_report(result, dataclasses.asdict(config))
            write_text(folder.path / "report.html", page)
    return result


def _claim(stack: contextlib.ExitStack, folder: RunFolder | None, notes: tuple[str, ...]) -> None:
    """Called only once the inputs have proved usable, so that a refusal leaves nothing behind."""
    if folder:
        stack.enter_context(folder.claim(notes))


def _fit(series: Series, config: RecoveryConfig, prior: np.ndarray | None) -> Model:
    if config.method == "markov":
        return fit_markov(series, min_weight=config.min_weight)
    return Discovery.fit(series, lags=config.lags, prior=prior)


def _train(
    learner: ArticleLearner,
    series: Series,
    prior: np.ndarray | None,
    folder: RunFolder | None,
    claim: Callable[[], None],
    progress: bool,
) -> tuple[Model, list[Metrics]]:
    config, trainer = learner.config, learner.trainer()
    pairs = jax.device_put(StepPairs.of(series))
    init_key, key = jax.random.split(jax.random.key(config.seed))
    start = None if prior is None else _as_shares(corrupt(prior, config.corruption, config.seed))
    state = trainer.init(jax.jit(learner.init)(init_key, pairs, start))
    claim()
    state, earlier = folder.resume(state) if folder else (state, [])
    state, metrics = train(
        trainer, state, pairs, key, steps=config.steps, recorder=folder, progress=progress
    )
    weights = np.asarray(learner.adjacency(state.params)[0])
    return LinearModel(weights, node_means(series), config.min_weight), earlier + metrics


def _as_shares(graph: np.ndarray) -> np.ndarray:
    """A starting graph in which, unless it says otherwise, whoever does not move stays."""
    graph = np.abs(graph)
    if graph.diagonal().any():
        return graph
    if (leaving := graph.sum(axis=1, keepdims=True)).max() >= 1:
        graph /= 2 * np.maximum(leaving, 1e-30)
    return graph + np.diag(1 - graph.sum(axis=1))


def _refuse_unused(config: RecoveryConfig, *, prior: bool, losses: bool) -> None:
    unused = config.unused()
    unused += ["prior"] * (prior and config.method == "markov")
    unused += ["loss"] * (losses and config.method not in GRADIENT_METHODS)
    if unused:
        raise InputError(
            f"--{unused[0]} does not apply to --method={config.method}; "
            "leave it out, or choose a method that uses it."
        )
    if config.corruption and not prior:
        raise InputError("--corruption rewires the starting graph; give one with --prior.")


def _as_series(source: Any) -> Series:
    return source if isinstance(source, Series) else read_series(source)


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
    series: Series,
    metro: Metro | None,
    truth: np.ndarray | None,
    prior: np.ndarray | None,
    version: int,
) -> Identity:
    inputs: dict[str, Any] = {"ids": series.ids, "truth": truth, "prior": prior}
    settings = dataclasses.asdict(config)
    if metro:  # by its recipe, since another machine or JAX may round the readings differently
        settings |= dataclasses.asdict(metro.config) | {"simulation_seed": metro.seed}
        inputs["network"] = metro.network.transition()
    else:
        inputs["series"] = (series.values, series.starts, series.phase)
    return {
        "settings": settings,
        "inputs": {name: fingerprint(value) for name, value in inputs.items()},
        "losses": describe_terms(objective, version),
    }

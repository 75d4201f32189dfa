"""The default learner: its stages in order, from one or more measures to a graph."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from graphst_jax.errors import InputError
from graphst_jax.recovery.discovery import evidence, flows, selection
from graphst_jax.recovery.discovery.preparation.cleaning import cleaned
from graphst_jax.recovery.discovery.preparation.panel import prepare
from graphst_jax.recovery.durations import duration
from graphst_jax.recovery.graph import Graph
from graphst_jax.recovery.series import LEAST_PAIRS, Series

_SHARE_OF_SERIES, _SHARE_OF_EPISODE = 10, 5  # the longest lag is one in so many of their steps
_WORK = 5e10  # nodes² × steps × lags, beyond which fewer lags are tried
_LEAST_LAGS = 3
_BAR = "{desc} {bar} {percentage:3.0f}% [{elapsed}]"


def discover(
    measures: Sequence[Series],
    *,
    lags: int | None = None,
    prior: np.ndarray | None = None,
    progress: bool = False,
) -> Graph:
    """The graph behind several measures of the same nodes and steps, or behind one.

    The links of the (sources, targets) `prior` need less evidence, but still need some.
    """
    nodes = usable_nodes(measures)
    expected = np.zeros((len(nodes),) * 2, bool)
    if prior is not None:
        expected = (prior != 0)[np.ix_(nodes, nodes)] & ~np.eye(len(nodes), dtype=bool)
    clean, notes = [], []
    for measure in measures:
        series, found = cleaned(measure.columns(nodes))
        clean.append(series)
        notes += _about(measure, found, len(measures))

    if all(map(flows.are_drained, clean)):
        longest = flows.longest_delay(clean[0], lags)
        graph = selection.graph_of_flows([flows.find_flows(s, longest, expected) for s in clean])
        notes.append(
            "The nodes fill fast and drain slowly, as river gauges do. So they were taken to share "
            "a unit, and each to flow into one other."
        )
    else:
        longest = longest_lag(measures[0], lags)
        graph = _by_regression(clean, longest, expected, progress)
    notes += graph.notes
    notes.append(f"Looked for delays of up to {duration(longest, measures[0].step_seconds)}.")
    return _among_all(dataclasses.replace(graph, notes=tuple(notes)), nodes, measures[0].nodes)


def _by_regression(
    measures: Sequence[Series], longest: int, expected: np.ndarray, progress: bool
) -> Graph:
    """Stages 2 to 5 for each measure, and one selection from them all."""
    steps, weighed, notes = evidence.STEPS * len(measures) + 1, [], []
    with tqdm(
        desc="Recovering", total=steps, disable=not progress, delay=3, bar_format=_BAR
    ) as bar:
        for series in measures:
            one = evidence.Evidence.of(prepare(series), longest, expected, bar.update)
            weighed.append(one)
            notes += _about(series, one.measure.notes + one.notes, len(measures))
        graph = selection.graph_of(weighed, expected)
        bar.update()
    if any(one.is_shared for one in weighed):
        notes.append("Something unrecorded moves many nodes at once, so links had to stand out.")
    return dataclasses.replace(graph, notes=(*notes, *graph.notes))


def usable_nodes(measures: Sequence[Series]) -> np.ndarray:
    """Those of which some measure has anything to learn from."""
    for measure in measures:
        if (count := measure.usable().sum()) < 2:
            raise InputError(
                f"A graph needs 2 nodes that vary and have at least {LEAST_PAIRS} usable step "
                f"pairs each; {measure.name or 'this series'} has {count}. Give it more steps."
            )
    return np.flatnonzero(np.any([measure.usable() for measure in measures], axis=0))


def longest_lag(series: Series, lags: int | None) -> int:
    unbroken = int(series.age.max())
    if lags is None:
        affordable = int(_WORK / series.nodes**2 / series.steps)
        lags = min(series.steps // _SHARE_OF_SERIES, unbroken // _SHARE_OF_EPISODE, affordable)
        lags = max(lags, _LEAST_LAGS)
    return min(lags, unbroken)


def _about(measure: Series, notes: list[str], measures: int) -> list[str]:
    return [f"{measure.name}: {note}" if measures > 1 else note for note in notes]


def _among_all(graph: Graph, nodes: np.ndarray, count: int) -> Graph:
    """The graph of the usable `nodes` as one of all `count`."""
    if len(nodes) == count:
        return graph
    scores, confidence = np.zeros((2, count, count), np.float32)
    self_weights, block = np.zeros(count, np.float32), np.ix_(nodes, nodes)
    scores[block], confidence[block] = graph.scores, graph.confidence
    self_weights[nodes] = graph.self_weights
    edges = [
        e._replace(source=int(nodes[e.source]), target=int(nodes[e.target])) for e in graph.edges
    ]
    return Graph(edges, scores, self_weights, graph.notes, confidence)

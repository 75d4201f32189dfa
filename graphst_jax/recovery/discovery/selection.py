"""From the evidence of every measure to each pair's confidence, one ranking, and the edges."""

import functools
import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from graphst_jax.recovery.discovery.confidence import (
    SELECTED,
    TwoGroups,
    crowd_level,
    odds_in_a_crowd,
)
from graphst_jax.recovery.discovery.evidence import Evidence, best_of_each
from graphst_jax.recovery.discovery.flows import Flows
from graphst_jax.recovery.discovery.same_step.closeness import closeness
from graphst_jax.recovery.discovery.same_step.pairs import directions
from graphst_jax.recovery.discovery.same_step.partials import agreed
from graphst_jax.recovery.graph import Edge, Graph

_DIRECTED = 3.0  # a z-score
_ECHO = -2.0  # the highest log odds from closeness that lagged links account for
_TESTED_PER_NODE, _LEAST_TESTED = 3, 100
_CROWD = 200  # pairs, from which on a pair is judged against the others
_SMALL = 200  # nodes, among which it costs nothing to rank all pairs by closeness
_EVEN = 1.5  # times the textbook error, up to which the jackknife finds nothing amiss
_DENSE, _FEW_NODES = 0.4, 8  # the share of linked pairs that no sparse network of that size has
_NO_FIT = (
    "A sparse network does not fit these series: a large share of all pairs seem linked, "
    "as when much that drives them was not recorded. So no link is selected."
)


class Candidates(NamedTuple):
    """(candidates,) arrays of possible edges. One at lag 0 stands for both of its directions.

    Attributes:
        odds: The logarithm of the odds that the link is real.
        forward: A z-score for the direction from source to target; infinite if it has a lag.
    """

    source: np.ndarray
    target: np.ndarray
    lag: np.ndarray
    z: np.ndarray
    weight: np.ndarray
    odds: np.ndarray
    forward: np.ndarray

    def where(self, kept: np.ndarray) -> Candidates:
        return Candidates(*(array[kept] for array in self))

    def pair(self, nodes: int) -> np.ndarray:
        """A number for each pair of nodes, whichever way round."""
        return np.minimum(self.source, self.target) * nodes + np.maximum(self.source, self.target)


def graph_of(measures: Sequence[Evidence], expected: np.ndarray) -> Graph:
    """`expected` (sources, targets) links are judged among themselves, where that helps them."""
    nodes = len(expected)
    lagged = _lagged(measures, expected)
    fast, scores = _same_step(measures, expected | expected.T)
    # A fast link leaves echoes at the next steps, and a lagged one in the same step.
    both = _joined([lagged, fast])
    pair, is_fast = np.unique(both.pair(nodes), return_inverse=True)[1], both.lag == 0
    fast_wins = is_fast[best_of_each(pair, both.odds)][pair]
    found = both.where((is_fast == fast_wins) | (both.odds < 0))
    explained = both.where(is_fast & ~fast_wins & (both.odds >= 0))
    scores[explained.source, explained.target] = scores[explained.target, explained.source] = 0
    return _graph(found, scores, measures[0].self_weights)


def graph_of_flows(measures: Sequence[Flows]) -> Graph:
    flows = Flows(*np.mean(measures, axis=0))
    scores, odds = (special.logit(x.clip(1e-9, 1 - 1e-9)) for x in flows[:2])
    source, target = at = np.nonzero(flows.confidence)
    lag, forward = np.round(flows.delay[at]).astype(int), np.full(len(source), np.inf)
    found = Candidates(source, target, lag, odds[at], flows.gain[at], odds[at], forward)
    return _graph(found, scores.astype(np.float32), np.zeros(len(scores)))


def _lagged(measures: Sequence[Evidence], expected: np.ndarray) -> Candidates:
    nodes, found = len(expected), []
    for measure in measures:
        terms = measure.lagged
        best = np.zeros(len(terms.z), bool)
        best[best_of_each(terms.source * nodes + terms.target, np.abs(terms.z))] = True
        odds = np.zeros(len(terms.z))
        for family in (terms.lag == 1, terms.lag > 1):  # most systems have few links in one of them
            groups = TwoGroups.fit(terms.z[best & family], nodes * (nodes - 1))
            odds[family] = groups.log_odds(terms.z[family])
        if measure.is_shared:
            sizes = np.abs(terms.z)
            level = crowd_level(sizes[best], nodes, nodes * (nodes - 1))
            odds = np.minimum(odds, odds_in_a_crowd(sizes, level))
        if (listed := expected[terms.source, terms.target] & (terms.lag == 1)).any():
            among_expected = TwoGroups.fit(terms.z[listed], expected.sum())
            odds[listed] = np.maximum(odds[listed], among_expected.log_odds(terms.z[listed]))
        # A pair's further lags are edges only if they are beyond doubt.
        kept = best | (odds > _DIRECTED**2)
        found.append(Candidates(*terms, odds, np.full(len(odds), np.inf)).where(kept))
    return _pooled(found, nodes)


def _same_step(measures: Sequence[Evidence], expected: np.ndarray) -> tuple[Candidates, np.ndarray]:
    """The likeliest pairs, and (nodes, nodes) log odds that rank all."""
    nodes, count = len(expected), len(expected) * (len(expected) - 1) // 2
    is_shared = any(measure.is_shared for measure in measures)
    tested = max(_TESTED_PER_NODE * nodes, _LEAST_TESTED)
    ranking = np.abs(functools.reduce(np.add, (measure.partials.z for measure in measures)))
    listed = expected | _largest(ranking, tested)
    if is_shared or nodes <= _SMALL:
        ranking = closeness([measure.measure for measure in measures])
    if is_shared:
        listed |= _largest(ranking, tested)
    pairs = np.argwhere(np.triu(listed, 1))
    first, second = pairs.T
    found = []
    for measure in measures:
        z = measure.same_step_z(pairs)
        if is_shared:
            z = _against_the_crowd(z, ranking[first, second], measure, pairs, count)
        odds = TwoGroups.fit(z, count).log_odds(z)
        if is_shared:
            odds = np.minimum(
                odds, odds_in_a_crowd(np.abs(z), crowd_level(np.abs(z), nodes, count))
            )
        if (listed := expected[first, second]).any():
            among_expected = TwoGroups.fit(z[listed], expected.sum() // 2)
            if_expected = among_expected.log_odds(z)
            higher = np.maximum(odds, if_expected)
            odds[listed] = higher[listed]
        forward = np.zeros(len(z))
        if (asked := (odds > -3) | is_shared).any():
            values = measure.measure.linear.values
            forward[asked] = directions(values, measure.residuals, pairs[asked])
        weight = measure.partials.partial[first, second]
        found.append(Candidates(first, second, np.zeros_like(first), z, weight, odds, forward))
    if is_shared:
        close = ranking[first, second]
        scores = TwoGroups.fit(close, count).log_odds(ranking.clip(0)) + ranking / 100
        np.minimum(scores, odds_in_a_crowd(ranking, crowd_level(close, nodes, count)), out=scores)
        nearby = (measure.within_two_links for measure in measures)
        echoes = functools.reduce(operator.add, nearby).nonzero()
        scores[echoes] = special.log_expit(scores[echoes]) + _ECHO
    else:
        # Closeness only orders the pairs for which no regression has evidence.
        scores = ranking.clip(max=3) / 2 - np.float32(np.log(10 * count))
    return _pooled(found, nodes), scores


def _against_the_crowd(
    z: np.ndarray, close: np.ndarray, measure: Evidence, pairs: np.ndarray, count: int
) -> np.ndarray:
    """Where all pairs are somewhat related, a link is one that is far closer than the others.

    A few pairs are no crowd, and keep their own z-scores. So do those that lagged links bring
    close, and closeness that rests on one part of the series counts for less.
    """
    is_explained = measure.within_two_links[*pairs.T] > 0
    close = close.clip(0) / (measure.partials.unevenness(pairs) / _EVEN).clip(1)
    close = np.where(is_explained, agreed(close, z), close)
    crowd = count**2 / (count**2 + _CROWD**2)
    return crowd * close + (1 - crowd) * z


def _largest(sizes: np.ndarray, pairs: int) -> np.ndarray:
    """The mask of the largest `pairs` of a symmetric matrix."""
    count = min(2 * pairs, sizes.size)
    return sizes >= np.partition(sizes, -count, axis=None)[-count]


def _joined(parts: Sequence[Candidates]) -> Candidates:
    return Candidates(*map(np.concatenate, zip(*parts, strict=True)))


def _pooled(measures: Sequence[Candidates], nodes: int) -> Candidates:
    """The mean of the measures' odds, which holds however they depend (Vovk and Wang, 2021)."""
    every = _joined(measures)
    key = (every.lag.astype(int) * nodes + every.source) * nodes + every.target
    best, group = best_of_each(key, every.odds), np.unique(key, return_inverse=True)[1]
    shares = np.bincount(group, np.exp(every.odds - every.odds[best][group])) / len(measures)
    return every.where(best)._replace(odds=every.odds[best] + np.log(shares))


def _graph(found: Candidates, scores: np.ndarray, self_weights: np.ndarray) -> Graph:
    """`scores` are log odds for the pairs that are no candidates, and are written over."""
    nodes = len(scores)
    turned = found.where(np.isfinite(found.forward))
    turned = turned._replace(source=turned.target, target=turned.source, forward=-turned.forward)
    every = _joined([found, turned])
    at = (every.source, every.target)
    against = np.where(every.forward > -_DIRECTED, 0, every.forward**2 / 2)
    confidence = np.zeros(scores.shape, np.float32)
    np.maximum.at(confidence, at, np.exp(special.log_expit(every.odds) - against))

    # The direction of a fast link that is only less likely ranks lower, but is not ruled out.
    is_fast = np.isfinite(every.forward)
    ranked: np.ndarray = scores[at]
    higher = np.maximum(every.odds, ranked)
    odds = np.where(is_fast, higher, every.odds)
    doubt = np.minimum(every.forward, 0) ** 2 / 4
    chance = special.log_expit(odds) - doubt
    odds = np.where(doubt > 0, chance - np.log(-np.expm1(chance.clip(max=-1e-12))), odds)
    scores[every.source[is_fast], every.target[is_fast]] = -np.inf
    np.maximum.at(scores, at, odds)

    chosen = found.where(found.odds >= special.logit(SELECTED))
    notes: tuple[str, ...] = ()
    if nodes >= _FEW_NODES and len(set(chosen.pair(nodes))) > _DENSE * nodes * (nodes - 1) / 2:
        chosen, notes = chosen.where(chosen.odds < 0), (_NO_FIT,)
        confidence *= _DENSE
    edges = [
        _edge(Candidates(*row)) for row in zip(*chosen.where(np.argsort(-chosen.odds)), strict=True)
    ]
    graph = Graph(edges, scores, self_weights.astype(np.float32), notes, confidence)
    scores -= scores.min()
    np.fill_diagonal(scores, 0)
    is_selected = graph.weights != 0
    scores[is_selected] += 1 + scores.max(where=~is_selected, initial=0)
    return graph


def _edge(link: Candidates) -> Edge:
    ends = (int(link.source), int(link.target))
    is_directed = bool(abs(link.forward) >= _DIRECTED)
    source, target = ends[::-1] if is_directed and link.forward < 0 else ends
    confidence = float(special.expit(link.odds))
    return Edge(source, target, float(link.weight), int(link.lag), is_directed, confidence)

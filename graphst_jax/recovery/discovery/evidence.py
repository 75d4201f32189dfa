"""One measure's z-scores for its possible links, lagged and within the step."""

import dataclasses
import functools
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from graphst_jax.recovery.discovery.lagged import regression
from graphst_jax.recovery.discovery.lagged.dense import DenseModel
from graphst_jax.recovery.discovery.lagged.drivers import Drivers, find_drivers
from graphst_jax.recovery.discovery.lagged.reading_noise import allow_for_reading_noise
from graphst_jax.recovery.discovery.lagged.search import Search
from graphst_jax.recovery.discovery.lagged.terms import OWN
from graphst_jax.recovery.discovery.preparation.panel import Panel, Prepared
from graphst_jax.recovery.discovery.same_step.pairs import SameStep
from graphst_jax.recovery.discovery.same_step.partials import agreed

STEPS = 4
"""How often `Evidence.of` reports progress."""

_EXACT = 0.01  # of a node's innovations: a residual variance that counts as none
_SURE = 5.0  # a z-score
_OVER_DENSE = 1.2  # by how much a link's z-score may exceed the dense model's
_CHANCE_SPREAD = 1.15  # of the z-scores of pairs without a link, where hidden drivers move all
_SPURIOUS, _FEW_RETURNS = 0.4, 20  # how much wider z-scores are between walks, and up to when
_SIGN_POWER = 0.75  # 0 treats both signs alike; 1 scales each by its clearest links


class LaggedTerms(NamedTuple):
    """(terms,) arrays. A product of two nodes is there once for each.

    Attributes:
        z: As if only the last step and one earlier lag had been tried.
        weight: In the series' own units.
    """

    source: np.ndarray
    target: np.ndarray
    lag: np.ndarray
    z: np.ndarray
    weight: np.ndarray


@dataclasses.dataclass(frozen=True)
class Evidence:
    """What the regressions of one measure show.

    Attributes:
        partials: Of their residuals.
        drivers: Of the same.
        residuals: (nodes, steps), in proportion to the series' own units.
        is_shared: Whether the nodes move together at large within a step.
        is_exact: Whether the readings are taken as exact and the links as linear.
    """

    measure: Prepared
    lagged: LaggedTerms
    self_weights: np.ndarray
    partials: SameStep
    drivers: Drivers
    residuals: np.ndarray
    is_shared: bool
    is_exact: bool
    notes: list[str]

    @classmethod
    def of(
        cls, measure: Prepared, longest_lag: int, expected: np.ndarray, tick: Callable[[], object]
    ) -> Self:
        panel, search = measure.panel, Search(measure.panel, longest_lag)
        tick()
        search.add_links(longest_lag)
        if expected.any():
            search.add_expected(expected)
        tick()
        notes = _refine(search)
        linear = search if measure.linear is panel else search.on(measure.linear)
        tick()
        variance = np.mean(panel.innovations**2, axis=1)
        partials = SameStep(search.residuals, panel.freedom, _EXACT * variance)
        drivers = Drivers.none(panel.nodes)
        if len(search.drivers):
            drivers = find_drivers(search.residuals)
        unexplained = np.median(np.mean(search.residuals**2, axis=1) / variance.clip(1e-12))
        is_shared = bool(len(search.drivers)) or partials.are_shared(unexplained)
        lagged = _lagged_terms(search, linear)
        if is_shared:
            lagged = _confirmed(lagged, measure, search.lag_prices)
        tick()
        own = linear.fit.coefficients[:, OWN]
        residuals = linear.residuals
        return cls(measure, lagged, own, partials, drivers, residuals, is_shared, not notes, notes)

    def same_step_z(self, pairs: np.ndarray) -> np.ndarray:
        """For (pairs, 2) nodes, without the correlations that a common source accounts for.

        Passengers who take one branch are missing from the other, and noise on a source's reading
        is in the residuals of all its targets.
        """
        z = self.partials.tested(pairs, self.drivers)
        sources = self.sure_links()
        first, second = pairs.T
        related = (sources[:, first] * sources[:, second]).sum(axis=0) > 0
        return np.where(related & ((z < 0) | (not self.is_exact)), 0, z)

    @functools.cached_property
    def within_two_links(self) -> sparse.csr_array:
        """(nodes, nodes), positive for the pairs that clear lagged links bring close."""
        linked = self.sure_links() + self.sure_links().T
        return (linked @ linked).tocsr()

    def sure_links(self) -> sparse.csc_array:
        """(sources, targets), positive for the clear lagged links and on the diagonal."""
        nodes, sure = len(self.self_weights), np.abs(self.lagged.z) > _SURE
        at = (self.lagged.source[sure], self.lagged.target[sure])
        return sparse.csc_array((np.ones(sure.sum()), at), (nodes, nodes)) + sparse.eye_array(nodes)


def _refine(search: Search) -> list[str]:
    """Allows for noisy readings or else for nonlinear links, and says if either was found."""
    if not len(search.drivers) and allow_for_reading_noise(search):
        share = search.noise.mean()
        return [f"Noise on the readings makes up {share:.0%} of the variance, and was allowed for."]
    search.add_products()
    if curved := np.sum((search.fit.chosen & (search.terms.partner >= 0)).any(axis=1)):
        return [f"The equations of {curved:,} of the nodes have nonlinear terms."]
    return []


def _lagged_terms(search: Search, linear: Search) -> LaggedTerms:
    terms, scales = search.terms, linear.panel.scales
    z = _less(regression.jackknifed(search.problem(), search.products), search.term_prices)
    # A term that was not chosen has the weight that its z-score stands for.
    guess = z * np.sqrt(search.fit.variance / search.problem().samples.clip(1))[:, None]
    weights = np.where(search.fit.chosen, linear.fit.coefficients, guess)
    sources = np.stack([terms.row, np.where(terms.partner == terms.row, -1, terms.partner)])
    is_node = (sources >= 0) & (sources < len(scales)) & (sources != search.everyone[:, None])
    factor, target, place = np.nonzero(is_node & terms.used)
    source, at = sources[factor, target, place], (target, place)
    weight = weights[at] * scales[target] / scales[source]
    wandering = _wandering(search.panel)
    z /= 1 + _SPURIOUS * wandering[:, None] * wandering.take(terms.row, mode="clip")
    # A pair's plain term gives its weight, and its strongest term of any kind its z-score.
    key = (source * len(scales) + target) * (search.longest_lag + 1) + terms.lag[at]
    is_plain = search.fit.chosen[at] & (terms.partner[at] < 0)
    plainest, strongest = (
        best_of_each(key, is_plain + 1e-3 * np.abs(z[at])),
        best_of_each(key, np.abs(z[at])),
    )
    found = LaggedTerms(source, target, terms.lag[at], z[at], weight)
    return LaggedTerms(*(array[strongest] for array in found))._replace(weight=weight[plainest])


def _wandering(panel: Panel) -> np.ndarray:
    """(nodes,), near 1 for a random walk and near 0 for a node that often returns to its mean.

    Two such walks seem related far more often than z-scores say (Granger and Newbold, 1974).
    """
    returns = np.einsum("nt,nt->n", panel.innovations, panel.innovations) / 2
    return 1 / (1 + (returns / _FEW_RETURNS) ** 2)


def best_of_each(key: np.ndarray, merit: np.ndarray) -> np.ndarray:
    """For each distinct key, in order, the index of its entry of the highest merit."""
    order = np.lexsort([-merit, key])
    return order[np.unique(key[order], return_index=True)[1]]


def _confirmed(terms: LaggedTerms, measure: Prepared, lag_prices: np.ndarray) -> LaggedTerms:
    """With the dense model's own best terms, and with its z-scores beside the sparse one's."""
    panel, model, scales = measure.panel, DenseModel(measure.panel), measure.linear.scales
    source, target, lag = model.strongest()
    weight = (
        model.z_scores(source, target, lag) / np.sqrt(model.count) * scales[target] / scales[source]
    )
    more = (source, target, lag, np.zeros(len(lag)), weight)
    terms = LaggedTerms(*map(np.concatenate, zip(terms, more, strict=True)))
    kept = np.unique(np.column_stack(terms[:3]), axis=0, return_index=True)[1]
    is_priced = terms.lag[kept] < len(lag_prices)
    kept = kept[is_priced]
    terms = LaggedTerms(*(array[kept] for array in terms))
    dense = _less(model.z_scores(*terms[:3]), lag_prices[terms.lag])
    z = agreed((dense + terms.z) / 2, _OVER_DENSE * dense) / _CHANCE_SPREAD
    # Stand-ins come with either sign, so the sign with the clearer links counts for more.
    top = np.array([np.sort(sign * z)[-panel.nodes // 2 :].mean() for sign in (1, -1)]).clip(1)
    return terms._replace(z=z * np.where(z > 0, *(top / top.max()) ** _SIGN_POWER))


def _less(z: np.ndarray, prices: np.ndarray) -> np.ndarray:
    return np.sign(z) * np.sqrt(np.maximum(z**2 - prices, 0))

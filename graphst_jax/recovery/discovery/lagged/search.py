"""Stage 3: how each node follows from the past, as a sparse autoregression (Granger, 1969)."""

import copy
from typing import Self

import jax
import numpy as np

from graphst_jax.recovery.discovery.lagged import regression, screening
from graphst_jax.recovery.discovery.lagged.drivers import find_drivers
from graphst_jax.recovery.discovery.lagged.regression import Fit, Problem
from graphst_jax.recovery.discovery.lagged.screening import Proposals
from graphst_jax.recovery.discovery.lagged.terms import (
    FIXED,
    OWN,
    PARTS,
    WIDTH,
    Rows,
    Terms,
    moments,
    residuals,
)
from graphst_jax.recovery.discovery.preparation.panel import Panel

_MOST_ROUNDS = 6
_SETTLED = 0.05  # the share of the targets whose terms may still change
_STEPS_PER_TERM = 6
_PARTNERS, _SAMPLE = 3, 64

# Prices are squared z-scores.
_CONTROL_PRICE = 4.0
_PRODUCT_PRICE = 6.0  # on top of a plain term's


class Search:
    """The regressions of all targets, which screening and fitting improve by turns.

    Attributes:
        entry: The price of a link at one lag, which grows with the nodes that compete.
        noise: (nodes,) variances of the noise on the readings; zero if they are taken as exact.
        drivers: (drivers, nodes), which estimate the hidden drivers from the nodes.
        residuals: (nodes, steps), of the present fit.
    """

    def __init__(self, panel: Panel, longest_lag: int, *, room: int | None = None) -> None:
        """`room` pads the series to that many steps, to share compiled code with a longer one."""
        self.panel, self.longest_lag, nodes = panel, longest_lag, panel.nodes
        self.rows, self.terms = Rows.of(panel, longest_lag, room), Terms.own_past(nodes)
        self.everyone = np.arange(nodes)
        self.width = int(np.clip(np.sum(panel.age > 0) // _STEPS_PER_TERM, FIXED + 1, WIDTH))
        self.entry, self.lag_prices = 2 * np.log(4 * nodes + 40), screening.lag_prices(longest_lag)
        self.noise, self.drivers = np.zeros(nodes), np.zeros((0, nodes), np.float32)
        self.products = np.zeros((nodes, PARTS, WIDTH + 1, WIDTH + 1), np.float32)
        self.read = np.zeros((nodes, WIDTH), np.float32)
        coefficients, z = np.zeros((2, nodes, WIDTH))
        self.fit = Fit(z != 0, coefficients, z, np.zeros(nodes), np.ones(nodes))
        self.residuals = np.pad(panel.innovations, [(0, 0), (0, len(self.rows.age) - panel.steps)])

    def add_links(self, reach: int, rounds: int = _MOST_ROUNDS) -> None:
        """The last step first, then the hidden drivers, then any lag up to `reach`."""
        levels = screening.standardised(self.rows)
        self._offer(self._screen(levels, 1), everyone=True)
        if self._add_drivers():
            levels = screening.standardised(self.rows)
        innovations = screening.prewhitened(self.rows)
        for done in range(rounds):
            # Innovations show a delay best, and levels a source whose readings are noisy.
            sources, lags = (levels, 1) if done % 2 else (innovations, reach)
            if self._offer(self._screen(sources, lags)) < _SETTLED and not done % 2:
                break
            reach = min(reach, 2 * int(self.terms.lag[self.links].max(initial=1)))
        self.settle_gaps()

    def add_products(self) -> None:
        """Products of a chosen source with any node, as in MARS (Friedman, 1991)."""
        levels = screening.standardised(self.rows)
        sample = self.everyone[:: 1 + (self.panel.nodes - 1) // _SAMPLE]
        for _ in range(_MOST_ROUNDS):
            found, partner = self._screen_products(levels, sample)
            if np.mean(found.merit[:, 0] > self.entry + _PRODUCT_PRICE) < _SETTLED:
                return
            if len(sample) < self.panel.nodes:
                found, partner = self._screen_products(levels, self.everyone)
            if not self._offer(found, partner):
                return
            self._offer(self._screen(levels, min(2, self.longest_lag)))

    def add_expected(self, expected: np.ndarray) -> None:
        """Has the (sources, targets) `expected` links tested, however faint they are."""
        row = np.argsort(~expected.T, axis=1, stable=True)[:, : WIDTH - FIXED].astype(np.int32)
        merit = np.where(np.take_along_axis(expected.T, row, axis=1), np.inf, -np.inf)
        self._offer(Proposals(merit, row, np.ones_like(row)))

    def settle_gaps(self) -> None:
        """The weights of the steps with gaps depend on the fit, and the fit on them."""
        for _ in range(3 if self.panel.has_gaps else 1):
            harm = np.sum(self.terms.gap_cost * (1 - self.read), axis=1)
            if len(targets := np.flatnonzero(harm > 0.01)):
                self._refit(targets)

    def on(self, panel: Panel) -> Self:
        """The same terms, with their coefficients fitted to another scale of the same readings."""
        other = copy.copy(self)
        other.panel, other.noise = panel, np.zeros(panel.nodes)
        other.rows = Rows.of(panel, self.longest_lag).with_drivers(self.drivers)
        other.products, other.read = moments(other.rows, self.terms, self.everyone)
        other.fit = regression.stepwise(
            other.problem()._replace(price=np.where(self.fit.chosen, 0, np.inf))
        )
        other.residuals = residuals(other.rows, self.terms, other.fit.coefficients, self.everyone)
        return other

    @property
    def links(self) -> np.ndarray:
        """The chosen terms that are neither a control, a driver nor a node's own past."""
        is_other = self.terms.row != self.everyone[:, None]
        return self.fit.chosen & is_other & (self.terms.row < self.panel.nodes)

    @property
    def term_prices(self) -> np.ndarray:
        """(targets, WIDTH), for the lags and products that each term was picked from."""
        prices = self.lag_prices.take(self.terms.lag, mode="clip")
        return prices + _PRODUCT_PRICE * (self.terms.partner >= 0)

    def problem(self, noise: np.ndarray | None = None) -> Problem:
        sums, terms = self.products.sum(axis=1, dtype=float), self.terms
        count = sums[:, 0, 0]
        is_reading = (terms.row < self.panel.nodes) & (terms.partner < 0)
        noise = (self.noise if noise is None else noise).take(terms.row, mode="clip")
        price = np.where(terms.used, self.entry + self.term_prices, np.inf)
        price[:, :FIXED] = _CONTROL_PRICE
        price[:, [0, OWN]] = 0
        return Problem(
            gram=sums / count.clip(1e-12)[:, None, None],
            samples=count * self.panel.freedom,
            noise=noise * is_reading * self.read,
            chosen=self.fit.chosen | (price == 0),
            price=price,
        )

    def adopt(self, fit: Fit, targets: np.ndarray) -> None:
        """Takes `fit` as that of `targets`."""
        for ours, new in zip(self.fit, fit, strict=True):
            ours[targets] = new
        self.terms.gap_cost[targets] = (fit.coefficients**2 / fit.variance[:, None]).clip(0, 1e6)
        self.residuals[targets] = residuals(self.rows, self.terms, self.fit.coefficients, targets)

    def _refit(self, targets: np.ndarray) -> None:
        self.products[targets], self.read[targets] = moments(self.rows, self.terms, targets)
        problem = Problem(*(array[targets] for array in self.problem()))
        self.adopt(regression.stepwise(problem), targets)

    def _screen(self, sources: jax.Array, reach: int) -> Proposals:
        return screening.propose(self.residuals, sources, self.rows.age, self.lag_prices, reach)

    def _screen_products(
        self, levels: jax.Array, targets: np.ndarray
    ) -> tuple[Proposals, np.ndarray]:
        """Proposals, and the partner of each: the target itself or one of its best sources."""
        usable = (self.links & (self.terms.lag == 1))[targets]
        best = np.argsort(-np.abs(self.fit.z[targets]) * usable, axis=1)[:, :_PARTNERS]
        sources = np.where(usable, self.terms.row[targets], targets[:, None])
        partners = np.column_stack([np.take_along_axis(sources, best, axis=1), targets])
        found, partner = screening.propose_products(
            self.residuals[targets], partners, levels, self.panel.nodes
        )
        return found._replace(merit=found.merit - _PRODUCT_PRICE), partner

    def _offer(
        self, new: Proposals, partner: np.ndarray | None = None, *, everyone: bool = False
    ) -> float:
        """Refits the targets that have a promising new term. Returns the share that changed."""
        terms, before = self.terms, self.fit.chosen.copy()
        partner = np.full_like(new.row, -1) if partner is None else partner
        is_new = (new.row < self.panel.nodes + len(self.drivers)) & (new.merit > -np.inf)
        is_new &= ~terms.hold(new.row, new.lag, partner)
        is_promising = (is_new & (new.merit > self.entry)).any(axis=1) | everyone
        if not is_promising.any():
            return 0.0
        # The best proposal takes the place of the weakest term that is not chosen, and so on.
        is_free = ~before & (np.arange(WIDTH) >= FIXED) & (np.arange(WIDTH) < self.width)
        merit = np.where(terms.used, self.fit.z**2 - self.term_prices, -np.inf)
        merit[~is_free] = np.inf
        target, which = np.nonzero(is_new & is_promising[:, None])
        rank = (np.cumsum(is_new, axis=1) - 1)[target, which]
        place = np.argsort(merit, axis=1, stable=True)[target, rank]
        wins = new.merit[target, which] > merit[target, place]
        taken = (target[wins], which[wins])
        terms.put((target[wins], place[wins]), new.row[taken], new.lag[taken], partner[taken])
        self._refit(np.flatnonzero(is_promising))
        return float(np.mean((self.fit.chosen != before)[:, FIXED:].any(axis=1)))

    def _add_drivers(self) -> bool:
        """Makes the past of any hidden drivers a source like the others."""
        found = find_drivers(self.residuals)
        if not (count := min(found.count, self.width - FIXED - 1)):
            return False
        self.drivers = found.weights[:count]
        self.rows = self.rows.with_drivers(self.drivers)
        # The choice begins again from the drivers, or the terms that stand in for them would stay.
        size = np.abs(self.fit.z * self.terms.used)[:, FIXED : self.width]
        at = (self.everyone[:, None], FIXED + np.argsort(size, axis=1)[:, :count])
        self.terms.put(at, self.panel.nodes + np.arange(count), 1, -1)
        self.fit.chosen[:, FIXED:] = False
        self.fit.chosen[at] = True
        self._refit(self.everyone)
        return True

"""Each target's regression, from its moments alone: which terms it needs, and how surely.

It is the generalised method of moments (Hansen, 1982), which is least squares unless the
readings are noisy. The problems are small and ill-conditioned, so they are solved in float64.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular

from graphst_jax.recovery.discovery.lagged.terms import FIXED, OWN, PARTS, WIDTH

_RIDGE = 1e-6  # the error of a mean of products in float32
_MODEL_ERROR = 3e-4
"""No model is exact, so however long the series, a term's share of what the others explain is
uncertain by this much (an interval null; Berger and Delampady, 1987)."""

_BATCH = 32

type _Sweeping = tuple[jax.Array, jax.Array, jax.Array, jax.Array]


class Problem(NamedTuple):
    """One row per target.

    Attributes:
        gram: (WIDTH + 1, WIDTH + 1) means of the products of the terms and the target.
        samples: How many independent steps lie behind them.
        noise: (WIDTH,), the variance that noise on the readings adds to each term.
        chosen: (WIDTH,), the terms to begin with.
        price: (WIDTH,), the squared z-score that each term must reach; infinite to keep it out.
    """

    gram: Any
    samples: Any
    noise: Any
    chosen: Any
    price: Any


class Fit(NamedTuple):
    """One row per target. `z` is the evidence for keeping a chosen term, or for adding another.

    Attributes:
        misfit: The chi-squared of the moments that the chosen terms leave unexplained.
        variance: Of the residuals.
    """

    chosen: Any
    coefficients: Any
    z: Any
    misfit: Any
    variance: Any


def stepwise(problem: Problem) -> Fit:
    """Adds or drops one term at a time, while that gains more than it costs (Efroymson, 1960)."""
    return _for_each_target(_stepwise, problem)


def jackknifed(problem: Problem, products: np.ndarray) -> np.ndarray:
    """(targets, WIDTH) z-scores, with errors from leaving out each part of the series in turn.

    Those errors hold under uneven and correlated noise, and are wide for what rests on one
    stretch of the series (Künsch, 1989). They may widen the textbook errors but not narrow them.
    """
    return _for_each_target(_jackknifed, problem, products)


def own_noise_steps(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """By how much each target's own reading noise should change, and the variance of that."""
    return _for_each_target(_own_noise_step, problem)


def _for_each_target(function: Callable[..., Any], *arguments: Any) -> Any:
    """In batches of one size, so that one compilation serves every series."""
    count = len(jax.tree.leaves(arguments)[0])
    with jax.enable_x64(True):
        results = [
            _mapped(function, *jax.tree.map(operator.itemgetter(batch), arguments))
            for batch in np.resize(np.arange(count), (-(-count // _BATCH), _BATCH))
        ]
        return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *results)


@jax.jit(static_argnums=0)
def _mapped(function: Callable[..., Any], *batch: Any) -> Any:
    return jax.vmap(function)(*batch)


class _Equations(NamedTuple):
    """At the right coefficients b, `response − design @ b` is white noise."""

    root: jax.Array
    design: jax.Array
    response: jax.Array
    square: jax.Array
    samples: jax.Array

    @classmethod
    def of(cls, problem: Problem) -> _Equations:
        gram = problem.gram[:-1, :-1]
        gram += jnp.diag(_RIDGE * (jnp.diag(gram) + 1e-3))
        root = jnp.linalg.cholesky(gram)
        moments = jnp.column_stack([gram - jnp.diag(problem.noise), problem.gram[:-1, -1]])
        whitened = solve_triangular(root, moments, lower=True)
        return cls(root, whitened[:, :-1], whitened[:, -1], problem.gram[-1, -1], problem.samples)

    def variance(self, misfit: jax.Array) -> jax.Array:
        return jnp.maximum(self.square - self.response @ self.response + misfit, _RIDGE)

    def errors(self, misfit: jax.Array, chosen: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The variances of a whitened moment that come from sampling and from the model."""
        explained = jnp.maximum(self.response[FIXED:] @ self.response[FIXED:] - misfit, 0)
        sampling = self.variance(misfit) / jnp.maximum(self.samples - chosen.sum(), 1)
        return sampling, _MODEL_ERROR * explained + _RIDGE / 100

    def solution(self, design: jax.Array, chosen: jax.Array) -> tuple[jax.Array, ...]:
        """The coefficients of the chosen columns, the inverse of their Gram matrix, the misfit."""
        columns = design * chosen
        inverse = jnp.linalg.inv(columns.T @ columns + jnp.diag(jnp.where(chosen, 1e-12, 1)))
        coefficients = inverse @ (self.response @ columns)
        return coefficients, inverse, jnp.sum((self.response - columns @ coefficients) ** 2)


def _stepwise(problem: Problem) -> Fit:
    equations = _Equations.of(problem)
    columns = jnp.column_stack([equations.design, equations.response])

    def z_scores(table: jax.Array, chosen: jax.Array) -> jax.Array:
        pivots = jnp.abs(jnp.diag(table)[:-1]).clip(1e-12)
        return table[:-1, -1] / jnp.sqrt(pivots * sum(equations.errors(table[-1, -1], chosen)))

    def gains(table: jax.Array, chosen: jax.Array, pending: jax.Array) -> jax.Array:
        surplus = z_scores(table, chosen) ** 2 - problem.price
        return jnp.where(pending, jnp.inf, jnp.where(chosen, -surplus, surplus))

    def toggle(state: _Sweeping) -> _Sweeping:
        moves, table, chosen, pending = state
        term = gains(table, chosen, pending).argmax()
        is_term = jnp.arange(WIDTH) == term
        return moves + 1, _sweep(table, term), chosen ^ is_term, pending & ~is_term

    _, table, chosen, _ = jax.lax.while_loop(
        lambda state: (state[0] < 4 * WIDTH) & (gains(*state[1:]).max() > 1e-9),
        toggle,
        (jnp.array(0), columns.T @ columns, jnp.zeros(WIDTH, bool), problem.chosen),
    )
    misfit = table[-1, -1]
    chi_squared = misfit / sum(equations.errors(jnp.zeros(()), chosen))
    z = z_scores(table, chosen)
    return Fit(chosen, table[:-1, -1] * chosen, z, chi_squared, equations.variance(misfit))


def _sweep(table: jax.Array, term: jax.Array) -> jax.Array:
    """The sweep operator: takes a term into the regression, or out of it if it was in."""
    row, pivot = table[term], table[term, term]
    is_term = jnp.arange(len(table)) == term
    edge = jnp.where(is_term, -1 / pivot, row / jnp.abs(pivot))
    rest = table - jnp.outer(row, row / pivot)
    return jnp.where(is_term[:, None], edge, jnp.where(is_term, edge[:, None], rest))


def _jackknifed(problem: Problem, products: jax.Array) -> jax.Array:
    equations, chosen = _Equations.of(problem), problem.chosen
    coefficients, inverse, misfit = equations.solution(equations.design, chosen)
    # What each term has that the other chosen ones lack (Frisch and Waugh, 1933).
    kept = equations.design * chosen
    unique = jnp.where(
        chosen, kept @ inverse, equations.design - kept @ inverse @ (kept.T @ equations.design)
    )
    unique /= jnp.linalg.norm(unique, axis=0).clip(1e-12)
    estimates = equations.response @ unique
    instruments = solve_triangular(equations.root, unique, lower=True, trans=1)

    parts = products / products[:, 0, 0].sum().astype(float).clip(1e-12)
    grams = parts[:, :-1, :-1]
    leverage = jnp.sum(instruments * (grams @ instruments), axis=1).clip(0, 0.999)
    moments = parts[:, :-1, -1] - grams @ coefficients
    moments += parts[:, :1, 0] * problem.noise * coefficients
    scores = moments @ instruments
    shifts = (scores - leverage * scores.sum(axis=0)) / (1 - leverage)
    sampling, model = equations.errors(misfit, chosen)
    freedom = problem.samples / products[:, 0, 0].sum().clip(1e-12)
    resampled = jnp.sum(shifts**2, axis=0) * (1 - 1 / PARTS) / freedom.clip(1e-3)
    return estimates / jnp.sqrt(jnp.maximum(resampled, sampling) + model)


def _own_noise_step(problem: Problem) -> tuple[jax.Array, jax.Array]:
    """Noise inflates only a reading's product with itself, so that moment is set free."""
    equations = _Equations.of(problem)
    free = solve_triangular(equations.root, jnp.eye(WIDTH)[OWN], lower=True)
    chosen = jnp.append(problem.chosen, True)
    found, inverse, misfit = equations.solution(jnp.column_stack([equations.design, free]), chosen)
    plain = equations.solution(equations.design, problem.chosen)[0][OWN]
    memory = jnp.where(jnp.abs(found[OWN]) < 1e-6, 1e-6, found[OWN])
    doubt = inverse[-1, -1] * equations.errors(misfit, chosen)[0] / (plain**2).clip(1e-12)
    return -found[-1] / memory, doubt

"""Euclidean projection onto a box with a budget."""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp

_MAX_PASSES = 64


class _Bracket(NamedTuple):
    """Shifts that overspend (`low`) and underspend (`high`), and the last two shifts tried."""

    low: jax.Array
    high: jax.Array
    shift: jax.Array
    spent: jax.Array
    previous_shift: jax.Array
    previous_spent: jax.Array
    passes: jax.Array


def project_box_budget(
    values: jax.Array,
    budget: jax.Array | float,
    *,
    segments: jax.Array | None = None,
    tolerance: float = 1e-5,
) -> jax.Array:
    """Solves: minimise ‖x − values‖ subject to 0 ≤ x ≤ 1 and Σx ≤ budget.

    The solution is clip(values − ϑ, 0, 1) for the least ϑ ≥ 0 that meets the budget, and ϑ is
    found by bisection. The bracket is split where the secant of log Σx points, if that is inside
    it, and else in the middle; this takes about 5 passes where plain halving takes 20.

    Where the budget binds, Σx is within `tolerance` × `budget` of it, or under it if float32 has
    no ϑ that close. With `segments`, which number the (n,) values, each has a budget and a ϑ of
    its own.
    """
    chex.assert_type(values, float)
    chex.assert_rank(budget, 0 if segments is None else 1)

    def total(each: jax.Array) -> jax.Array:
        if segments is None:
            return each.sum()
        return jax.ops.segment_sum(each, segments, jnp.size(budget))

    def shifted(shift: jax.Array) -> jax.Array:
        return jnp.clip(values - (shift if segments is None else shift[segments]), 0, 1)

    def met(bracket: _Bracket) -> jax.Array:
        return jnp.abs(bracket.spent - budget) <= tolerance * budget

    def searching(bracket: _Bracket) -> jax.Array:
        middle = (bracket.low + bracket.high) / 2
        splittable = (bracket.low < middle) & (middle < bracket.high)
        return ~met(bracket) & splittable & (bracket.passes < _MAX_PASSES)

    def split(bracket: _Bracket) -> _Bracket:
        low, high, shift, spent, previous_shift, previous_spent, passes = bracket
        slope = jnp.log(spent / previous_spent) / (shift - previous_shift)
        secant = shift + jnp.log(budget / spent) / slope
        # Late passes only halve, which bounds the error whatever the secant does.
        trusted = (low < secant) & (secant < high) & (passes < _MAX_PASSES // 4)
        tried = jnp.where(trusted, secant, (low + high) / 2)
        now_spent = total(shifted(tried))
        over = now_spent > budget
        low, high = jnp.where(over, tried, low), jnp.where(over, high, tried)
        narrowed = _Bracket(low, high, tried, now_spent, shift, spent, passes + 1)
        return jax.tree.map(lambda *x: jnp.where(searching(bracket), *x), narrowed, bracket)

    zero = jnp.zeros(jnp.shape(budget), values.dtype)
    spent = total(shifted(zero))
    high = jnp.where(spent > budget, values.max(), zero)
    # Starts the secant at the slope of an exponential tail that half of the entries share.
    tail = 2 * spent / (values.size if segments is None else total(jnp.ones_like(values)))
    start = _Bracket(zero, high, zero, spent, -tail, spent * jnp.e, zero.astype(int))
    end = jax.lax.while_loop(lambda bracket: searching(bracket).any(), split, start)
    return shifted(jnp.where(met(end), end.shift, end.high))

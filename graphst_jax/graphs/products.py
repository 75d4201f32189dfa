"""The step's large matrix products, whose operands may be rounded to bfloat16."""

import functools

import jax
import jax.numpy as jnp


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def product(left: jax.Array, right: jax.Array, symmetric: bool = False) -> jax.Array:
    """`left @ right`, summed in float32. A `symmetric` left saves the gradient a transposition.

    Under `jax.default_matmul_precision("bfloat16")`, which by itself moves only a TPU, the
    operands are rounded on every device, in the gradient too.
    """
    if jax.default_matmul_precision.value != "bfloat16":
        return left @ right
    left, right = left.astype(jnp.bfloat16), right.astype(jnp.bfloat16)
    return jnp.matmul(left, right, preferred_element_type=jnp.float32)


def _backward(
    symmetric: bool, operands: tuple[jax.Array, jax.Array], cotangent: jax.Array
) -> tuple[jax.Array, jax.Array]:
    left, right = operands
    return product(cotangent, right.T), product(left if symmetric else left.T, cotangent)


product.defvjp(lambda left, right, _: (product(left, right), (left, right)), _backward)


@jax.custom_vjp
def gram(rows: jax.Array) -> jax.Array:
    """`rows @ rows.T`. Its gradient takes one product, where autodiff would take two."""
    return product(rows, rows.T)


gram.defvjp(
    lambda rows: (gram(rows), rows),
    lambda rows, cotangent: (product(cotangent + cotangent.T, rows),),
)

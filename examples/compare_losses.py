"""Does a new loss term help? Train with and without it on the same seeds, and compare in pairs."""

import jax
import jax.numpy as jnp

import graphst_jax as gj


def smooth(record: gj.Record) -> jax.Array:
    """Linked regions should have similar embeddings."""
    weights = record.graph.adjacency
    neighbours = weights @ record.clean / weights.sum(axis=1, keepdims=True).clip(1e-6)
    return jnp.mean((record.clean - neighbours) ** 2)


planted = gj.synthetic_city()
variants = {"default": None, "smooth": {"smooth": gj.Term(smooth, 2.0)}}
runs = gj.sweep(planted.to_city(), {"losses": variants, "seed": [0, 1, 2]}, steps=60)
print(gj.evaluate(runs, {"rent": planted.rents}))

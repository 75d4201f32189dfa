"""A fork's loss term: keep the embedding's dimensions from copying one another.

python examples/spread_loss.py
graphst pretrain --out=runs/spread --loss='spread=examples.spread_loss:spread*0.1'
"""

import jax
import jax.numpy as jnp

import graphst_jax as gst


def spread(record: gst.Record) -> jax.Array:
    """The mean squared correlation between the dimensions of the clean embeddings."""
    scores = jax.nn.standardize(record.clean, axis=0)
    return jnp.mean((scores.T @ scores / len(scores)) ** 2)


if __name__ == "__main__":
    city = gst.synthetic_city().to_city()
    result = gst.pretrain(city, losses={"spread": gst.Term(spread, 0.1)}, steps=50, progress=True)
    print(f"spread: {result.metrics[0]['spread']:.3f} -> {result.metrics[-1]['spread']:.3f}")

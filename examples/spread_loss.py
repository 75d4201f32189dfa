"""A fork's loss term: keep the embedding's dimensions from copying one another.

python examples/spread_loss.py
graphst pretrain --out=runs/spread --preset=paper --loss='spread=examples.spread_loss:spread*0.1'
"""

import jax
import jax.numpy as jnp

import graphst_jax as gj


def spread(record: gj.Record) -> jax.Array:
    """The mean squared correlation between the dimensions of the clean embeddings."""
    scores = jax.nn.standardize(record.clean, axis=0)
    return jnp.mean((scores.T @ scores / len(scores)) ** 2)


if __name__ == "__main__":
    city = gj.synthetic_city(16).to_city(slots=2)
    paper = gj.Config.preset("paper", steps=50)  # the default's dimensions start uncorrelated
    losses = {"spread": gj.Term(spread, 0.1), "adversarial": None}
    result = gj.pretrain(city, paper, losses=losses, progress=True)
    print(f"spread: {result.metrics[0]['spread']:.3f} -> {result.metrics[-1]['spread']:.3f}")

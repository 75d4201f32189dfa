"""`pretrain` taken apart: a loop of your own, which here keeps a running mean of the weights."""

import jax
import optax

import graphst_jax as gj

city = gj.synthetic_city().to_city()
training = gj.prepare(city, steps=100)
step = jax.jit(training.step)

state = training.init()
mean = state.params
for number in range(1, training.steps + 1):
    state, info = step(state, training.data)
    if not info.finite:
        raise SystemExit(f"Step {number} is not finite: {info.terms}")
    mean = optax.incremental_update(state.params, mean, 0.1)
    if number % 25 == 0:
        print(f"step {number}: loss {info.loss:.3f}")

last, averaged = training.embed(state), training.embed(state._replace(params=mean))
moved = abs(last.embeddings - averaged.embeddings).max()
print(f"Averaging moves an embedding by at most {moved:.3f}")

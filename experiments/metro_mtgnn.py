"""The article's caveat: a larger forecaster may predict well with a graph that explains little."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
from absl import flags
from helpers.figures import publish
from helpers.metro_study import (
    TRUTH,
    Default,
    draw_stations,
    learners,
    precision_and_recall,
    study,
    train_many,
)
from helpers.mtgnn import MTGNN, WINDOW
from matplotlib.figure import Figure

import graphst_jax as gst
from graphst_jax.cli import command
from graphst_jax.recovery.metrics import undirected
from graphst_jax.recovery.metro.article import OBJECTIVE
from graphst_jax.training.loop import train
from graphst_jax.training.step import Trainer

_EPISODES, _HELD_OUT, _STEPS = 256, 64, 20
_BATCH, _RATE = 32, 0.01
_SIMPLE = "matrix, ReLU, through"


def windows(series: gst.Series, rows: np.ndarray) -> np.ndarray:
    """The steps before each row; before an episode's start, its first step stands in."""
    back = np.minimum(np.arange(WINDOW, 0, -1), series.age[rows, None])
    return series.values[rows[:, None] - back]


def mtgnn_forecast(
    series: gst.Series, cut: int, values: flags.FlagValues, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Forecasts of the rows from `cut` on by an MTGNN trained on those before, and its graph."""
    model = MTGNN(values.top_k or series.nodes)
    mean, scale = series.values[:cut].mean(), series.values[:cut].std()
    rows = np.flatnonzero(series.age[:cut] > 0)
    data = jax.device_put(
        [(x - mean) / scale for x in (windows(series, rows), series.values[rows])]
    )

    def losses(params: dict, data: list[jax.Array], key: jax.Array) -> dict[str, jax.Array]:
        batch = jax.random.randint(key, (_BATCH,), 0, len(rows))
        predicted, _ = model.apply(params, data[0][batch])
        return {"forecast": jnp.mean((predicted - data[1][batch]) ** 2)}

    rate = optax.cosine_decay_schedule(_RATE, values.steps)
    trainer = Trainer(
        losses, OBJECTIVE, optax.chain(optax.clip_by_global_norm(5), optax.adam(rate))
    )
    init_key, key = jax.random.split(jax.random.key(seed))
    start = trainer.init(jax.jit(model.init)(init_key, data[0][:1]))
    state, _ = train(trainer, start, data, key, steps=values.steps)
    later = (windows(series, np.arange(cut, series.steps)) - mean) / scale
    predicted, adjacency = jax.device_get(jax.jit(model.apply)(state.params, later))
    return predicted * scale + mean, adjacency * (adjacency > gst.RecoveryConfig().min_weight)


def main(values: flags.FlagValues) -> None:
    settings = {"episodes": _EPISODES + _HELD_OUT, "episode_steps": _STEPS}
    whole = [
        gst.simulate_metro(seed=seed, state_multiplicative=0.1, **settings).series
        for seed in range(values.seeds)
    ]
    cut = _EPISODES * _STEPS
    runs = [series.rows(0, cut) for series in whole]
    found = {"MTGNN": [mtgnn_forecast(x, cut, values, seed) for seed, x in enumerate(whole)]}
    for name, models in {
        _SIMPLE: next(train_many(learners(values)[_SIMPLE], runs)),
        "default": [Default.fit(series, cut) for series in whole],
    }.items():
        both = zip(models, whole, strict=True)
        found[name] = [(model.forecast(x, cut), model.graph().weights) for model, x in both]
    found["persistence"] = [(series.previous(cut), 0 * TRUTH) for series in whole]

    def measures(series: gst.Series, forecast: np.ndarray, weights: np.ndarray) -> list[float]:
        misses = (forecast - series.values[cut:])[series.age[cut:] > 0]
        blind = precision_and_recall(undirected(weights), undirected(TRUTH))[0]
        return [np.sqrt(np.mean(misses**2)), *precision_and_recall(weights), blind]

    means = {
        name: np.mean([measures(x, *run) for x, run in zip(whole, results, strict=True)], axis=0)
        for name, results in found.items()
    }
    header = ["Model", "Forecast RMSE", "Precision", "Recall", "Undirected precision"]
    figure = Figure(figsize=(12, 6), layout="constrained")
    top, bottom = figure.subfigures(2)
    for column, axes in enumerate(top.subplots(1, 2, sharey=True)):
        axes.barh(list(means), [figures[column] for figures in means.values()])
        axes.set_xlabel(header[column + 1])
    for axes, name in zip(bottom.subplots(1, 3), found, strict=False):
        draw_stations(axes, found[name][0][1], name)
    rows = [[name, *(f"{x:.2f}" for x in figures)] for name, figures in means.items()]
    publish(values, "mtgnn", figure, [header, *rows])


COMMAND = study(__doc__, main)

if __name__ == "__main__":
    command.run(COMMAND)

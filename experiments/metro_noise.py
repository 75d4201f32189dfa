"""Recovery and forecasts as the noise on the state rises from 0 to 1, in steps of 0.1."""

import functools

import jax
import numpy as np
from absl import flags
from helpers.figures import plot_curves, publish
from helpers.metro_study import (
    TRUTH,
    Default,
    learners,
    precision_and_recall,
    study,
    train_many,
)
from matplotlib.figure import Figure

import graphst_jax as gst
from graphst_jax.cli import command
from graphst_jax.recovery.holdout import forecast_errors
from graphst_jax.recovery.metro.markov import fit_markov
from graphst_jax.recovery.metro.simulator import MEAN_COUNT, Noise, simulate

LEVELS = np.linspace(0, 1, 11)
SWEEPS = {
    "multiplicative": lambda level: Noise(state_multiplicative=level),
    "additive": lambda level: Noise(state_additive=level),
    "additive × mean count": lambda level: Noise(state_additive=level * MEAN_COUNT),
}
_EPISODES, _HELD_OUT, _STEPS = 256, 64, 20
_MEASURES = ("precision", "recall", "forecast RMSE / persistence's")


def simulate_sweeps(seeds: int) -> tuple[list[gst.Series], list[np.ndarray]]:
    """A series and its truth for each sweep, level and seed; each seed shuffles the nodes."""
    orders = [np.random.default_rng(seed).permutation(len(TRUTH)) for seed in range(seeds)]
    truths = np.array([TRUTH[np.ix_(order, order)] for order in orders])
    noises = Noise(*np.array([noise(level) for noise in SWEEPS.values() for level in LEVELS]).T)
    one = functools.partial(simulate, episodes=_EPISODES + _HELD_OUT, steps=_STEPS)
    every = jax.vmap(jax.vmap(one, in_axes=(0, 0, None)), in_axes=(None, None, 0))
    readings = np.asarray(every(jax.random.split(jax.random.key(0), seeds), truths, noises))
    series = [gst.Series.from_array(run) for case in readings for run in case]
    return series, [*truths] * len(readings)


def main(values: flags.FlagValues) -> None:
    whole, truths = simulate_sweeps(values.seeds)
    cut = _EPISODES * _STEPS
    runs = [series.rows(0, cut) for series in whole]
    models = {name: next(train_many(config, runs)) for name, config in learners(values).items()}
    models["Markov"] = [fit_markov(run, min_weight=gst.RecoveryConfig().min_weight) for run in runs]
    models["default"] = (Default.fit(series, cut) for series in whole)

    def measures(model: Default, series: gst.Series, truth: np.ndarray) -> tuple[float, ...]:
        errors = forecast_errors(model, series, cut)
        ratio = errors["model"]["rmse"] / errors["persistence"]["rmse"]
        return *precision_and_recall(model.graph().weights, truth), ratio

    shape = (len(SWEEPS), len(LEVELS), values.seeds, len(_MEASURES))
    found = {
        name: np.reshape(list(map(measures, fitted, whole, truths, strict=True)), shape)
        for name, fitted in models.items()
    }
    figure = Figure(figsize=(13, 10), layout="constrained")
    for (row, column), axes in np.ndenumerate(figure.subplots(len(_MEASURES), len(SWEEPS))):
        plot_curves(axes, LEVELS, {name: x[column, ..., row] for name, x in found.items()})
        axes.set(xlabel=f"{list(SWEEPS)[column]} level", ylabel=_MEASURES[row], ylim=(0, None))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)

    def cell(figures: np.ndarray) -> str:
        return "{:.2f} / {:.2f}".format(*figures[..., :2].reshape(-1, 2).mean(axis=0))

    header = ["Precision / recall", "No noise", *(f"{sweep}, level 1" for sweep in SWEEPS)]
    rows = [
        [name, cell(x[0, 0]), *map(cell, x[:, -1]), f"{np.sum(x[..., :2].min(axis=-1) == 1)}"]
        for name, x in found.items()
    ]
    publish(values, "noise", figure, [[*header, f"Exact, of {len(runs)}"], *rows])


COMMAND = study(__doc__, main)

if __name__ == "__main__":
    command.run(COMMAND)

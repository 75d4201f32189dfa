"""Precision and recall through training, with snapshots of the graph between stations."""

import numpy as np
from absl import flags
from helpers.figures import plot_curves, publish
from helpers.metro_study import (
    draw_stations,
    learners,
    precision_and_recall,
    study,
    train_many,
)
from matplotlib.figure import Figure

import graphst_jax as gst
from graphst_jax.cli import command

_SNAPSHOTS = 5


def main(values: flags.FlagValues) -> None:
    runs = [
        gst.simulate_metro(seed=seed, state_multiplicative=0.1).series
        for seed in range(values.seeds)
    ]
    stops = np.unique([0, *np.geomspace(1, values.steps, 40).round().astype(int)])
    graphs = {
        name: [
            [model.graph().weights for model in at] for at in train_many(config, runs, stops=stops)
        ]
        for name, config in learners(values).items()
    }
    figures = {
        name: np.array([list(map(precision_and_recall, at)) for at in history])
        for name, history in graphs.items()
    }

    figure = Figure(figsize=(13, 13), layout="constrained")
    top, bottom = figure.subfigures(2, height_ratios=(1, 2.5))
    for column, (axes, label) in enumerate(
        zip(top.subplots(1, 2), ("precision", "recall"), strict=True)
    ):
        plot_curves(axes, stops, {name: both[..., column] for name, both in figures.items()})
        axes.set(xscale="symlog", xlabel="step", ylabel=label, xlim=(0, values.steps))
    top.axes[0].legend(fontsize=8)
    shown = np.linspace(0, len(stops) - 1, _SNAPSHOTS).astype(int)
    for row, (name, history) in zip(
        bottom.subplots(len(graphs), _SNAPSHOTS, squeeze=False), graphs.items(), strict=True
    ):
        for axes, at in zip(row, shown, strict=True):
            draw_stations(axes, history[at][0], f"{name}: step {stops[at]}")
    bottom.supxlabel("Green is correct, amber missed and red false.", fontsize=9)

    rows = [[name, *(f"{x:.2f}" for x in both[-1].mean(axis=0))] for name, both in figures.items()]
    publish(values, "training", figure, [["Learner", "Precision", "Recall"], *rows])


COMMAND = study(__doc__, main)

if __name__ == "__main__":
    command.run(COMMAND)

"""Recovery from the true graph with a share of its edges rewired.

This study alone shows a learner the truth: a corrupted start is what it is about.
"""

import numpy as np
from absl import flags
from helpers.figures import plot_curves, publish
from helpers.metro_study import (
    TRUTH,
    learners,
    precision_and_recall,
    study,
    train_many,
)
from matplotlib.figure import Figure

import graphst_jax as gst
from graphst_jax.cli import command
from graphst_jax.recovery.discovery.learner import discover
from graphst_jax.recovery.metro.article import corrupt

SHARES = (0, 0.25, 0.5, 0.75, 1)


def main(values: flags.FlagValues) -> None:
    seeds = range(values.seeds)
    runs = [gst.simulate_metro(seed=s, state_multiplicative=0.1).series for s in seeds] * len(
        SHARES
    )
    starts = np.array([corrupt(TRUTH, share, seed) for share in SHARES for seed in seeds])
    graphs = {
        name: [model.graph().weights for model in next(train_many(config, runs, starts=starts))]
        for name, config in learners(values).items()
    }
    graphs["default, as its prior"] = [
        discover([run], prior=start).weights for run, start in zip(runs, starts, strict=True)
    ]
    graphs["the start"] = list(starts)
    found = {
        name: np.reshape(list(map(precision_and_recall, weights)), (len(SHARES), len(seeds), 2))
        for name, weights in graphs.items()
    }

    figure = Figure(figsize=(12, 4.5), layout="constrained")
    for column, label in enumerate(("precision", "recall")):
        axes = figure.add_subplot(1, 2, column + 1, xlabel="share of edges rewired", ylabel=label)
        plot_curves(axes, SHARES, {name: both[..., column] for name, both in found.items()})
    figure.axes[0].legend(fontsize=8)
    rows = [
        [name, *(f"{precision:.2f} / {recall:.2f}" for precision, recall in both.mean(axis=1))]
        for name, both in found.items()
    ]
    header = ["Precision / recall", *(f"{share:.0%} rewired" for share in SHARES)]
    publish(values, "corruption", figure, [header, *rows])


COMMAND = study(__doc__, main)

if __name__ == "__main__":
    command.run(COMMAND)

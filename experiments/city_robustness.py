"""Mean R² over the six benchmark tasks as the data is harmed in four ways.

GRAPHST_DATA=DIR python experiments/city_robustness.py [--out=runs/robustness] [--noharms]

For the first three, each model is trained anew on the harmed data. The attack comes after
training: it sees the model and the probes, and maximises their error. Last come three checks that
the default is really robust, and not merely hard to differentiate or deaf to its data.
"""

import dataclasses
import functools
from pathlib import Path

import numpy as np
from absl import flags
from helpers.city_study import (
    Benchmark,
    benchmarks,
    damaged,
    spread,
    study,
    thinned,
    with_spurious_trips,
)
from helpers.figures import plot_curves, publish
from helpers.probe_attack import (
    BUDGETS,
    change_followed,
    control_victim,
    model_victim,
    under_attack,
)
from matplotlib.figure import Figure
from scipy import sparse

import graphst_jax as gj
from graphst_jax.cli import command
from graphst_jax.evaluation import controls

MODELS = {
    "default": {},
    "no attack": {"losses": {"adversarial": None}},
    "no restore": {"losses": {"restore": None}},
    "no contrast": {"losses": {"contrast": None}},
    "untrained": {"steps": 0},
    "paper": {"config": gj.Config.preset("paper")},
}
HARMS = {
    "share of regions that lose each source": (damaged, (0.3, 0.5)),
    "share of trips dropped": (
        lambda city, share, seed: thinned(city, 1 - share, seed),
        (0.9, 0.99),
    ),
    "spurious trips per real one": (with_spurious_trips, (0.25, 1)),
}
ATTACK = "attack budget"


@functools.cache
def trained(name: str, city: gj.City, seed: int, empty: str = "keep") -> gj.Pretrained:
    return gj.pretrain(city, **MODELS[name], seed=seed, empty=empty)


def curves(name: str, benchmark: Benchmark, seed: int, harms: dict) -> dict[str, list[float]]:
    """For each harm, the mean R² with none of it and at each level."""

    def score(city: gj.City, empty: str = "keep") -> float:
        if name not in MODELS:
            return float(np.mean(benchmark.r2(controls.principal_components(city))))
        return float(np.mean(benchmark.r2(trained(name, city, seed, empty).embeddings)))

    city = benchmark.city
    found = {
        label: [
            score(harm(city, level, seed), "fill" if harm is damaged else "keep")
            for level in levels
        ]
        for label, (harm, levels) in harms.items()
    }
    if name in MODELS:
        victim = model_victim(trained(name, city, seed, "keep").model)
    else:
        victim = control_victim(city)
    found[ATTACK] = under_attack(victim, benchmark)
    return {label: [score(city), *scores] for label, scores in found.items()}


def checks(benchmark: Benchmark, seed: int) -> dict[str, list[float]]:
    city = benchmark.city
    model, linear = (trained(name, city, seed, "keep").model for name in ("default", "untrained"))
    victim, is_changed = model_victim(model), np.arange(city.regions) % 8 == 0
    found = {
        "The attack with 50 steps": under_attack(victim, benchmark, steps=50),
        "The attack along the linear map's gradients": under_attack(
            victim, benchmark, guide=model_victim(linear)
        ),
    }
    for factor in (0.8, 0.5, 0):
        scale = sparse.diags_array(np.where(is_changed, factor, 1.0))
        changed = dataclasses.replace(city, flows=sparse.csr_array(scale @ city.flows @ scale))
        name = (
            f"Share of the linear map's move, as some regions lose {1 - factor:.0%} of their trips"
        )
        found[name] = [change_followed(model, linear, changed, is_changed)]
    return found


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("out", "runs/robustness", "The folder for the results.", flag_values=values)
    flags.DEFINE_list("rows", [*MODELS, "control"], "The models.", flag_values=values)
    flags.DEFINE_boolean("harms", True, "Also train on harmed data.", flag_values=values)


def main(values: flags.FlagValues, data: Path) -> None:
    cities, names, harms = benchmarks(data), values.rows, HARMS if values.harms else {}
    if unknown := set(names) - {*MODELS, "control"}:
        raise gj.InputError(
            f"--rows: there is no {min(unknown)!r}; use {', '.join(MODELS)}, control."
        )
    runs = {
        name: [[curves(name, city, seed, harms) for city in cities] for seed in range(values.seeds)]
        for name in names
    }
    levels = {label: levels for label, (_, levels) in harms.items()} | {ATTACK: BUDGETS}
    figure, rows = Figure(figsize=(14, 4), layout="constrained"), [["Harm", "Level", *names]]
    for axes, (label, steps) in zip(
        np.atleast_1d(figure.subplots(1, len(levels))), levels.items(), strict=True
    ):
        scores = {
            name: np.mean([[run[label] for run in seed] for seed in runs[name]], axis=1).T
            for name in names
        }
        plot_curves(axes, (0, *steps), scores)
        axes.set(xlabel=label, ylabel="mean R²")
        for at, level in enumerate(steps, 1):
            rows.append([label, f"{level:g}", *(spread(scores[name][at]) for name in names)])
    figure.axes[0].legend()
    publish(values, "robustness", figure, rows)
    if "default" in names:
        found = [checks(city, 0) for city in cities]
        for name in found[0]:
            print(f"{name}:", *np.mean([each[name] for each in found], axis=0).round(3))


if __name__ == "__main__":
    command.run(study(__doc__, main, define))

"""Trains one model on many counties, and scores it on counties that it never saw.

GRAPHST_DATA=DIR python experiments/many_cities.py [--design] [any setting of pretrain]

It trains on 73 counties and scores the reported twelve. With --design it trains on 61 and scores
twelve others. "No local label" is ridge fitted on the training counties' labels, scored within each
new county after the county's mean is taken from the labels and from the predictions.
"""

import dataclasses
import resource
import time
from pathlib import Path

import numpy as np
from absl import flags
from helpers import counties
from helpers.city_study import spread, study, thinned
from helpers.counties import LabelledCity
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score

import graphst_jax as gj
from graphst_jax.cli import command
from graphst_jax.cli.losses import parse_losses

DATA = {
    "whole": lambda city: city,
    "thin trips": lambda city: thinned(city, counties.THIN_SHARE, 0),
    "POIs and polygons": lambda city: dataclasses.replace(city, flows=None),
}


def without_local_labels(
    result: gj.Pretrained, known: list[LabelledCity], new: list[LabelledCity]
) -> float:
    vectors, scores = [result.model.embed(place.city).embeddings for place in new], []
    for name in counties.CENSUS_LABELS:
        labels = np.concatenate([place.labels[name] for place in known])
        rows = ~np.isnan(labels)
        ridge = RidgeCV(np.logspace(-2, 4, 13)).fit(result.embeddings[rows], labels[rows])
        for place, embeddings in zip(new, vectors, strict=True):
            rows = ~np.isnan(place.labels[name])
            true, predicted = place.labels[name][rows], ridge.predict(embeddings[rows])
            scores.append(r2_score(true - true.mean(), predicted - predicted.mean()))
    return float(np.mean(scores))


def scores_of(
    result: gj.Pretrained, known: list[LabelledCity], new: list[LabelledCity]
) -> list[float]:
    local = [
        np.mean([counties.mean_r2(result.model.embed(see(p.city)).embeddings, p) for p in new])
        for see in DATA.values()
    ]
    return [*local, without_local_labels(result, known, new)]


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_boolean("design", False, "Leave the reported twelve alone.", flag_values=values)
    command.define_losses(values)
    command.define_settings(gj.Config, values)
    values.set_default("seeds", 1)


def main(values: flags.FlagValues, data: Path) -> None:
    held_out = counties.design_counties(data, 12) if values.design else counties.REPORTED
    known = [counties.county(data, c) for c in counties.design_counties(data) if c not in held_out]
    new, cities = [counties.county(data, c) for c in held_out], {p.name: p.city for p in known}
    config = gj.Config(**command.given_settings(gj.Config, values))
    losses = parse_losses(values.loss or [])
    print("| R² |", " | ".join([*DATA, "no local label", "seconds"]), "|\n|" + " --- |" * 6)
    for name, settings in {"untrained": {"steps": 0}, "trained": {}}.items():
        rows = []
        for seed in range(config.seed, config.seed + (1 if settings else values.seeds)):
            started = time.perf_counter()
            result = gj.pretrain(cities, config, losses=losses, seed=seed, **settings)
            seconds = time.perf_counter() - started
            rows.append([*scores_of(result, known, new), seconds])
        print("|", " | ".join([name, *map(spread, np.transpose(rows))]), "|", flush=True)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")


if __name__ == "__main__":
    command.run(study(__doc__, main, define))

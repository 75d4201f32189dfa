"""Measures `predict` and `change`, and which inputs suit ridge and which suit boosted trees.

GRAPHST_DATA=DIR python experiments/prediction_quality.py [--tables=predict,trees,change,time]

  predict   half of each county's labels hidden, at random or in its east
  trees     ridge and boosted trees, on the vectors and on the named features
  change    two random halves of the same trips
  time      the command, on 5,000 regions with five labels

Each city is pretrained alone. Its vectors are kept in --out.
"""

import dataclasses
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from absl import flags
from helpers import counties
from helpers.cells import Arrays, Cell, compute
from helpers.city_study import benchmarks, study, thinned
from helpers.counties import LabelledCity
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale

import graphst_jax as gj
from graphst_jax.analysis.change import compare_periods
from graphst_jax.city.results.embedding_files import write_embeddings
from graphst_jax.cli import command
from graphst_jax.evaluation.benchmark import benchmark_labels
from graphst_jax.evaluation.probes import held_out

TABLES = ("predict", "trees", "change", "time")


class Embedded(NamedTuple):
    """`labels` covers the `rows` of the regions that have every label."""

    regions: gj.Embeddings
    labels: pd.DataFrame
    rows: np.ndarray


def pretrained(city: gj.City, steps: int | None) -> Arrays:
    return {"vectors": gj.pretrain(city, **({} if steps is None else {"steps": steps})).embeddings}


def embedded(places: Sequence[LabelledCity], values: flags.FlagValues) -> Iterator[Embedded]:
    cells = [Cell(pretrained, (place.city, values.steps)) for place in places]
    for place, found in zip(places, compute(cells, Path(values.out)), strict=True):
        regions = gj.Embeddings.of(place.city, found["vectors"])
        labels = pd.DataFrame(place.labels, regions.index).dropna()
        yield Embedded(regions, labels, regions.index.get_indexer(labels.index))


def prediction_scores(place: Embedded, is_hidden: np.ndarray) -> dict[str, float]:
    regions, labels, rows = place
    truth, hidden = labels[is_hidden].to_numpy(), rows[is_hidden]
    found = gj.predict(regions, labels[~is_hidden]).labels
    prediction, low, high, far = (
        np.column_stack([getattr(label, name)[hidden] for label in found])
        for name in ("prediction", "low", "high", "far")
    )
    split = [(np.flatnonzero(~is_hidden), np.flatnonzero(is_hidden))]
    ridge = held_out(regions.embeddings[rows], labels.to_numpy(), split, "ridge-cv")
    return {
        "R²": r2_score(truth, prediction),
        "Tuned ridge's R²": r2_score(*ridge),
        "Coverage": np.mean((low <= truth) & (truth <= high)),
        "Marked as far": far.mean(),
    }


def prediction_table(places: Sequence[Embedded], seeds: int) -> pd.DataFrame:
    scores: dict[str, list] = {"A random half": [], "The eastern half": []}
    for place in places:
        count, east = len(place.rows), place.regions.facts.centres[place.rows, 0]
        for seed in range(seeds):
            is_hidden = np.random.default_rng(seed).permutation(count) < count / 2
            scores["A random half"].append(prediction_scores(place, is_hidden))
        scores["The eastern half"].append(prediction_scores(place, east > np.median(east)))
    means = {hidden: pd.DataFrame(each).mean() for hidden, each in scores.items()}
    return pd.DataFrame(means).T.rename_axis("Hidden")


def learner_scores(place: Embedded) -> dict[tuple[str, str], float]:
    """R² over five random folds. The features are standardised, and as long as a vector."""
    vectors = place.regions.embeddings[place.rows]
    features = pd.DataFrame(place.regions.facts.columns).iloc[place.rows]
    features = scale(features.fillna(features.mean())) * vectors.std()
    features *= np.sqrt(vectors.shape[1] / features.shape[1])
    inputs = {
        "Vectors": vectors,
        "Named features": features,
        "Both": np.hstack([vectors, features]),
    }
    folds, scores = counties.random_folds(vectors), {}
    trees = HistGradientBoostingRegressor(max_depth=3, min_samples_leaf=5, max_bins=32)
    for name, table in inputs.items():
        scores["ridge", name] = r2_score(
            *held_out(table, place.labels.to_numpy(), folds, "ridge-cv")
        )
        each = [
            r2_score(label, cross_val_predict(trees, table, label, cv=folds))
            for _, label in place.labels.items()
        ]
        scores["boosted trees", name] = float(np.mean(each))
    return scores


def learner_table(groups: dict[str, list[Embedded]]) -> pd.DataFrame:
    rows = {}
    for group, places in groups.items():
        for (learner, inputs), r2 in pd.DataFrame(map(learner_scores, places)).mean().items():
            rows.setdefault(f"{group}, {learner}", {})[inputs] = r2
    return pd.DataFrame(rows).T.rename_axis("R²")


def flagged_in_halves(city: gj.City, seed: int) -> float:
    half = thinned(city, 0.5, seed)
    rest = dataclasses.replace(city, flows=city.flows - half.flows)
    unused = gj.Embeddings.of(city, np.ones((city.regions, 1)))
    return float(compare_periods(half, rest, unused, unused).changed.mean())


def change_table(groups: dict[str, list[gj.City]], seeds: int) -> pd.DataFrame:
    shares = {
        group: pd.Series(
            [flagged_in_halves(city, seed) for city in cities for seed in range(seeds)]
        )
        for group, cities in groups.items()
    }
    rows = {group: {"Mean": each.mean(), "Worst": each.max()} for group, each in shares.items()}
    return pd.DataFrame(rows).T.rename_axis("Share flagged")


def time_table() -> pd.DataFrame:
    """The vectors are random, since the work does not depend on them."""
    rng, seconds = np.random.default_rng(0), {}
    regions = gj.Embeddings.of(gj.synthetic_city(5000).to_city(), rng.normal(size=(5000, 96)))
    labels = pd.DataFrame(regions.embeddings[:, :5] + rng.normal(size=(5000, 5)), regions.index)
    with tempfile.TemporaryDirectory() as scratch:
        write_embeddings(Path(scratch), regions)
        for count in (2500, 5000):
            labels.add_prefix("label ").sample(count, random_state=0).to_csv(
                f"{scratch}/labels.csv"
            )
            arguments = ["--embeddings=.", "--labels=labels.csv", f"--out={count}"]
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "graphst_jax", "predict", *arguments],
                cwd=scratch, check=True, capture_output=True,
            )  # fmt: skip
            seconds[f"{count:,} labelled"] = time.perf_counter() - start
    return pd.DataFrame({"Seconds": seconds}).rename_axis("5,000 regions")


def show(table: pd.DataFrame) -> None:
    lines = [[table.index.name, *table.columns], ["---"] * (table.shape[1] + 1)]
    lines += [[name, *(f"{cell:.3f}" for cell in row)] for name, row in table.iterrows()]
    print(*(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True)


def define(values: flags.FlagValues) -> None:
    options = {"flag_values": values}
    flags.DEFINE_list("tables", ",".join(TABLES), "Any of the above.", **options)
    flags.DEFINE_integer(
        "design", None, "Take this many other counties than the twelve.", **options
    )
    flags.DEFINE_integer("steps", None, "Steps of pretraining, if not the default.", **options)
    flags.DEFINE_string("out", "runs/predictions", "The folder that keeps vectors.", **options)


def main(values: flags.FlagValues, data: Path) -> None:
    if unknown := set(values.tables) - set(TABLES):
        raise gj.InputError(f"--tables: there is no {min(unknown)!r}; use {', '.join(TABLES)}.")
    if "time" in values.tables:
        show(time_table())
    if set(values.tables) == {"time"}:
        return
    codes = counties.design_counties(data, values.design) if values.design else counties.REPORTED
    places = [counties.county(data, code) for code in codes]
    if "predict" in values.tables:
        show(prediction_table(list(embedded(places, values)), values.seeds))
    if "trees" in values.tables:
        taxis = [
            LabelledCity(name, city, benchmark_labels(folder, city.regions))
            for name, city, folder in benchmarks(data)
        ]
        groups = {"Counties": places, "Manhattan and Chicago": taxis}
        show(learner_table({name: list(embedded(each, values)) for name, each in groups.items()}))
    if "change" in values.tables:
        raw = data / "chicago-raw"
        divvy = gj.read_city(h3=8, trips=raw / "trips/202102-divvy-tripdata.zip")
        cities = {
            "The synthetic city": [gj.synthetic_city().to_city()],
            "Divvy's hexagons": [divvy],
        }
        show(change_table(cities | {"Counties": [place.city for place in places]}, values.seeds))


COMMAND = study(__doc__, main, define)

if __name__ == "__main__":
    command.run(COMMAND)

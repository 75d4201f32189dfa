"""Scores embeddings on census labels, in cities that no design was chosen on.

GRAPHST_DATA=DIR python experiments/county_quality.py [--method=mvure] [any setting of pretrain]

  --counties=reported    the twelve that figures are reported on
  --counties=design      a sample of the others, on which to choose designs
  --counties=nyc         New York's tracts
  --counties=singapore   Singapore's subzones, beside RegionDCL's published embedding

Each city is pretrained alone. Results are kept in --out, and a rerun computes only what is missing.
"""

import functools
from collections.abc import Callable
from pathlib import Path

import numpy as np
from absl import flags
from helpers import counties
from helpers.cells import Arrays, Cell, compute
from helpers.city_study import spread, study, thinned
from helpers.counties import LabelledCity

import graphst_jax as gj
from graphst_jax.city.config import PRESETS
from graphst_jax.cli import command
from graphst_jax.cli.losses import parse_losses
from graphst_jax.evaluation import controls

Embed = Callable[[gj.City, int], np.ndarray]
"""From a city and a seed."""

CONTROLS: dict[str, Embed] = {
    "PCA": lambda city, _: controls.principal_components(city),
    "position": lambda city, _: controls.position(city.coordinates),
}


def pretrained(city: gj.City, seed: int, **arguments: object) -> np.ndarray:
    return gj.pretrain(city, seed=seed, **arguments).embeddings


def whole_scores(embed: Embed, place: LabelledCity, seed: int) -> Arrays:
    embeddings = embed(place.city, seed)
    return {split: counties.mean_r2(embeddings, place, split) for split in counties.SPLITS}


def thin_scores(embed: Embed, place: LabelledCity, seed: int) -> Arrays:
    embeddings = embed(thinned(place.city, counties.THIN_SHARE, seed), seed)
    return {"thin trips": counties.mean_r2(embeddings, place)}


def singapore_scores(embed: Embed, place: LabelledCity, seed: int) -> Arrays:
    embeddings, land_use = embed(place.city, seed), dict(place.labels)
    population = land_use.pop("population")
    scores = {"population, forest": counties.forest_r2(embeddings, population)}
    for task, labels in {"population": {"population": population}, "land use": land_use}.items():
        for split in ("random", "spatial"):
            task_place = place._replace(labels=labels)
            scores[f"{task}, {split}"] = counties.mean_r2(embeddings, task_place, split)
    return scores


def define(values: flags.FlagValues) -> None:
    options = {"flag_values": values}
    flags.DEFINE_list("counties", "reported", "One of the above, or FIPS codes.", **options)
    flags.DEFINE_integer("sample", 12, "How many design counties.", lower_bound=1, **options)
    flags.DEFINE_list("rows", "method,PCA,position", "The method and the controls.", **options)
    flags.DEFINE_boolean("thin", True, "Also pretrain on 3% of a county's commuters.", **options)
    flags.DEFINE_boolean("each", False, "Also print each county's scores.", **options)
    flags.DEFINE_string("out", "runs/counties", "The folder that keeps results.", **options)
    flags.DEFINE_enum("preset", "default", PRESETS, "The settings to start from.", **options)
    command.define_losses(values)
    command.define_settings(gj.Config, values)
    values.set_default("seeds", 1)


def chosen_rows(values: flags.FlagValues) -> dict[str, Embed]:
    if unknown := set(values.rows) - {"method", *CONTROLS}:
        raise gj.InputError(f"--rows: there is no {min(unknown)!r}; use method, PCA or position.")
    config = gj.Config.preset(values.preset, **command.given_settings(gj.Config, values))
    method = functools.partial(pretrained, config=config, losses=parse_losses(values.loss or []))
    rows = {config.method: method} if "method" in values.rows else {}
    return rows | {name: embed for name, embed in CONTROLS.items() if name in values.rows}


def main(values: flags.FlagValues, data: Path) -> None:
    rows, scorers = chosen_rows(values), [whole_scores]
    if values.counties == ["singapore"]:
        place, published = counties.singapore(data)
        places, scorers = [place], [singapore_scores]
        rows["RegionDCL"] = lambda *_: published
    elif values.counties == ["nyc"]:
        places = [counties.new_york(data)]
    else:
        sets = {
            "reported": counties.REPORTED,
            "design": counties.design_counties(data, values.sample),
        }
        places = [counties.county(data, c) for n in values.counties for c in sets.get(n, [n])]
        if values.thin:
            scorers.append(thin_scores)

    seeds = range(values.seed, values.seed + values.seeds)
    for number, (name, embed) in enumerate(rows.items()):
        scores = {}  # by column, (seeds, places)
        for scorer in scorers:
            cells = [Cell(scorer, (embed, place, seed)) for seed in seeds for place in places]
            found = compute(cells, Path(values.out))
            scores |= {c: np.reshape([f[c] for f in found], (len(seeds), -1)) for c in found[0]}
        if number == 0:
            print("| R² |", " | ".join(scores), "|\n|" + " --- |" * (len(scores) + 1))
        print_row(name, [column.mean(axis=1) for column in scores.values()])
        if values.each:
            for index, place in enumerate(places):
                print_row(f"{name}, {place.name}", [c[:, index] for c in scores.values()])


def print_row(name: str, columns: list[np.ndarray]) -> None:
    """Each column has a score per seed."""
    cells = [spread(column) if len(column) > 1 else f"{column[0]:.3f}" for column in columns]
    print("|", " | ".join([name, *cells]), "|", flush=True)


COMMAND = study(__doc__, main, define)

if __name__ == "__main__":
    command.run(COMMAND)

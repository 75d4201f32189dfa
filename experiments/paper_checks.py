"""Our MVURE and MGFN on their own benchmark, and our ST-SHN on its own grids."""

import dataclasses
from pathlib import Path

import numpy as np
from helpers.cells import Arrays, Cell
from helpers.paper_study import Study, gathered, study
from scipy.spatial import distance

import graphst_jax as gst
from graphst_jax.city.data.arrays import flow_matrix
from graphst_jax.cli import command
from graphst_jax.evaluation.config import ForecastConfig
from graphst_jax.evaluation.forecasting.crime import Crime
from graphst_jax.evaluation.probes import regression
from graphst_jax.evaluation.protocol import CrossValidation

_PROTOCOL = CrossValidation(5, "ordered")


def _embed(city: gst.City, config: gst.Config) -> Arrays:
    return {"vectors": gst.pretrain(city, config).embeddings}


def _forecast(crime: Crime, grid: tuple[int, ...], config: ForecastConfig) -> Arrays:
    cells = np.argwhere(np.ones(grid))
    around = distance.cdist(cells, cells, "chebyshev") == 1
    return {"predicted": crime.forecast(np.zeros((len(cells), 1)), around, config)}


def _public(data: Path) -> tuple[gst.City, gst.City, dict, dict]:
    folder = data / "manhattan-180"
    city = dataclasses.replace(gst.read_benchmark(folder / "hafusion"), notes=())
    patterns = np.load(folder / "mgfn/mob_patterns.npy")
    patterns[:, -1, -1] = 0  # trips that matched no region were counted there
    labels = {task: np.load(folder / f"hafusion/{task}_counts.npy") for task in ("crime", "check")}
    grids = {}
    for name in ("NYC", "CHI"):
        with np.load(data / f"crime-grids-stshn/{name}_crime.npz") as parts:
            grids[name] = np.concatenate([parts[part] for part in ("trn", "val", "tst")], axis=2)
    return city, dataclasses.replace(city, flows=flow_matrix("trips", patterns)[0]), labels, grids


def main(run: Study) -> None:
    if run.values.toy:
        site = run.sites[0]
        city = patterned = site.city(6)
        grids = {"Toy": site.crime.counts.swapaxes(0, 1).reshape(4, 4, -1, 2)}
        labels, base = {"price": site.prices}, gst.Config(steps=2)
    else:
        city, patterned, labels, grids = _public(Path(run.values.data) / "city")
        base = gst.Config()
    cases = [
        (name, Cell(_embed, (own, base.replace(method=name.split()[0], seed=seed))))
        for name, own in (("mvure", city), ("mgfn", city), ("mgfn on its patterns", patterned))
        if name in (run.values.only or [name])
        for seed in range(run.values.seeds)
    ]
    found, everywhere = run.compute([cell for _, cell in cases]), np.ones(city.regions, bool)
    scores = gathered(
        (name, f"{task} R² by {probe}", regression(each["vectors"], counts, folds, probe)["r2"])
        for (name, _), each in zip(cases, found, strict=True)
        for probe in ("ridge", "ridge-cv")
        for task, counts in labels.items()
        for folds in [_PROTOCOL.deal(task, everywhere, None)]
    )
    run.show("published", scores)

    crimes = {
        name: Crime(
            grid.reshape(-1, *grid.shape[2:]).swapaxes(0, 1), tuple("abcd"[: grid.shape[3]])
        )
        for name, grid in grids.items()
    }
    cells = [
        Cell(_forecast, (crimes[n], grid.shape[:2], run.backbone)) for n, grid in grids.items()
    ]
    scores = gathered(
        (row, f"{name} {metric}", value)
        for (name, crime), each in zip(crimes.items(), run.compute(cells), strict=True)
        for row, predicted in ({"ST-SHN": each["predicted"]} | crime.naive()).items()
        for metric, value in crime.errors(predicted).items()
    )
    run.show("grids", scores)


COMMAND = study(__doc__, main)

if __name__ == "__main__":
    command.run(COMMAND)

"""US counties, New York's tracts and Singapore, and the protocol by which they are scored."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial import distance
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, LeaveOneGroupOut, ShuffleSplit, cross_val_score

import graphst_jax as gj
from graphst_jax.city.readers.region_tables import read_columns
from graphst_jax.evaluation.probes import Folds, held_out
from graphst_jax.tables.files.opening import Tables
from graphst_jax.tables.options import TableOptions

REPORTED = (
    *("01073", "06075", "09001", "12086", "17043", "24005"),
    *("25027", "31055", "35001", "39035", "42017", "48113"),
)
"""Figures are reported on these twelve. Designs and constants are chosen on the other counties."""

CENSUS_LABELS = (
    *("median_age", "household_size", "bachelor_share"),
    *("poverty_female_pct", "no_vehicle_pct"),
)
THIN_SHARE = 0.03
_FOLDS, _CENTRES, _FEW_LABELS, _DRAWS = 5, 20, 50, 5


class LabelledCity(NamedTuple):
    """Each label has a value per region, NaN where it is unknown."""

    name: str
    city: gj.City
    labels: dict[str, np.ndarray]


def design_counties(data: Path, count: int | None = None) -> list[str]:
    """Counties that are not reported on. A larger `count` adds to the same sample."""
    others = {path.name for path in (data / "us-counties").iterdir() if path.is_dir()}
    return sorted(
        np.random.default_rng(0).permutation(sorted(others - {*REPORTED}))[:count].tolist()
    )


def county(data: Path, code: str) -> LabelledCity:
    return _labelled(data / "us-counties" / code, CENSUS_LABELS)


def new_york(data: Path) -> LabelledCity:
    return _labelled(data / "nyc-tracts", CENSUS_LABELS)


def singapore(data: Path) -> tuple[LabelledCity, np.ndarray]:
    """With RegionDCL's published embedding. Only the regions that its authors score have labels."""
    name, city, labels = _labelled(data / "singapore")
    with np.load(data / "singapore/published_embeddings.npz") as archive:
        published = archive["RegionDCL"][[int(id) for id in city.ids]]
    scored = (labels.pop("scored") == 1) & ~np.isnan(published).any(axis=1)
    labels = {label: np.where(scored, values, np.nan) for label, values in labels.items()}
    return LabelledCity(name, city, labels), published


def _labelled(folder: Path, names: tuple[str, ...] = ()) -> LabelledCity:
    roles = ("regions", "pois", "trips", "attributes")
    city = gj.read_city(**{role: next(folder.glob(f"{role}.*"), None) for role in roles})
    with Tables(TableOptions()) as tables:
        labels = read_columns(tables, folder / "labels.csv", city.ids, "labels").values
    return LabelledCity(folder.name, city, {name: labels[name] for name in names or labels})


def random_folds(coordinates: np.ndarray) -> Folds:
    return list(KFold(_FOLDS, shuffle=True, random_state=0).split(coordinates))


def spatial_folds(coordinates: np.ndarray) -> Folds:
    """Each region joins the nearest of 20 centres far apart, which are dealt into five folds."""
    to_centres = distance.cdist(coordinates[:1], coordinates)
    while len(to_centres) < _CENTRES:
        farthest = coordinates[[to_centres.min(axis=0).argmax()]]
        to_centres = np.vstack([to_centres, distance.cdist(farthest, coordinates)])
    return list(LeaveOneGroupOut().split(coordinates, groups=to_centres.argmin(axis=0) % _FOLDS))


def few_label_folds(coordinates: np.ndarray) -> Folds:
    """Five draws of 50 regions to train on, each tested on all the others."""
    others = len(coordinates) - _FEW_LABELS
    return list(ShuffleSplit(_DRAWS, test_size=others, random_state=0).split(coordinates))


SPLITS = {"random": random_folds, "spatial": spatial_folds, "50 labels": few_label_folds}


def mean_r2(embeddings: np.ndarray, place: LabelledCity, split: str = "random") -> float:
    """R² of a tuned ridge's pooled held-out predictions, averaged over the labels."""
    labels = np.column_stack(list(place.labels.values()))
    # Labels that are known in the same regions share their folds, and so one decomposition.
    masks, mask_of = np.unique(~np.isnan(labels.T), axis=0, return_inverse=True)
    scores = []
    for index, known in enumerate(masks):
        folds = SPLITS[split](place.city.coordinates[known])
        pooled = held_out(embeddings[known], labels[known][:, mask_of == index], folds, "ridge-cv")
        scores += list(r2_score(*pooled, multioutput="raw_values"))
    return float(np.mean(scores))


def forest_r2(embeddings: np.ndarray, labels: np.ndarray) -> float:
    """RegionDCL's protocol: the mean R² of a 100-tree random forest over ten 80/20 splits."""
    known, splits = ~np.isnan(labels), ShuffleSplit(10, test_size=0.2, random_state=0)
    forest = RandomForestRegressor(100, random_state=0)
    return float(cross_val_score(forest, embeddings[known], labels[known], cv=splits).mean())

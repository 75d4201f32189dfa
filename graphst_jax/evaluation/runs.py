"""The embeddings to be scored, sorted into variants: runs that differ in more than their seed."""

import dataclasses
import functools
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from graphst_jax.city.data.city import City
from graphst_jax.city.results.embedding_files import load_embeddings
from graphst_jax.city.results.embeddings import Embeddings
from graphst_jax.city.results.model_files import MODEL_FILE, load_model
from graphst_jax.errors import InputError
from graphst_jax.names import listed, rows_of
from graphst_jax.runs.folder import saved_run
from graphst_jax.tables.files.paths import is_path
from graphst_jax.tables.options import TableOptions

UNNAMED = "embeddings"
_SEED_IN_NAME = re.compile(r"(?:^|,)seed=(\d+)(?=,|$)")
_NO_PART_OF_IDENTITY = {"format_version", "notes", "versions"}


@dataclasses.dataclass(frozen=True, eq=False)
class ScoredRun:
    """Embeddings, and the path or the result of `pretrain` that they came from."""

    source: Any
    found: Embeddings

    @functools.cached_property
    def folder(self) -> Path | None:
        """The run folder, if `source` is one or is its own file of embeddings."""
        if not is_path(self.source):
            return None
        path = Path(self.source).expanduser()
        if path.is_dir():
            return path
        return path.parent if path.stem == "embeddings" else None

    @functools.cached_property
    def city(self) -> City | None:
        """The inputs that these embeddings were trained on, if they were kept."""
        model = getattr(self.source, "model", None) if isinstance(self.source, Embeddings) else None
        if self.folder and (self.folder / MODEL_FILE).exists():
            model = load_model(self.folder)
        city = getattr(model, "city", None)
        return city if city and city.ids == self.found.ids else None

    @functools.cached_property
    def identity(self) -> Mapping[str, Any]:
        """The run's settings, inputs, losses and parts; empty for another tool's embeddings."""
        if isinstance(self.source, Embeddings):
            return getattr(self.source, "identity", None) or {}
        return saved_run(self.folder)

    @property
    def seed(self) -> int | None:
        return self.identity.get("settings", {}).get("seed")

    @property
    def recipe(self) -> str | None:
        """What the runs of one variant have in common, if that is known."""
        if self.seed is None:
            return None
        shared = {k: v for k, v in self.identity.items() if k not in _NO_PART_OF_IDENTITY}
        return json.dumps(shared | {"settings": shared["settings"] | {"seed": 0}}, sort_keys=True)


@dataclasses.dataclass(frozen=True, eq=False)
class Variants:
    """The runs by the name of their variant, and then by their seed."""

    runs: dict[str, dict[int, ScoredRun]]

    @property
    def first(self) -> ScoredRun:
        return next(iter(next(iter(self.runs.values())).values()))

    @property
    def are_several(self) -> bool:
        return sum(map(len, self.runs.values())) > 1

    def vectors(self) -> dict[str, dict[int, np.ndarray]]:
        """Every run's vectors, with the regions in the order of the first run."""
        return {
            name: {
                seed: _in_order_of(self.first.found, run.found, name) for seed, run in by.items()
            }
            for name, by in self.runs.items()
        }


def read_variants(given: Any, options: TableOptions) -> Variants:
    """Opens whatever `evaluate` takes as its embeddings."""
    if isinstance(given, Variants):
        return given
    runs: dict[str, dict[int, ScoredRun]] = {}
    name_of_recipe: dict[str, str] = {}
    sources = _named_sources(given)
    if not sources:
        raise InputError("--embeddings holds no run.")
    for number, (name, source) in enumerate(sources, 1):
        run = ScoredRun(source, load_embeddings(source, **vars(options)))
        if name is None:
            name = str(source) if is_path(source) else f"run {number}"
            if run.recipe:
                name = name_of_recipe.setdefault(run.recipe, name)
        named_seed = _SEED_IN_NAME.search(name)
        seeds = runs.setdefault(_SEED_IN_NAME.sub("", name).strip(",") or UNNAMED, {})
        seed = int(named_seed[1]) if named_seed else run.seed
        if seed in seeds or any(run.folder and run.folder == r.folder for r in seeds.values()):
            raise InputError(f"--embeddings has the same run of {name!r} twice. Leave one out.")
        seeds[max(seeds, default=-1) + 1 if seed is None else seed] = run
    if len(runs) == 1 and not isinstance(given, Mapping):
        runs = {UNNAMED: runs.popitem()[1]}
    return Variants(runs)


def _named_sources(given: Any) -> list[tuple[str | None, Any]]:
    """Each run's source, with the name that the user or a sweep gave it."""
    if isinstance(given, Mapping):
        return [(str(name), each) for name, part in given.items() for each in _members(part)]
    sources: list[tuple[str | None, Any]] = []
    members = _members(given)
    for member in members:
        if not (names := _swept_names(member)):
            sources.append((None, member))
        # The runs of two sweeps may have the same names.
        prefix = f"{member}," if len(members) > 1 else ""
        sources += [(prefix + name, Path(member, name)) for name in names]
    return sources


def _members(given: Any) -> list[Any]:
    """A list of runs as it is. A list of rows of numbers is one run."""
    if isinstance(given, list | tuple) and all(
        is_path(each) or isinstance(each, Embeddings) or np.ndim(each) == 2 for each in given
    ):
        return list(given)
    return [given]


def _swept_names(source: Any) -> list[str]:
    """The runs in a sweep's folder, in the order in which they were asked for."""
    if not is_path(source):
        return []
    folder = Path(source).expanduser()
    if not folder.is_dir() or (folder / "embeddings.npz").exists():
        return []
    present = sorted(path.parent.name for path in folder.glob("*=*/config.json"))
    try:
        order = list(json.loads((folder / "sweep.json").read_bytes())["runs"])
    except OSError, ValueError, KeyError, TypeError:
        order = []
    names = list(dict.fromkeys([*order, *present]))
    if unfinished := [name for name in names if not (folder / name / "embeddings.npz").exists()]:
        raise InputError(
            f"The sweep in {source} has not finished {listed(unfinished)}. Run its command again."
        )
    return names


def _in_order_of(first: Embeddings, other: Embeddings, name: str) -> np.ndarray:
    if len(other.embeddings) != len(first.embeddings):
        raise InputError(
            f"{name!r} has {len(other.embeddings):,} regions and the first run "
            f"{len(first.embeddings):,}. Compare runs on the same regions."
        )
    if other.ids == first.ids:
        return other.embeddings
    if not (first.ids and other.ids):
        raise InputError(
            f"Of {name!r} and the first run only one has ids, so their rows cannot be matched. "
            "Give both as tables with an id column."
        )
    rows = rows_of(first.ids, other.ids)
    if lacking := [id for id, row in zip(first.ids, rows, strict=True) if row < 0]:
        raise InputError(f"{name!r} lacks {listed(lacking)}. Compare runs on the same regions.")
    return other.embeddings[rows]

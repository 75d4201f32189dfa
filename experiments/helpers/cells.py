"""Results kept on disk under a digest of all that they depend on, the library's source included."""

import functools
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import numpy as np
from tqdm import tqdm

import graphst_jax
from graphst_jax.runs import atomic
from graphst_jax.runs.fingerprint import fingerprint

Arrays = dict[str, np.ndarray]
_COMPUTING = ("baselines", "city", "evaluation", "graphs", "training")


class Cell(NamedTuple):
    """`function(*arguments)`, which must depend on nothing else, gives arrays by name."""

    function: Callable[..., Arrays]
    arguments: tuple[Any, ...]


def compute(cells: Sequence[Cell], folder: Path) -> list[Arrays]:
    """Each cell's result. Several processes on one `folder` share the work."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{fingerprint((_library(), *cell))}.npz" for cell in cells]
    for waiting in (False, True):
        for cell, path in zip(tqdm(cells, disable=waiting or None), paths, strict=True):
            try:
                with filelock.FileLock(path.with_suffix(".lock"), blocking=waiting):
                    if not path.exists():
                        result = cell.function(*cell.arguments)
                        with atomic.replacing(path) as file:
                            np.savez(file, allow_pickle=False, **result)
            except filelock.Timeout:
                continue
    return list(map(_load, paths))


def _load(path: Path) -> Arrays:
    with np.load(path) as archive:
        return dict(archive)


@functools.cache
def _library() -> str:
    root = Path(graphst_jax.__file__).parent
    files = sorted(file for part in _COMPUTING for file in (root / part).rglob("*.py"))
    # What the readers give is among a cell's arguments.
    files = [file for file in files if "readers" not in file.relative_to(root).parts]
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()

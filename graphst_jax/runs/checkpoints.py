"""A training state as a flat archive of named arrays, which opens with NumPy alone."""

import zipfile
from pathlib import Path
from typing import Any

import jax
import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.runs.atomic import replacing
from graphst_jax.training.step import State


def save_checkpoint(folder: Path, state: State) -> None:
    folder.mkdir(exist_ok=True)
    with replacing(folder / f"step_{int(state.step):09d}.npz") as file:
        np.savez(file, allow_pickle=False, **by_name(jax.device_get(state)))


def latest_checkpoint(folder: Path) -> Path | None:
    return max(folder.glob("step_*.npz"), default=None)


def load_checkpoint(path: Path, like: State) -> State:
    """The saved state, which must have the arrays and shapes of `like`."""
    expected = by_name(like)
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            saved = dict(archive)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged. Delete it to resume from the one before.") from error
    if {n: a.shape for n, a in saved.items()} != {n: a.shape for n, a in expected.items()}:
        raise InputError(f"{path} holds the weights of another model. Choose a new --out.")
    return jax.device_put(jax.tree.unflatten(jax.tree.structure(like), map(saved.get, expected)))


def by_name(tree: Any) -> dict[str, np.ndarray]:
    return {
        jax.tree_util.keystr(path, simple=True, separator="/"): leaf
        for path, leaf in jax.tree.leaves_with_path(tree)
    }

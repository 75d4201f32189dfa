"""NumPy files, which are never unpickled."""

from pathlib import Path

import numpy as np

from graphst_jax.errors import InputError


def open_array(path: Path) -> np.ndarray:
    """Mapped and not read, so that one past a limit can be refused by its shape."""
    try:
        return np.asarray(np.load(path, mmap_mode="c", allow_pickle=False))
    except (ValueError, EOFError, OSError) as error:
        raise InputError(
            f"{path} is not a NumPy array of numbers; save it with np.save."
        ) from error

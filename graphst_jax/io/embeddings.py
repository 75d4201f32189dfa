"""Embeddings as an archive for programs and a table for people."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from graphst_jax.io import atomic
from graphst_jax.io.csv_files import write_csv


def write_embeddings(folder: Path, ids: Sequence[str], embeddings: np.ndarray) -> None:
    """Writes embeddings.npz and embeddings.csv."""
    with atomic.replacing(folder / "embeddings.npz") as file:
        np.savez(file, ids=np.array(ids, str), embeddings=embeddings, allow_pickle=False)
    header = ["id", *(f"e{column}" for column in range(embeddings.shape[1]))]
    rows = ([id, *row] for id, row in zip(ids, embeddings, strict=True))
    write_csv(folder / "embeddings.csv", header, rows)

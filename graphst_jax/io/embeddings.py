"""Embeddings as an archive for programs and a table for people."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from graphst_jax.io import atomic


def write_embeddings(folder: Path, ids: Sequence[str], embeddings: np.ndarray) -> None:
    """Writes embeddings.npz and embeddings.csv."""
    with atomic.replacing(folder / "embeddings.npz") as file:
        np.savez(file, ids=np.array(ids, str), embeddings=embeddings, allow_pickle=False)
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(["id", *(f"e{column}" for column in range(embeddings.shape[1]))])
    writer.writerows([as_text(id), *row] for id, row in zip(ids, embeddings, strict=True))
    atomic.write_text(folder / "embeddings.csv", table.getvalue())


def as_text(cell: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    formula = re.match(r"\s*[=+\-@]|[\t\r]", cell) and not re.fullmatch(r"[+-]?\d+(\.\d+)?", cell)
    return f"'{cell}" if formula else cell

"""Tables that are safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from graphst_jax.runs import atomic


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = io.StringIO()
    csv.writer(table).writerows(
        [as_text(cell) if isinstance(cell, str) else cell for cell in row]
        for row in (header, *rows)
    )
    atomic.write_text(path, table.getvalue())


def as_text(cell: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    formula = re.match(r"\s*[=+\-@]|[\t\r]", cell) and not re.fullmatch(r"[+-]?\d+(\.\d+)?", cell)
    return f"'{cell}" if formula else cell

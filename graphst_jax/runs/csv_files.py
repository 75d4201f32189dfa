"""Tables that are safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from graphst_jax.names import for_spreadsheet
from graphst_jax.runs import atomic


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = io.StringIO()
    csv.writer(table).writerows(
        [for_spreadsheet(cell) if isinstance(cell, str) else cell for cell in row]
        for row in (header, *rows)
    )
    atomic.write_text(path, table.getvalue())

"""Users' names for regions, nodes and categories: matching them, and listing them in messages."""

import collections
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_CENSUS_PREFIX = re.compile(r"^\d{3}[0-9a-z]{4}us(?=\d)")


def folded(text: str) -> str:
    """A label without its letter case, extra spaces, final period and choice of Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")


def id_key(text: str) -> str:
    """What all spellings of an id share: 8, 8.0 and 008; Soho and SOHO; 1400000US36 and 36."""
    text = _CENSUS_PREFIX.sub("", folded(text))
    number = re.fullmatch(r"0*(\d+?)(?:[.,](\d*?)0*)?", text)
    return ".".join(filter(None, number.groups())) if number else text


def rows_of(names: Iterable[str], ids: Sequence[str]) -> np.ndarray:
    """Each name's place in `ids`, or −1: by its spelling, or a looser one that only one has."""
    keys = list(map(id_key, ids))
    counts = collections.Counter(keys)
    loose = {key: row for row, key in enumerate(keys) if counts[key] == 1}
    exact = {for_spreadsheet(id): row for row, id in enumerate(ids)}
    exact |= {id: row for row, id in enumerate(ids)}
    return np.array([exact[n] if n in exact else loose.get(id_key(n), -1) for n in names], int)


def for_spreadsheet(cell: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    is_number = re.fullmatch(r"[+-]?\d+(\.\d+)?", cell)
    return f"'{cell}" if _FORMULA.match(cell) and not is_number else cell


def from_spreadsheet(cell: str) -> str:
    """Undoes `for_spreadsheet`."""
    return cell[1:] if cell.startswith("'") and for_spreadsheet(cell[1:]) == cell else cell


def listed(names: Sequence[str], most: int = 8) -> str:
    """The first few names, for a message."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(str(name)) for name in names[:most]) + more


def counted(count: float, one: str, several: str = "") -> str:
    """Such as "1 POI" and "1,200 POIs"."""
    noun = one if round(count) == 1 else several or f"{one}s"
    return f"{count:,.0f} {noun}"

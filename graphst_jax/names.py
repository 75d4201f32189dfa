"""Users' names for regions, nodes and categories: matching them, and listing them in messages."""

import collections
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

_LISTED = 8


def folded(text: str) -> str:
    """A label without its letter case, extra spaces, final period and choice of Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")


def id_key(text: str) -> str:
    """What all spellings of an id share: 8, 8.0 and 008; Soho and SOHO."""
    text = folded(text)
    number = re.fullmatch(r"0*(\d+?)(?:[.,](\d*?)0*)?", text)
    return ".".join(filter(None, number.groups())) if number else text


def rows_of(names: Iterable[str], ids: Sequence[str]) -> np.ndarray:
    """Each name's place in `ids`, or −1: by its spelling, or a looser one that only one has."""
    keys = list(map(id_key, ids))
    counts = collections.Counter(keys)
    loose = {key: row for row, key in enumerate(keys) if counts[key] == 1}
    # A spreadsheet-safe table puts an apostrophe before an id such as =1+1.
    exact = {f"'{id}": row for row, id in enumerate(ids)} | {id: row for row, id in enumerate(ids)}
    return np.array([exact[n] if n in exact else loose.get(id_key(n), -1) for n in names], int)


def listed(names: Sequence[str]) -> str:
    """The first few names, for a message."""
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(map(repr, names[:_LISTED])) + more

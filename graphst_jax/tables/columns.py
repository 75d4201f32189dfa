"""What a column means, from the words in its name."""

import functools
import re
import unicodedata
from collections.abc import Sequence, Set

from graphst_jax.tables import vocabulary
from graphst_jax.tables.table import Table

_MEANING = {
    word: meaning for meaning, words in vocabulary.MEANINGS.items() for word in words.split()
}
_LONG_WORD = "|".join(sorted((w for w in _MEANING if len(w) > 1), key=len, reverse=True))
_RUN_TOGETHER = re.compile(f"({_LONG_WORD})((?:{_LONG_WORD})*)")
_STATION_IN_COMPOUND = re.compile(  # a short Latin word would be found by chance
    "|".join(word for word in vocabulary.STATIONS.split() if len(word) > 4 or not word.isascii())
)
_ROLES = frozenset(vocabulary.MEANINGS)


def words(name: str) -> list[str]:
    """The lower-case words of a name, however joined: `PULocationID`, `pulocationid`."""
    name = vocabulary.PUBLISHED_NAMES.get(name.lower(), name)
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
    found = []
    for piece in re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFC", bare)):
        humps = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^A-Z]+", piece)
        found += _known_words(piece) or [w for h in humps for w in _known_words(h) or [h.lower()]]
    return found


@functools.lru_cache(16384)
def meanings(name: str) -> frozenset[str]:
    """The meanings of a name's words. A word with no known meaning stands for itself."""
    found = [_MEANING.get(word, word) for word in words(name) if word != "stop"]
    if "stop" in words(name):  # a station in `from_stop`, but a trip's end in `stop_time`
        found.append("zone" if {"origin", "destination"} & set(found) else "destination")
    return frozenset(found) - {""}


def has_word(name: str, choices: str) -> bool:
    """Whether a name has one of the words in `choices`, a list of the vocabulary."""
    return not set(words(name)).isdisjoint(choices.split())


def names_stations(name: str) -> bool:
    """Whether a column is called after stations, even within a compound: `Ausleihstation`."""
    return has_word(name, vocabulary.STATIONS) or any(map(_STATION_IN_COMPOUND.search, words(name)))


def numbers_rows(name: str) -> bool:
    """Whether a column is called as row numbers are: `index`, `FID`, `Unnamed: 0` or nothing."""
    found = meanings(name)
    return not name or found == {"serial"} or "unnamed" in found or "__index_level" in name


def find(
    table: Table, required: Set[str], allowed: Set[str] = frozenset(), *, strict: bool = False
) -> list[int]:
    """The best columns with every `required` meaning, and no other known one unless `allowed`.

    The best have the fewest unknown words; if `strict`, they have none.
    """
    unknown = {}
    for column, name in enumerate(table.columns):
        found = meanings(name)
        if required <= found and found & _ROLES <= required | allowed:
            unknown[column] = len(found - _ROLES - allowed)
    fewest = 0 if strict else min(unknown.values(), default=0)
    best = [column for column, count in unknown.items() if count == fewest]
    return [c for c in best if not has_word(table.columns[c], vocabulary.LOOSE_ENDS)] or best


def only(table: Table, columns: Sequence[int], what: str, flag: str) -> int | None:
    """The one candidate, None if there is none, and an error if there are several."""
    if len(columns) > 1:
        raise table.error(f"{what} could be any of {table.names(columns)}; choose with --{flag}.")
    return columns[0] if columns else None


def named(table: Table, names: str, flag: str, *, most: int = 1) -> tuple[int, ...]:
    """The columns that a flag names, in any letter case: one, or up to `most` between commas."""
    parts = [names] if names in table.columns or most == 1 else names.split(",", most - 1)
    folded = [name.casefold() for name in table.columns]
    columns = []
    for part in map(str.strip, parts):
        if part.casefold() not in folded:
            raise table.error(f"there is no column {part!r}, which --{flag} names.")
        exact = part in table.columns
        columns.append(table.columns.index(part) if exact else folded.index(part.casefold()))
    return tuple(columns)


def _known_words(piece: str) -> list[str]:
    rest, found = piece.lower(), []
    while match := _RUN_TOGETHER.fullmatch(rest):
        found.append(match[1])
        rest = match[2]
    return found

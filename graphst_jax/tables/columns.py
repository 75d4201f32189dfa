"""What a column means, from the words in its name."""

import re
from collections.abc import Sequence, Set

from graphst_jax.tables.table import Table

_SYNONYMS = {
    "origin": "origin orig pickup pick pu start started starting begin from source src departure "
    "depart o",
    "destination": "destination dest dst dropoff drop do end ended ending stop finish to target "
    "arrival arrive d",
    "longitude": "longitude lon lng long x easting",
    "latitude": "latitude lat y northing",
    "geometry": "geometry geom wkt wkb shape polygon boundary point",
    "date": "date day",
    "time": "time datetime timestamp ts dt hour at",
    "zone": "zone region area location loc tract district cell block taz ward zip zipcode geoid "
    "neighborhood neighbourhood community station",
    "id": "id code number numbe num no key",
    "serial": "objectid fid gid oid index",
    "name": "name label",
    "category": "category categories cat fclass amenity",
    "type": "type class kind facility tag offense offence",
    "count": "count counts cnt n trips rides journeys flow flows volume weight pois",
    "duration": "duration",
    "price": "price prices",
    # Words that say nothing about a column's role.
    "": "trip ride journey poi venue place tpep lpep up off of the centroid coord coords "
    "coordinate local utc main primary census taxi",
}
_MEANING = {word: meaning for meaning, words in _SYNONYMS.items() for word in words.split()}
_LONG_WORD = "|".join(sorted((w for w in _MEANING if len(w) > 1), key=len, reverse=True))
_RUN_TOGETHER = re.compile(f"({_LONG_WORD})((?:{_LONG_WORD})*)")
_ROLES = frozenset(_SYNONYMS)


def words(name: str) -> list[str]:
    """The lower-case words of a name, however joined: `PULocationID`, `pulocationid`."""
    found = []
    for piece in re.findall(r"[^\W\d_]+|\d+", name):
        humps = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^A-Z]+", piece)
        found += _known_words(piece) or [w for h in humps for w in _known_words(h) or [h.lower()]]
    return found


def meanings(name: str) -> frozenset[str]:
    """The meanings of a name's words. A word with no known meaning stands for itself."""
    return frozenset(_MEANING.get(word, word) for word in words(name)) - {""}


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
    return [column for column, count in unknown.items() if count == fewest]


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

"""The one parser of numbers, however people wrote them.

Only a cell such as 1.234 or 1,234 has two readings. Its column settles it, or else the rest of
the file, or else the file's format. If none does, the user is asked.
"""

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.tables import cells
from graphst_jax.tables.columns import meanings
from graphst_jax.tables.table import Table, literal

_MARKS = {"point": ".", "comma": ","}
_DOUBTFUL = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
_COLUMNS_AT_ONCE = 250
_NO_AMOUNTS = {"id", "zone", "name", "date", "time"}


def number_sql(table: Table, column: int) -> str:
    """SQL for a column as numbers; NULL where it has none."""
    if not table.is_text(column):
        return f"try_cast(c{column} AS DOUBLE)"
    return _parsed(f"c{column}", decimal_mark(table, [column]))


def measure_sql(table: Table, column: int) -> str:
    """As `number_sql`, but also NULL where the user has declared a gap."""
    return _without_declared(table, number_sql(table, column))


def is_gap_sql(table: Table, cell: str) -> str:
    """SQL for whether a cell of text is blank, a word such as N/A, or a declared gap."""
    text = f"trim({cell}::VARCHAR, ' \t\u00a0')"
    declared = ", ".join(literal(value.lower()) for value in ["", *table.options.gap_values])
    return (
        f"coalesce(regexp_full_match({text}, '{cells.GAP}') OR lower({text}) IN ({declared}), true)"
    )


def holds_numbers(table: Table, column: int) -> bool:
    return table.mostly(column, cells.is_number)


def read_numbers(table: Table, columns: Sequence[int], advice: str) -> np.ndarray:
    """(rows, columns), NaN in gaps. Any other text is an error, which ends in `advice`."""
    mark = decimal_mark(table, columns)
    values = np.empty((table.size, len(columns)))
    for start, group in _groups(columns):
        is_text = any(map(table.is_text, group))
        number = _parsed("cell", mark) if is_text else "cell"
        stacked = _stacked(table, group, "VARCHAR" if is_text else "DOUBLE")
        (block,) = stacked.arrays([_without_declared(table, number)])
        values[:, start : start + len(group)] = block.reshape(-1, len(group))
        if np.isnan(block).any():
            check_numbers(table, group, advice)
    return values


def check_numbers(table: Table, columns: Sequence[int], advice: str) -> None:
    """Refuses a cell that is neither a number nor a gap."""
    written = [c for c in columns if table.is_text(c) or not holds_numbers(table, c)]
    written = [c for c in written if table.types[c] != "BOOLEAN"]
    if not written:
        return
    stacked = _stacked(table, written)
    is_bad = f"cell NOTNULL AND {_parsed('cell', '.')} ISNULL AND NOT {is_gap_sql(table, 'cell')}"
    if found := stacked.rows("cell", f"WHERE {is_bad} LIMIT 1"):
        ((cell,),) = found
        (is_it,) = stacked.arrays([f"coalesce(cell = {literal(cell)}, false)"])
        row, place = divmod(int(is_it.argmax()), len(written))
        raise InputError(
            f"{table.name}: column {table.names([written[place]])} holds {cell[:40]!r} in data row "
            f"{row + 1:,}, which is not a number. If it stands for a gap, say so with --missing. "
            f"{advice}"
        )


def decimal_mark(table: Table, columns: Sequence[int]) -> str:
    """The decimal mark of `columns`, "." or ","."""
    if table.options.decimal != "auto":
        return _MARKS[table.options.decimal]
    written = tuple(filter(table.is_text, columns))
    has_three_digits = r"regexp_matches(cell, '[.,．，٫]\pN{3}(\PN|$)')"
    doubtful = _first(table, written, has_three_digits, _matches("cell", _DOUBTFUL))
    if doubtful is None:
        return "."
    own = _proofs(table, written)
    proofs = own or _proofs(table, _amount_columns(table))
    if len(proofs) == 1:
        ((mark, proof),) = proofs.items()
        reason = f"as {proof!r} shows"
    elif not proofs and table.usual_mark:
        mark, reason = table.usual_mark, "as is usual in this format"
    else:
        clash = f", and it has both {proofs['.']!r} and {proofs[',']!r}" if proofs else ""
        raise InputError(
            f"{table.name}: {doubtful!r} in {table.names(written)} could be thousands or a "
            f"fraction{clash}. Name the decimal mark with --decimal=point or --decimal=comma."
        )
    is_said = any(note.startswith(f"{table.name}: the decimal mark") for note in table.notes)
    if not (is_said or (own and mark in doubtful)):
        word = "point" if mark == "." else "comma"
        kind = "is a fraction" if mark in doubtful else "has a thousands separator"
        table.say(f"the decimal mark is the {word}, {reason}, so {doubtful!r} {kind}.")
    return mark


def _amount_columns(table: Table) -> tuple[int, ...]:
    """An id such as 5379.10, or a time such as 7.30, says nothing of how amounts are written."""
    return tuple(
        column
        for column, name in enumerate(table.columns)
        if table.is_text(column) and holds_numbers(table, column)
        if not (meanings(name) and meanings(name) <= _NO_AMOUNTS)
    )


@functools.lru_cache(8)
def _proofs(table: Table, columns: tuple[int, ...]) -> dict[str, str]:
    """For each decimal mark, a cell that is a number under it alone."""
    found = {}
    for mark, other, quick in ((".", ",", "true"), (",", ".", "try_cast(cell AS DOUBLE) ISNULL")):
        fits, fits_other = (_matches("cell", cells.number_pattern(each)) for each in (mark, other))
        quick += r" AND regexp_matches(cell, '[.,．，٫]\pN')"
        if cell := _first(table, columns, quick, f"{fits} AND NOT {fits_other}"):
            found[mark] = cell
    return found


def _first(table: Table, columns: Sequence[int], quick: str, slow: str) -> str | None:
    """The first cell that meets both conditions. Only those that meet `quick` are parsed."""
    for _, group in _groups(columns):
        condition = f"WHERE CASE WHEN {quick} THEN {slow} END LIMIT 1"
        if found := _stacked(table, group).rows("trim(cell)", condition):
            return found[0][0]
    return None


def _groups(columns: Sequence[int]) -> Iterator[tuple[int, Sequence[int]]]:
    for start in range(0, len(columns), _COLUMNS_AT_ONCE):
        yield start, columns[start : start + _COLUMNS_AT_ONCE]


def _stacked(table: Table, columns: Sequence[int], kind: str = "VARCHAR") -> Table:
    """All cells of `columns` in one column called `cell`, row by row."""
    row = [
        # Through DOUBLE, so that a typed 1.137 or true is no text to be guessed at.
        f"c{c}" if table.is_text(c) else _typed_cell(table, c, kind)
        for c in columns
    ]
    cell = row[0] if len(row) == 1 else f"unnest([{', '.join(row)}])"
    return table.selecting(f"{cell} AS cell")


def _typed_cell(table: Table, column: int, kind: str) -> str:
    number = f"try_cast(c{column} AS DOUBLE)"
    if kind == "DOUBLE":
        return number
    return f"coalesce(format('{{:.17e}}', {number}), c{column}::VARCHAR)"


def _plain(cell: str) -> str:
    written, meant = ("".join(side) for side in zip(*cells.PLAIN_CHARACTERS.items(), strict=True))
    bare = f"regexp_replace(trim({cell}), '{cells.CURRENCY_WORDS}', '')"
    plain = f"trim(translate({bare}, {literal(written)}, {literal(meant)}))"
    return rf"regexp_replace({plain}, '{cells.ACCOUNTING_NEGATIVE}', '-\1')"


def _matches(cell: str, pattern: str) -> str:
    return f"regexp_full_match({_plain(cell)}, '{pattern}')"


def _parsed(cell: str, mark: str) -> str:
    """A cell that is no number under `mark` is read under the other: 1,5 can only be a fraction."""
    readings = {
        ".": f"translate({_plain(cell)}, ', ', '')",
        ",": f"translate({_plain(cell)}, ',. ', '.')",
    }
    cases = " ".join(
        f"WHEN {_matches(cell, cells.number_pattern(each))} THEN try_cast({readings[each]} AS "
        "DOUBLE)"
        for each in sorted(readings, key=lambda each: each != mark)
    )
    quick = f"try_cast({cell} AS DOUBLE)"
    if mark == ",":
        quick = (
            f"CASE WHEN NOT contains({cell}, '.') THEN try_cast(replace({cell}, ',', '.') AS "
            "DOUBLE) END"
        )
    return f"coalesce({quick}, CASE {cases} END)"


def _without_declared(table: Table, number: str) -> str:
    codes = []
    for value in table.options.gap_values:
        try:
            codes.append(f"'{float(value)}'::DOUBLE")
        except ValueError:
            continue  # a word, which is no number anyway
    return f"CASE WHEN {number} NOT IN ({', '.join(codes)}) THEN {number} END" if codes else number

"""What a single cell looks like. The patterns serve both Python and DuckDB."""

import functools
import re

CURRENCIES = "$€£¥￥₹₩₽₺₪₫₴฿円元원"
_CURRENCY_CODES = "USD|EUR|GBP|CHF|SEK|NOK|DKK|PLN|CZK|BRL|INR|JPY|CNY|kr[.]?|zł|Kč|Ft|Rs[.]?"
CURRENCY_WORDS = rf"^(R|US|[ACS]|HK|NZ)[$]|^({_CURRENCY_CODES}) | ({_CURRENCY_CODES})$"
_GAP_WORDS = ["na", "#?n/a", "nan", "null", "none", "missing", "<na>", "[-.?\u2013\u2014]+"]
_GAP_WORDS += ["[(]x[)]", "[*]+"]  # the US Census's
_GAP_WORDS += [":", r"\\N", "n[.]a[.]?", "k[.]a[.]?", "#nv"]  # Eurostat's, databases' and German
_FORMULA_ERRORS = "#(div/0!|value!|ref!|num!|null!|name[?])"  # a spreadsheet's cells with no value
GAP = f"(?i)[{CURRENCIES} ]*({'|'.join(_GAP_WORDS)}|{_FORMULA_ERRORS})"
ACCOUNTING_NEGATIVE = r"^\( *(.*[0-9]) *\)$"
"""(1.5) is −1.5. A minus at the end is not read: in the US Census's tables it means "or less"."""

WKT = r"(?i)(srid=\d+;)?(multi)?(point|polygon)\s*z?m?\s*\("

PLAIN_CHARACTERS = {
    **dict(zip("０１２３４５６７８９．，－", "0123456789.,-", strict=True)),
    **dict(zip("٠١٢٣٤٥٦٧٨٩٫٬", "0123456789. ", strict=True)),
    **dict.fromkeys("'\u2019\u00a0\u202f\u2009\t", " "),
    "\u2212": "-",
    **dict.fromkeys(CURRENCIES + "%", ""),
}
"""What each character of a number stands for. Those that stand for nothing come last."""

_TO_PLAIN = str.maketrans(PLAIN_CHARACTERS)
_DATE = (
    r"(\d{1,4}([-/.] ?)\w+\2\d{1,4}|\d{4}[-/]\d\d?$|\d\d?/\d{4}$|\d{4} ?[年년]|\d{8}[T ]\d)"
    r"|.*\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b.* \d{4}\b"
)
_CLOCK = r"(.*[\sT])?\d\d?[:h時时]\d\d"


def number_pattern(mark: str) -> str:
    """A number whose decimal mark is `mark`. The other mark, or a space, may group its digits."""
    other = "," if mark == "." else "."
    thousands = rf"[1-9]\d{{0,2}}([{other}]\d{{3}})+|[1-9]\d{{0,2}}( \d{{3}})+"
    lakhs = r"|[1-9]\d?(,\d\d)+,\d{3}" if mark == "." else ""
    plain = rf"(\d+([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?"
    return rf"[-+]?({plain}|({thousands}{lakhs})([{mark}]\d+)?)"


_NUMBER = re.compile(f"{number_pattern('.')}|{number_pattern(',')}")
_CURRENCY_WORDS = re.compile(CURRENCY_WORDS)
_ACCOUNTING_NEGATIVE = re.compile(ACCOUNTING_NEGATIVE)
_GAP = re.compile(GAP)
_remembered = functools.lru_cache(4096)  # a wide table's cells are asked about again and again


@_remembered
def is_number(cell: str) -> bool:
    plain = _CURRENCY_WORDS.sub("", cell).translate(_TO_PLAIN).strip()
    return bool(_NUMBER.fullmatch(_ACCOUNTING_NEGATIVE.sub(r"-\1", plain)))


def is_whole_number(cell: str) -> bool:
    return bool(re.fullmatch(r"\d+(\.0+)?", cell))


def is_gap(cell: str) -> bool:
    return not cell or bool(_GAP.fullmatch(cell))


@_remembered
def is_date(cell: str) -> bool:
    """A date or a month, with or without a time of day."""
    return not is_number(cell) and bool(re.match(_DATE, cell, re.IGNORECASE))


def has_clock(cell: str) -> bool:
    return bool(re.match(_CLOCK, cell))


def is_geometry(cell: str) -> bool:
    return bool(re.match(WKT, cell))


def is_datum(cell: str) -> bool:
    """A number, a time or a geometry, as opposed to a word."""
    return is_number(cell) or is_date(cell) or has_clock(cell) or is_geometry(cell)

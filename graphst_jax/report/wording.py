"""Numbers and file names as a reader wants them."""

import math
import re

import numpy as np

# A folder's name may hold spaces, but not the end of a file's name or of a clause.
_FOLDER = r"(?:(?!\.\w+['\")]?[\s,;]|[:,;]\s|\s['\"]?[/\\])[^/\\])+[/\\]"
_FOLDERS = re.compile(rf"""(?:^|(?<=[\s'"(=\[]))(?:[A-Za-z]:[/\\]|~?/|\\\\)(?!\s)(?:{_FOLDER})+""")
# The notes in folders of format 1 count as in "1 row(s)".
_SOME = re.compile(r"(?P<words>(?P<one>(?<![\d,.])1 (?:\w+ )?)?\b[a-z]+)\(s\)(?P<verb> have)?")


def number(value: float) -> str:
    """Three significant digits, or the whole number if that has more."""
    if not np.isfinite(value):
        return "–"
    text = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return text.replace("-", "−")


def interval(low: float, high: float) -> str:
    """Both ends to the same decimal place: "0 to 103", where `number` alone gives 0.0094."""
    largest = max(abs(low), abs(high))
    decimals = max(0, 2 - math.floor(math.log10(largest))) if 0 < largest < math.inf else 0
    return " to ".join(number(round(float(end), decimals) or 0) for end in (low, high))


def plain(note: object) -> str:
    """A note fit to be passed around: paths cut down to file names, and "1 row(s)" resolved."""
    return _SOME.sub(_resolved, _FOLDERS.sub("", str(note)))


def _resolved(match: re.Match[str]) -> str:
    if match["one"]:
        return match["words"] + (" has" if match["verb"] else "")
    return f"{match['words']}s{match['verb'] or ''}"

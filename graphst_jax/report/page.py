"""One offline HTML file from a template, its scripts and its data."""

import base64
import gzip
import json
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from numpy.typing import ArrayLike
from xstatic.pkg import leaflet

from graphst_jax.report.wording import counted, number, plain

_HERE = Path(__file__).parent
_DIGITS = 5


def render(template: str, data: dict[str, Any], **values: Any) -> str:
    """The page, with `values` escaped in its text, and `data` packed for its scripts."""
    folders = [_HERE / "templates", _HERE / "scripts", leaflet.BASE_DIR]
    loader = jinja2.FileSystemLoader(folders)
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters.update(counted=counted, number=number, plain=plain)
    environment.globals["source"] = lambda name: loader.get_source(environment, name)[0]
    return environment.get_template(template).render(packed=_packed(data), **values)


def rounded(values: ArrayLike) -> list[float | None]:
    """Numbers for the scripts, with no more digits than a page shows, and None for a gap."""
    return [_rounded(value) for value in np.asarray(values, float).tolist()]


def _rounded(value: float) -> float | None:
    if not np.isfinite(value):
        return None
    if value.is_integer() or abs(value) >= 10**_DIGITS:
        return round(value)
    return float(f"{value:.{_DIGITS}g}")


def _packed(data: dict[str, Any]) -> str:
    """JSON, gzipped and in base 64: a third of the size, and no user's text can end the script."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False, default=lambda x: x.tolist())
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=4, mtime=0)).decode()

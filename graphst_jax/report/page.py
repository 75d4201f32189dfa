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

from graphst_jax.names import counted
from graphst_jax.report.wording import interval, number, plain

_HERE = Path(__file__).parent
_DIGITS = 5


def render(template: str, data: dict[str, Any], **values: Any) -> str:
    """The page, with `values` escaped in its text, and `data` packed for its scripts."""
    folders = [_HERE / "templates", _HERE / "scripts", leaflet.BASE_DIR]
    loader = jinja2.FileSystemLoader(folders)
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters.update(counted=counted, interval=interval, number=number, plain=plain)
    environment.globals["source"] = lambda name: loader.get_source(environment, name)[0]
    return environment.get_template(template).render(packed=_packed(data), **values)


def rounded(values: ArrayLike) -> list[float | None]:
    """Numbers for the scripts, with no more digits than a page shows, and None for a gap."""
    numbers = np.asarray(values, float)
    is_known = np.isfinite(numbers)
    numbers = np.where(is_known, numbers, 0)
    decimals = _DIGITS - np.ceil(np.log10(np.abs(numbers).clip(1e-30)))
    scale = 10 ** decimals.clip(0)
    return np.where(is_known, (numbers * scale).round() / scale, np.array(None)).tolist()


def _packed(data: dict[str, Any]) -> str:
    """JSON, gzipped and in base 64: a third of the size, and no user's text can end the script."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False, default=lambda x: x.tolist())
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=4, mtime=0)).decode()

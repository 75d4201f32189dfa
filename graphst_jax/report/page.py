"""What both reports share: the template engine, the plots and their script, and loss curves."""

from collections.abc import Mapping, Sequence
from typing import Any

import jinja2
import numpy as np

_CURVE_POINTS = 2000


def render(
    template: str,
    *,
    metrics: Sequence[Mapping[str, float]],
    plots: Mapping[str, Any] | None = None,
    **values: Any,
) -> str:
    """The page, with every value escaped. The template places each Bokeh plot by its name."""
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {}  # Bokeh defines a model where it first occurs
    curves = _curves(metrics) if metrics else {}
    plots = {**(plots or {}), **curves}
    library, items = "", {}
    if plots:
        from bokeh import embed, resources  # slow to import, and not every page has a plot

        library = resources.Resources("inline", components=["bokeh"], log_level="warn").render_js()
        items = {name: embed.json_item(plot) for name, plot in plots.items()}
    page = environment.get_template(template)
    return page.render(library=library, plots=items, curves=list(curves), **values)


def _curves(metrics: Sequence[Mapping[str, float]]) -> dict[str, Any]:
    from bokeh import plotting

    shown = metrics[:: -(-len(metrics) // _CURVE_POINTS)]
    columns = {name: np.array([line[name] for line in shown], np.float32) for name in shown[0]}
    steps, panels = columns.pop("step"), {}
    for index, (name, values) in enumerate(columns.items()):
        panel = panels[f"curve-{index}"] = plotting.figure(
            title=name, height=190, sizing_mode="stretch_width", tools="", toolbar_location=None
        )
        panel.line(steps, values)
    return panels

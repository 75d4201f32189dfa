"""What both reports share: the template engine, pictures and loss curves."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import jinja2

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def render(template: str, *, metrics: Sequence[Mapping[str, float]], **values: Any) -> str:
    """The page, with every value escaped."""
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)
    curves = png(_curves(metrics)) if metrics else None
    return environment.get_template(template).render(curves=curves, **values)


def _curves(metrics: Sequence[Mapping[str, float]]) -> "Figure":
    from matplotlib.figure import Figure  # slow to import, and not every page has a plot

    names = [name for name in metrics[0] if name != "step"]
    rows = -(-len(names) // 3)
    figure = Figure(figsize=(10, 2.3 * rows), layout="constrained")
    for position, name in enumerate(names, 1):
        axes = figure.add_subplot(rows, 3, position)
        axes.plot([line["step"] for line in metrics], [line[name] for line in metrics], lw=1)
        axes.set_title(name, parse_math=False)
        axes.set_xlabel("step")
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def png(figure: "Figure") -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()

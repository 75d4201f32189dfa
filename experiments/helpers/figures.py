"""How every study shows its results."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from absl import flags
from matplotlib.axes import Axes
from matplotlib.figure import Figure


def plot_curves(axes: Axes, x: Sequence[float], curves: dict[str, np.ndarray]) -> None:
    """A line per method through the mean of its (x, seeds) values, in a band of their range."""
    for name, values in curves.items():
        (line,) = axes.plot(x, values.mean(axis=1), label=name, lw=1.3)
        low, high = values.min(axis=1), values.max(axis=1)
        axes.fill_between(x, low, high, color=line.get_color(), alpha=0.12, lw=0)
    axes.spines[["top", "right"]].set_visible(False)


def publish(values: flags.FlagValues, name: str, figure: Figure, rows: list[list[str]]) -> None:
    """Prints the table, whose first row is its header, and saves it beside the figure."""
    out = Path(values.out)
    out.mkdir(parents=True, exist_ok=True)
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    (out / f"{name}.md").write_text(table)
    figure.savefig(out / f"{name}.png", dpi=110)
    print(f"{table}Wrote {out / name}.png and .md")

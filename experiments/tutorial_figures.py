"""Runs the code of a tutorial in docs/, prints its output, and redraws its pictures.

GRAPHST_DATA=DIR python experiments/tutorial_figures.py analysts
python experiments/tutorial_figures.py researchers

The first needs Chromium, on the PATH or named by CHROMIUM, and the second tensorboardX.
"""

import contextlib
import functools
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import jax
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

import graphst_jax as gj

DOCS = Path(__file__).resolve().parents[1] / "docs"
DOWNLOADS = ("chicago-raw/regions/*", "chicago-raw/poi/*", "chicago-raw/trips/*", "monaco/*.pbf")
PAGES = {
    "types": "answers/types",
    "rent": "answers/rent",
    "change": "answers/change",
    "chicago-types": "answers/chicago-types",
    "demand": "answers/demand",
    "monaco": "runs/monaco",
}


def run_tutorial(name: str) -> dict[str, Any]:
    """Runs its blocks in order in the working directory, and returns what they defined."""
    text = (DOCS / f"tutorial-{name}.md").read_text().replace("\\\n", "")
    defined: dict[str, Any] = {}
    for language, block in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(block, defined)
            continue
        for line in block.splitlines():
            print(f"$ {line}", flush=True)
            program, *arguments = shlex.split(line)
            module = ["-m", "graphst_jax"] if program == "graphst" else []
            subprocess.run([sys.executable, *module, *arguments], check=True)
    return defined


def analysts() -> None:
    if not (data := os.environ.get("GRAPHST_DATA")):
        sys.exit(__doc__)
    for file in (file for each in DOWNLOADS for file in Path(data, "city").glob(each)):
        shutil.copy(file, ".")
    run_tutorial("analysts")
    with sync_playwright() as playwright:
        path = os.environ.get("CHROMIUM") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1000, "height": 640})
        for name, result in PAGES.items():
            page.goto(Path(result, "report.html").resolve().as_uri())
            page.wait_for_selector("body[data-drawn]")
            page.locator("#explorer").screenshot(path=DOCS / f"images/tutorial-{name}.png")


def researchers() -> None:
    shutil.copytree(DOCS.parent / "examples", "examples")
    sys.path.insert(0, "")
    metrics = pd.DataFrame(run_tutorial("researchers")["result"].metrics).set_index("step")
    draw("terms", metrics[["adversarial", "restore"]], "Squared error")

    example = SimpleNamespace(**runpy.run_path("examples/attack_your_graph.py"))

    def accuracy(weights: jax.Array, features: float) -> float:
        budget = example.budget._replace(features=features)
        loss = functools.partial(example.loss, weights)
        attacked = gj.attack(loss, example.graph, jax.random.key(1), budget, undirected=True)
        return example.accuracy(weights, attacked)

    bounds = pd.Index(np.linspace(0, 0.8, 9), name="The most that a feature may move")
    curves = {name: [accuracy(w, x) for x in bounds] for name, w in example.trained.items()}
    draw("attack", pd.DataFrame(curves, bounds), "Share of nodes classed rightly")


def draw(name: str, curves: pd.DataFrame, measure: str) -> None:
    figure = Figure((6.4, 3), layout="constrained")
    axes = curves.plot(ax=figure.subplots(), ylabel=measure, ylim=(0, None), style=["-", "--"])
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / f"images/tutorial-{name}.png", dpi=100)


if __name__ == "__main__":
    tutorials = {"analysts": analysts, "researchers": researchers}
    if len(sys.argv) != 2 or sys.argv[1] not in tutorials:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        tutorials[sys.argv[1]]()

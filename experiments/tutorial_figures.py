"""Runs the commands of docs/tutorial-analysts.md, prints their output, and redraws its pictures.

GRAPHST_DATA=DIR python experiments/tutorial_figures.py

It needs Chromium, on the PATH or named by CHROMIUM.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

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


def run_tutorial(folder: Path) -> None:
    text = (DOCS / "tutorial-analysts.md").read_text().replace("\\\n", "")
    for language, block in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            subprocess.run([sys.executable, "-c", block], cwd=folder, check=True)
            continue
        for line in block.splitlines():
            print(f"$ {line}", flush=True)
            arguments = shlex.split(line)[1:]
            subprocess.run(
                [sys.executable, "-m", "graphst_jax", *arguments], cwd=folder, check=True
            )


def draw_pages(folder: Path) -> None:
    with sync_playwright() as playwright:
        path = os.environ.get("CHROMIUM") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1000, "height": 640})
        for name, result in PAGES.items():
            page.goto((folder / result / "report.html").as_uri())
            page.wait_for_selector("body[data-drawn]")
            page.locator("#explorer").screenshot(path=DOCS / f"images/tutorial-{name}.png")


def main() -> None:
    if not (data := os.environ.get("GRAPHST_DATA")):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        for file in (file for each in DOWNLOADS for file in Path(data, "city").glob(each)):
            shutil.copy(file, scratch)
        run_tutorial(Path(scratch))
        draw_pages(Path(scratch))


if __name__ == "__main__":
    main()

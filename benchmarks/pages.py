"""The size of each kind of page at scale, and the seconds that a browser takes to open it.

python benchmarks/pages.py [--regions=20000] [--nodes=3000] [--out=DIR]

It needs Playwright, and Chromium on the PATH or in CHROMIUM. The results are made up, since a
page's cost depends only on their sizes; random numbers are the hardest to compress.
"""

import dataclasses
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import shapely
from absl import flags
from playwright.sync_api import Browser, sync_playwright
from scipy.spatial import KDTree

import graphst_jax as gj
from graphst_jax.analysis.changes import Changes
from graphst_jax.analysis.cluster import cluster
from graphst_jax.analysis.predictions import PredictedLabel, Predictions
from graphst_jax.city.results.embeddings import Embeddings, join_embeddings
from graphst_jax.city.results.rewiring import Rewiring
from graphst_jax.cli import command
from graphst_jax.recovery.graph import Edge, Graph
from graphst_jax.recovery.result import Recovered
from graphst_jax.report.answers import change_report, cluster_report, prediction_report
from graphst_jax.report.city import cities_report, city_report
from graphst_jax.report.network import network_report

DEVICES = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 375, "height": 667}, "is_mobile": True, "has_touch": True},
}
WIDTH, CATEGORIES, ATTRIBUTES, LABELS, CITIES, CORNERS = 128, 200, 20, 5, 100, 100
LINKS_PER_NODE, STEPS = 4, 2000


def made_city(regions: int, rng: np.random.Generator) -> tuple[gj.City, Embeddings]:
    """A city on Earth whose regions have ragged outlines, as census tracts do."""
    city = gj.synthetic_city(regions).to_city(slots=6)
    angles = np.linspace(0, 2 * np.pi, CORNERS, endpoint=False)
    radii = rng.uniform(220, 250, (regions, CORNERS, 1))
    corners = city.coordinates[:, None] + radii * np.column_stack([np.cos(angles), np.sin(angles)])
    city = dataclasses.replace(
        city,
        pois=rng.poisson(0.3, (regions, CATEGORIES)),
        categories=(),
        attributes=rng.lognormal(size=(regions, ATTRIBUTES)),
        polygons=shapely.polygons(corners),
        boundaries=shapely.polygons(corners / 1e5 + [-88.3, 41.5]),
    )
    vectors = (
        rng.normal(size=(regions, WIDTH)) + rng.normal(size=(6, WIDTH))[np.arange(regions) % 6]
    )
    return city, Embeddings.of(city, vectors, {"trips": city.ids[::10]})


def made_predictions(found: Embeddings, rng: np.random.Generator) -> Predictions:
    labels = []
    for index in range(LABELS):
        value, spread, observed = rng.lognormal(size=(3, len(found.ids)))
        observed[::2] = np.nan
        parts = {"prediction": value, "low": value - spread, "high": value + spread}
        parts |= {"probability": value * np.nan, "observed": observed, "far": spread > 4}
        labels.append(PredictedLabel(name=f"label {index}", model="ridge", scores=(), **parts))
    return Predictions(found, tuple(labels))


def made_changes(found: Embeddings, rng: np.random.Generator) -> Changes:
    score = rng.random(len(found.ids))
    return Changes(
        regions=found,
        rank=np.argsort(-score).argsort() + 1,
        score=score,
        changed=score > 0.5,
        p_value=1 - score,
        what=tuple(f"trips rose {each:.0%}" for each in score),
        totals={"trips": tuple(rng.poisson(300, (2, len(score))))},
        distance=score,
    )


def made_network(nodes: int, rng: np.random.Generator) -> Recovered:
    """Links between near nodes, a truth that differs from them, and no positions."""
    points = rng.random((nodes, 2))
    nearest = KDTree(points).query(points, LINKS_PER_NODE + 2)[1]
    edges = [
        Edge(source, target, rng.random(), confidence=rng.random())
        for source, *targets in nearest[:, :-1].tolist()
        for target in targets
    ]
    truth = np.zeros((nodes, nodes), bool)
    truth[nearest[:, :1], nearest[:, 2:]] = True
    series = gj.Series.from_array(rng.normal(size=(STEPS, nodes)))
    graph = Graph(edges, np.zeros((nodes, nodes), np.float32), np.zeros(nodes))
    return Recovered(series.ids, graph, None, truth, None, [], (), measures=(series,))


def makers(regions: int, nodes: int) -> dict[str, Callable[[], str]]:
    rng = np.random.default_rng(0)
    city, found = made_city(regions, rng)
    parts = {f"city {index}": made_city(max(16, regions // CITIES), rng) for index in range(CITIES)}
    cities = {name: city for name, (city, _) in parts.items()}
    joined = join_embeddings({name: own for name, (_, own) in parts.items()})
    predictions, changes = made_predictions(found, rng), made_changes(found, rng)
    clusters, network = cluster(found, 6), made_network(nodes, rng)
    return {
        "city": lambda: city_report(city, found, Rewiring([], []), [], {}),
        "cities": lambda: cities_report(cities, joined, [], {}),
        "predict": lambda: prediction_report(predictions),
        "cluster": lambda: cluster_report(clusters),
        "change": lambda: change_report(changes),
        "network": lambda: network_report(network, {}),
    }


def seconds_in(browser: Browser, device: str, path: Path) -> tuple[float, float]:
    """To open the page, and then to answer a choice, each until its frame is painted."""
    painted = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
    with browser.new_context(offline=True, **DEVICES[device]) as context:
        page = context.new_page()
        started = time.perf_counter()
        page.goto(path.resolve().as_uri())
        page.wait_for_selector("body[data-drawn]")
        page.evaluate(painted)
        opened = time.perf_counter()
        page.dispatch_event("#table a", "click")
        page.evaluate(painted)
        assert page.is_visible("#choice h2")
        return opened - started, time.perf_counter() - opened


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_integer("regions", 20_000, "Regions.", lower_bound=16, flag_values=values)
    flags.DEFINE_integer("nodes", 3000, "A network's nodes.", lower_bound=16, flag_values=values)
    flags.DEFINE_string("out", None, "A folder to keep the pages in.", flag_values=values)


def main(values: flags.FlagValues) -> None:
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    print("| Page | MB | Write, s | Open, s: desktop / phone | Choose, s |\n|" + " --- |" * 5)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = Path(values.out or scratch)
        folder.mkdir(parents=True, exist_ok=True)
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        for name, make in makers(values.regions, values.nodes).items():
            path, started = folder / f"{name}.html", time.perf_counter()
            path.write_text(make(), encoding="utf-8")
            written = time.perf_counter() - started
            times = np.array([seconds_in(browser, device, path) for device in DEVICES])
            opening, choosing = (" / ".join(f"{s:.1f}" for s in column) for column in times.T)
            size = path.stat().st_size / 1e6
            print(f"| {name} | {size:.1f} | {written:.1f} | {opening} | {choosing} |", flush=True)


if __name__ == "__main__":
    command.run(command.Command(__doc__, define, main))

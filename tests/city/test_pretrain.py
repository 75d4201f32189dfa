"""`pretrain` as Python users call it."""

import csv
import dataclasses
import json
import subprocess
import sys

import filelock
import jax
import numpy as np
import optax
import pytest
from refusals import refused

import graphst_jax as gst

SMALL = gst.Config(width=16, steps=6, attack_steps=1)
PAPER = gst.Config.preset("paper", width=16, steps=6, attack_steps=1)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


@pytest.fixture(scope="module")
def finished(town, tmp_path_factory):
    ids = ("<script>alert(1)</script>", "=1+1", "-7", "007", *town.ids[4:])
    city, out = dataclasses.replace(town, ids=ids), tmp_path_factory.mktemp("run")
    return city, out, gst.pretrain(city, SMALL, out=out)


def test_the_seed_decides_the_embeddings(town, finished):
    np.testing.assert_array_equal(gst.pretrain(town, SMALL).embeddings, finished[2].embeddings)
    other = gst.pretrain(town, SMALL, seed=1).embeddings
    assert np.abs(other - finished[2].embeddings).max() > 1e-3  # every seed starts as the same map


def test_the_run_folder_holds_the_result(finished):
    city, out, result = finished
    with np.load(out / "embeddings.npz", allow_pickle=False) as archive:
        assert archive["ids"].tolist() == list(city.ids)
        np.testing.assert_array_equal(archive["embeddings"], result.embeddings)
    np.testing.assert_allclose(result.embeddings.mean(axis=0), 0, atol=1e-6)
    rows = list(csv.reader((out / "embeddings.csv").read_text().splitlines()))[1:]
    np.testing.assert_array_equal(
        np.array([row[1:] for row in rows], np.float32), result.embeddings
    )
    assert list(map(json.loads, (out / "metrics.jsonl").read_text().splitlines())) == result.metrics
    config = json.loads((out / "config.json").read_text())
    assert (config["format_version"], config["versions"]["jax"]) == (2, jax.__version__)
    assert gst.Config(**config["settings"]) == SMALL.replace(learning_rate=2e-3, feature_bound=0.5)


def test_users_text_stays_text(finished):
    out = finished[1]
    page = (out / "report.html").read_text()
    assert "&lt;script&gt;alert" in page
    assert "<script>alert" not in page
    rows = list(csv.reader((out / "embeddings.csv").read_text().splitlines()))
    assert [row[0] for row in rows[2:5]] == ["'=1+1", "-7", "007"]


def test_a_finished_run_gives_the_same_result_again(finished):
    city, out, result = finished
    again = gst.pretrain(city, SMALL, out=out)
    np.testing.assert_array_equal(again.embeddings, result.embeddings)
    assert again.metrics == result.metrics


def test_another_runs_folder_is_refused_and_untouched(finished):
    city, out, _ = finished
    before = contents(out)
    for other, options, message in (
        (city, {"seed": 1}, "seed is 0 there, 1 here"),
        (dataclasses.replace(city, pois=city.pois + 1), {}, "inputs: pois differs"),
        (dataclasses.replace(city, flows=city.flows.T), {}, "inputs: flows differs"),
        (city, {"losses": {"contrast": None}}, "losses: contrast differs"),
        (city, {"optimizer": optax.sgd(0.1)}, "optimizer differs"),
    ):
        with refused(message):
            gst.pretrain(other, SMALL, out=out, **options)
    with filelock.FileLock(out / ".lock"), refused("another process"):
        gst.pretrain(city, SMALL, out=out)
    assert contents(out) == before


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("embeddings.csv", "mine", "not a run's"),
        ("config.json", "[1]", "not a run's"),
        ("config.json", '{"format_version": 99}', "newer graphst-jax"),
    ],
)
def test_a_folder_of_other_files_is_refused(town, tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with refused(message):
        gst.pretrain(town, SMALL, out=tmp_path)
    assert contents(tmp_path) == {tmp_path / name: text.encode()}


def test_the_core_imports_no_reader_or_plotting_library():
    script = "import sys, graphst_jax.city.regional.model; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "jax" in loaded
    assert not {"duckdb", "shapely", "pyogrio", "bokeh", "sklearn", "torch"} & set(loaded)

"""`pretrain` as Python users call it."""

import csv
import dataclasses
import json
import subprocess
import sys

import filelock
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import linen as nn
from refusals import refused
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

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
    assert (
        np.abs(gst.pretrain(town, SMALL, seed=1).embeddings - finished[2].embeddings).max() > 0.01
    )


@pytest.mark.parametrize(
    "config",
    [gst.Config(steps=100, block_nodes=32, blocks=2), gst.Config.preset("paper", steps=100)],
)
def test_planted_districts_are_recovered(config, optimised):
    planted = gst.synthetic_city(64, seed=3)
    result = gst.pretrain(planted.to_city(), config)
    found = KMeans(4, n_init=10, random_state=0).fit_predict(result.embeddings)
    assert adjusted_rand_score(planted.districts, found) > 0.9
    losses = [line["restore" if not config.is_multiview else "loss"] for line in result.metrics]
    assert np.mean(losses[-20:]) < 0.9 * np.mean(losses[:5])


@pytest.mark.parametrize("kept", ["pois", "flows", "coordinates", "flows coordinates"])
def test_any_view_may_be_absent(town, kept):
    city = gst.City(ids=town.ids, **{name: getattr(town, name) for name in kept.split()})
    for config in (SMALL, PAPER):
        result = gst.pretrain(city, config)
        assert np.mean(np.sum(result.embeddings**2, axis=1)) == pytest.approx(5, rel=1e-4)
    assert (result.metrics[0]["cross_view"] > 0) == (" " in kept)


@pytest.mark.parametrize("config", [SMALL, PAPER], ids=["default", "paper"])
def test_a_region_with_no_data_and_a_graph_with_no_edges_stay_finite(tmp_path, config):
    city = gst.City.from_arrays(trips=np.diag([4, 0, 9]))
    embeddings = gst.pretrain(city, config, out=tmp_path).embeddings
    assert np.isfinite(embeddings).all()
    assert len(np.unique(embeddings, axis=0)) == 3


@pytest.mark.parametrize("config", [SMALL, PAPER], ids=["default", "paper"])
def test_every_part_can_be_swapped(town, config):
    class Probe(nn.Module):
        @nn.compact
        def __call__(self, record):
            return (self.param("guess", nn.initializers.zeros, ()) - 1) ** 2

    def hide_features(key, graph, clean):
        return gst.Augmentation(graph, clean * jax.random.bernoulli(key, 0.8, clean.shape))

    def constant(anchors, others, negatives, temperature):
        return jnp.full(len(anchors), 7.0)

    result = gst.pretrain(
        town,
        config,
        losses={"reconstruction": None, "probe": gst.Term(Probe(), 2.0)},
        augmenter=hide_features,
        contrast=constant,
        optimizer=optax.sgd(0.125),
    )
    assert [line["probe"] for line in result.metrics[:3]] == [1, 0.25, 0.0625]
    assert result.metrics[0]["adversarial" if config is PAPER else "contrast"] == 7
    assert "reconstruction" not in result.metrics[0]
    assert result.params["augmenter"] == {}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"losses": {"mine": lambda record: record.clean}}, "'mine' must return a scalar"),
        ({"losses": {"mine": lambda record: record.claen}}, "'mine' failed .* 'claen'"),
        ({"block_nodes": 3}, "Raise --block_nodes to at least 4"),
        ({"steps": -1}, "--steps must be a whole number"),
        ({"temperature": float("nan")}, "--temperature must be a finite number"),
        ({"stpes": 3}, "Unknown setting 'stpes'"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(town, tmp_path, options, message):
    with refused(message):
        gst.pretrain(town, SMALL, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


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

"""A short tour of both halves, also taken by `make test-oldest` and `make test-newest`."""

import shutil
from pathlib import Path

import numpy as np

import graphst_jax as gj
from graphst_jax.city.losses import TERMS
from graphst_jax.runs.code import edits_of


def test_a_city_is_read_trained_resumed_scored_and_embedded(graphst, capsys):
    graphst("example", "--out=city")
    pretrain = ["pretrain", "--city=city", "--slots=2", "--width=16", "--steps=4", "--out=run"]
    graphst(*pretrain)
    first = gj.load_embeddings("run").embeddings
    Path("run/checkpoints/step_000000004.npz").unlink()
    graphst(*pretrain)
    assert "resuming from step 3" in capsys.readouterr().err
    np.testing.assert_allclose(gj.load_embeddings("run").embeddings, first, atol=1e-5)

    graphst("embed", "--model=run", "--city=city", "--out=again")
    np.testing.assert_allclose(gj.load_embeddings("again").embeddings, first, atol=1e-3)
    graphst("evaluate", "--embeddings=run", "--labels=city/labels.csv")
    assert "PCA" in capsys.readouterr().out
    graphst("predict", "--embeddings=run", "--labels=city/labels.csv", "--out=predicted")
    assert len(Path("predicted/predictions.csv").read_text().splitlines()) > 64


def test_a_released_model_opens_and_the_built_in_terms_are_known(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "runs/format-1.zip", tmp_path)
    with np.load(tmp_path / "paper/embeddings.npz") as archive:
        found = gj.load_model(tmp_path / "paper").embed().embeddings
        np.testing.assert_allclose(found, archive["embeddings"], atol=1e-4)
    assert not [edit for term in TERMS.values() for edit in edits_of(term.function)]


def test_a_metro_is_recovered(tmp_path):
    metro = gj.simulate_metro(episodes=64)
    assert gj.recover(metro, out=tmp_path).accuracy["directed"]["f1"] > 0.95

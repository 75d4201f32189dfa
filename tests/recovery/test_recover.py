import csv
import json

import numpy as np
import pandas as pd
import pytest

import graphst_jax as gst
from graphst_jax.cli import command
from graphst_jax.cli.commands.recover import COMMAND

NAMES = ["<script>alert(1)</script>", "=1+1", "Bank, North", "d", "flat", "dead"]


def graphst(*arguments):
    command.run(COMMAND, list(arguments))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def chain(tmp_path, monkeypatch):
    """0 → 1 → 2 and an unrelated node, with a constant column, an empty one and a gap."""
    monkeypatch.chdir(tmp_path)
    values = np.random.default_rng(0).normal(size=(1000, 6))
    values[1:, 1] += 0.8 * values[:-1, 0]
    values[1:, 2] -= 0.5 * values[:-1, 1]
    values[:, 4], values[:, 5], values[100:300, 1] = 7, np.nan, np.nan
    frame = pd.DataFrame(values, pd.date_range("2024-01-01", periods=1000, name="date"), NAMES)
    frame.sample(frac=1, random_state=0).to_csv("series.csv")
    truth = {"source": [NAMES[0], "d"], "target": [NAMES[1], NAMES[0]]}
    pd.DataFrame(truth).to_csv("truth.csv", index=False)
    return frame


def test_a_users_table_gives_its_graph_and_a_report_of_what_is_right(chain, tmp_path, capsys):
    graphst("--series=series.csv", "--truth=truth.csv", "--out=run")
    said = capsys.readouterr()
    assert "precision 0.500, recall 0.500" in said.out
    assert "persistence" in said.out
    for problem in (
        "Constant, with nothing to learn from: 'flat'",
        "from: 'dead'",
        "steps: '=1+1'",
    ):
        assert problem in said.err

    with np.load("run/graph.npz") as graph:
        assert graph["ids"].tolist() == NAMES
        assert np.argwhere(graph["weights"]).tolist() == [[0, 1], [1, 2]]
        np.testing.assert_allclose(graph["weights"][[0, 1], [1, 2]], [0.8, -0.5], atol=0.08)
        assert np.isfinite(graph["scores"]).all()
        np.testing.assert_allclose(gst.recover(chain).scores, graph["scores"], rtol=1e-4)
    header, *rows = csv.reader((tmp_path / "run/edges.csv").read_text().splitlines())
    assert header == ["source", "target", "weight", "lag", "directed", "confidence"]
    assert sorted(row[:2] + row[3:5] for row in rows) == [
        ["'=1+1", "Bank, North", "1", "true"],
        [NAMES[0], "'=1+1", "1", "true"],
    ]
    assert gst.recover(chain, truth="run/edges.csv").accuracy["directed"]["f1"] == 1


def test_the_forecast_error_is_of_steps_that_the_model_never_saw(chain):
    values = chain.to_numpy()[:, :4].copy()
    values[800:, 1] = np.random.default_rng(1).normal(size=200) - 5 * values[799:-1, 0]
    forecast = gst.recover(values).forecast
    unchanged = np.sqrt(np.mean(np.diff(values[799:], axis=0) ** 2))
    assert forecast["persistence"]["rmse"] == pytest.approx(unchanged)
    old_rule = values[799:-1] @ [[0, 0.8, 0, 0], [0, 0, -0.5, 0], [0] * 4, [0] * 4]
    expected = np.sqrt(np.mean((old_rule - values[800:]) ** 2))
    assert forecast["model"]["rmse"] == pytest.approx(expected, rel=0.05)


def test_the_truth_changes_nothing_but_the_figures(chain):
    np.testing.assert_array_equal(
        gst.recover(chain).scores, gst.recover(chain, truth="truth.csv").scores
    )


def test_independent_series_are_said_to_have_no_graph(tmp_path, capsys):
    np.save(tmp_path / "noise.npy", np.random.default_rng(0).normal(size=(1000, 4)))
    graphst(f"--series={tmp_path}/noise.npy", f"--out={tmp_path}/run")
    assert "no reliable graph" in capsys.readouterr().out
    assert "no reliable graph" in (tmp_path / "run/report.html").read_text()


def test_the_built_in_metro_is_recovered_and_its_folder_is_its_own(tmp_path):
    graphst(f"--out={tmp_path}")
    results = json.loads((tmp_path / "results.json").read_text())
    assert [view["f1"] for view in results["accuracy"].values()] == [1, 1, 1]
    assert len(pd.read_csv(tmp_path / "stations.csv")) == 20
    before = contents(tmp_path)
    graphst(f"--out={tmp_path}")
    with pytest.raises(SystemExit, match=r"state_additive is 0\.0 there, 1\.0 here"):
        graphst(f"--out={tmp_path}", "--state_additive=1")
    assert contents(tmp_path) == before


LOSS = """
def sparse(record):
    return record.dense.sum()
"""


def test_a_gradient_learner_takes_a_loss_and_resumes_to_the_same_weights(chain, tmp_path, capsys):
    (tmp_path / "my_graph_loss.py").write_text(LOSS)
    flags = ["--series=series.csv", "--method=matrix", "--steps=40", "--out=run"]
    flags += ["--loss=sparse=my_graph_loss:sparse*0.5"]
    graphst(*flags)
    first = json.loads((tmp_path / "run/metrics.jsonl").read_text().splitlines()[0])
    assert first["loss"] == pytest.approx(first["forecast"] + 0.5 * first["sparse"])
    before = contents(tmp_path / "run")
    for checkpoint in sorted((tmp_path / "run/checkpoints").iterdir())[5:]:
        checkpoint.unlink()
    graphst(*flags)
    assert "resuming from step 20" in capsys.readouterr().err
    for name in ("edges.csv", "metrics.jsonl"):
        assert (tmp_path / "run" / name).read_bytes() == before[tmp_path / "run" / name]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--series=missing.csv", "missing.csv does not exist"),
        ("--series=truth.csv", "not a number"),
        ("--series=short.csv", "at least 8 usable step pairs"),
        ("--series=series.csv --truth=short.csv", "unknown nodes: '1'"),
        ("--series=series.csv --episodes=3", "--episodes does not apply to --series"),
        ("--series=series.csv --top_k=2", "--top_k does not apply to --method=auto"),
        ("--series=series.csv --crs=EPSG:2263", "--crs does not apply"),
        ("--episodes=120000", "steps; the limit is 2,000,000"),
        ("--loss=forecast=off", "--loss does not apply to --method=auto"),
        ("--method=matrix --loss=bad=math:sqrt", "Loss term 'bad' failed"),
        ("--method=matrix --corruption=0.5", "give one with --prior"),
        ("--episodes=100000000", "limit of 100,000,000 readings"),
        ("--network=truth.csv --stations=short.csv", "call it `id`"),
    ],
)
def test_a_mistake_ends_in_a_sentence_and_writes_nothing(chain, tmp_path, flags, message):
    (tmp_path / "short.csv").write_text("source,target\n1,2\n3,5\n4,4\n")
    with pytest.raises(SystemExit, match=message):
        graphst(*flags.split(), "--out=run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("kind", ["copy", "counter", "sine", "step", "two steps", "wide"])
def test_degenerate_series_give_finite_results(kind):
    values, step = np.random.default_rng(0).normal(size=(1000, 4)), np.arange(1000)
    values[:, 0] = {
        "copy": values[:, 1],
        "counter": step,
        "sine": np.sin(step),
        "step": step > 990,
    }.get(kind, values[:, 0])
    shape = {"two steps": (500, 2, 4), "wide": (20, 200)}.get(kind, values.shape)
    result = gst.recover(values.reshape(shape))
    assert np.isfinite([result.scores, result.weights]).all()
    assert np.isfinite(result.forecast["model"]["rmse"])
    assert [(e["source"], e["target"]) for e in result.edges] == [("0", "1")] * (kind == "copy")

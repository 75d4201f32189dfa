"""Several runs side by side."""

import json

import numpy as np
import pandas as pd
import pytest
from refusals import refused
from scipy import stats

import graphst_jax as gst
from graphst_jax.evaluation.differences import difference

RNG = np.random.default_rng(0)
IDS = tuple(f"zone {number}" for number in range(40))
TRUTH = RNG.normal(size=(40, 3))
LABELS = {"rent": TRUTH @ [2, 1, 0], "age": TRUTH[:, 2]}


def noisy(level, seed):
    return gst.Embeddings(IDS, TRUTH + level * np.random.default_rng(seed).normal(size=(40, 3)))


def write_run(folder, level, seed):
    folder.mkdir(parents=True)
    np.savez(folder / "embeddings.npz", ids=IDS, embeddings=noisy(level, seed).embeddings)
    config = {"format_version": 2, "settings": {"seed": seed, "level": level}, "notes": [seed]}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def interval(result, task, variant):
    return [result.score(task, end, variant) for end in ("low", "high")]


@pytest.mark.parametrize(
    ("seeds", "test"),
    [
        ([0, 1, 2, 3], stats.ttest_rel),
        ([4, 5, 6], lambda *samples: stats.ttest_ind(*samples, equal_var=False)),
    ],
)
def test_the_interval_is_paired_on_shared_seeds_and_else_welchs(seeds, test):
    ours, theirs = RNG.normal(size=len(seeds)), 3 * RNG.normal(size=4)
    mean, margin = difference(dict(zip(seeds, ours, strict=True)), dict(enumerate(theirs)))
    assert (mean - margin, mean + margin) == pytest.approx(test(ours, theirs).confidence_interval())


def test_one_run_has_no_interval_and_equal_runs_an_empty_one():
    assert difference({0: 3}, {0: 1, 1: 2}) == (1.5, None)
    assert difference({0: 3, 1: 4}, {0: 1, 1: 2}) == (2, 0)


def test_a_sweeps_variants_are_averaged_and_paired_by_seed():
    runs = {f"seed={s},level={x}": noisy(x, s) for x in (0.5, 0.2) for s in (0, 1, 2)}
    shuffled = {name: runs[name] for name in [*list(runs)[:3], *list(runs)[:2:-1]]}
    result = gst.evaluate(shuffled, LABELS)
    alone = [gst.evaluate(run, LABELS, probes="ridge-cv") for run in runs.values()]
    scores = np.array([[each.score(task) for each in alone] for task in LABELS]).reshape(2, 2, 3)
    for task, (first, second) in {"rent": scores[0], "mean of the labels": scores.mean(0)}.items():
        assert result.score(task) == pytest.approx(first.mean())
        assert result.score(task, "difference", "level=0.2") == pytest.approx(
            np.mean(second - first)
        )
        expected = stats.ttest_rel(second, first).confidence_interval()
        assert interval(result, task, "level=0.2") == pytest.approx(expected)
    assert result.score("rent", "runs") == 3 and result.score("rent", "high", "random") < 0


def test_folders_are_grouped_by_all_but_their_seed(tmp_path, graphst, capsys):
    cases = {f"level={x},seed={s}": (x, s) for x in (0.5, 0.2) for s in (0, 1)}
    for name, case in cases.items():
        write_run(tmp_path / "sweep" / name, *case)
    (tmp_path / "sweep/sweep.json").write_text(json.dumps({"runs": list(cases)}))
    plain = [write_run(tmp_path / n, *c) for n, c in zip("abcd", cases.values(), strict=True)]
    pd.DataFrame({"id": IDS} | LABELS).to_csv("labels.csv", index=False)
    graphst("evaluate", "--embeddings=sweep", "--labels=labels.csv", "--save=swept.csv")
    graphst(
        "evaluate", *(f"--embeddings={n}" for n in "acdb"), "--labels=labels.csv", "--save=p.csv"
    )
    swept, listed = pd.read_csv("swept.csv"), pd.read_csv("p.csv")
    assert (list(swept.features[:2]), list(listed.features[:2])) == (
        ["level=0.5", "level=0.2"],
        ["a", "c"],
    )
    pd.testing.assert_frame_equal(swept.drop(columns="features"), listed.drop(columns="features"))
    assert f"[{swept.low[1]:+.3f}, {swept.high[1]:+.3f}]" in capsys.readouterr().out

    with refused("same run of .* twice"):
        gst.evaluate([plain[0], plain[0]], LABELS)
    (tmp_path / "sweep/level=0.2,seed=1/embeddings.npz").unlink()
    with refused("has not finished 'level=0.2,seed=1'"):
        gst.evaluate(tmp_path / "sweep", LABELS)


def test_what_sweep_returns_and_what_it_writes_score_alike(town, tmp_path):
    vary = {"width": [8, 4], "seed": [0, 1]}
    results = gst.sweep(town, vary, method="poi", out=tmp_path)
    labels = {"shops": town.pois[:, 0], "side": np.where(np.arange(16) < 8, "a", "b")}
    held, written = (gst.evaluate(runs, labels, city=town, folds=4) for runs in (results, tmp_path))
    for metric in ("r2", "spatial_r2", "runs"):
        assert held.score("shops", metric, "width=4") == written.score("shops", metric, "width=4")
    assert held.score("side", "difference", "width=4") == pytest.approx(
        held.score("side", "nmi", "width=4") - held.score("side", "nmi", "width=8")
    )


def test_other_tools_runs_are_matched_by_id():
    found = noisy(0.3, 0)
    backwards = gst.Embeddings(IDS[::-1], found.embeddings[::-1])
    result = gst.evaluate([found, backwards], LABELS)
    assert result.score("rent", "difference", "run 2") == 0
    assert "low" not in result.to_frame() and "no interval" in " ".join(result.notes)
    assert gst.evaluate(TRUTH.tolist(), LABELS, probes="ridge").score("rent") > 0.99


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ([], "holds no run"),
        ([noisy(0, 0), TRUTH], "only one has ids"),
        ([noisy(0, 0), gst.Embeddings(IDS[1:], TRUTH[1:])], "39 regions and the first run 40"),
        ([noisy(0, 0), gst.Embeddings(("x", *IDS[1:]), TRUTH)], "lacks 'zone 0'"),
        ({"random": TRUTH, "ours": TRUTH}, "name of a control"),
    ],
)
def test_runs_that_cannot_be_compared_are_refused(runs, message):
    with refused(message):
        gst.evaluate(runs, LABELS)


def test_a_forecast_takes_one_run():
    with refused("takes one run"):
        gst.evaluate_crime([TRUTH, TRUTH], "unread.csv")

"""The crime and traffic tasks, and their backbones."""

import sys

import jax
import numpy as np
import pandas as pd
import pytest
from refusals import refused
from scipy import special
from squares import SQUARES

import graphst_jax as gst
from graphst_jax.city.readers.incidents import daily_counts
from graphst_jax.cli.main import main
from graphst_jax.evaluation.config import ForecastConfig
from graphst_jax.evaluation.forecasting import stgcn, stshn
from graphst_jax.evaluation.forecasting.crime import Crime
from graphst_jax.evaluation.forecasting.fitting import Backbone
from graphst_jax.evaluation.forecasting.score_rows import traffic_of
from graphst_jax.evaluation.forecasting.traffic import Traffic

RNG = np.random.default_rng(0)
VECTORS = pd.DataFrame({"id": [9, 8, 7], "a": [0.5, -1.5, 1.5], "b": [0.1, 0.2, 0.4]})


def fortnightly(values):
    steps = np.arange(len(values))
    return Traffic(values, steps == 0, steps % 14)


def test_chebyshev_terms_have_the_laplacians_spectrum():
    first, second = stgcn.chebyshev(np.roll(np.eye(6), 1, 0) + np.roll(np.eye(6), -1, 0))
    angles = np.arange(6) * np.pi / 3
    np.testing.assert_allclose(np.linalg.eigvalsh(first), np.sort(-np.cos(angles)), atol=1e-6)
    np.testing.assert_allclose(np.linalg.eigvalsh(second), np.sort(np.cos(2 * angles)), atol=1e-6)
    assert np.isfinite(stgcn.chebyshev(np.zeros((3, 3)))).all()


def test_st_shn_attends_over_a_neighbours_categories():
    graph = stshn.Neighbours.of(np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], bool))
    asking, told = RNG.normal(size=(2, 3, 2, 8, 5))
    weights = stshn.Messages().init(jax.random.key(0), asking, told, graph)
    query, key, value = (
        np.einsum("de,rcet->rcdt", matrix, x).reshape(3, 2, 4, 2, 5)
        for matrix, x in zip(weights["params"]["maps"], (asking, told, told), strict=True)
    )
    shares = special.softmax(np.einsum("iakht,jbkht->ijabht", query, key) / 2, axis=3)
    links = np.array([[1, 1, 0], [1, 1, 1], [0, 1, 1]]) / np.sqrt(np.outer([2, 3, 2], [2, 3, 2]))
    summed = np.einsum("ij,ijabht,jbkht->iakht", links, shares, value).reshape(asking.shape)
    found = stshn.Messages().apply(weights, asking, told, graph)
    np.testing.assert_allclose(found, np.where(summed > 0, summed, summed / 10), atol=1e-5)

    def gradients(products):
        return jax.grad(lambda *x: (products(*x) ** 2).sum(), (0, 1))(asking, told)

    plain = gradients(lambda a, b: jax.numpy.einsum("likt,ljkt->lijt", a, b))
    np.testing.assert_allclose(gradients(stshn._products), plain, atol=1e-3)


def test_crime_is_scored_under_the_mask_and_without_it():
    counts = np.zeros((80, 3, 1))
    counts[::2, 0], counts[:, 1], counts[::10, 2] = 2, 5, 1  # eligible, too common, too rare
    crime = Crime(counts, ("theft",))
    assert [len(period) for period in crime.periods] == [32, 8, 10]
    scores = crime.scores(crime.naive()["constant 1"])
    assert scores["all"] == {"mae": 1, "mape": 0.5}
    assert scores["unmasked"]["mae"] == pytest.approx((10 + 40 + 9) / 30)
    assert len(Crime(np.ones((730, 2, 1)), ("theft",)).periods[2]) == 92


def test_windows_stay_in_their_period_and_never_cross_a_jump():
    traffic = fortnightly(np.arange(200.0)[:, None] % 14 * [1, 2])
    traffic.starts[50] = True
    training, validation, test = traffic.periods
    assert set(range(12, 138)) - set(training) == set(range(48, 62))
    assert (validation[0], validation[-1], test[0], test[-1]) == (140, 157, 160, 197)
    naive = traffic.naive()
    assert not naive["weekly profile"].mae.any()
    misses = np.abs(traffic.values[161:199] - traffic.values[159:197])
    assert naive["persistence"].mae[1] == pytest.approx(misses.mean())


def test_the_test_period_does_not_reach_training(monkeypatch):
    values, fitted = RNG.poisson(5, (200, 3)).astype(float), []

    fit = Backbone.fit
    monkeypatch.setattr(Backbone, "fit", lambda *a: fitted.append(fit(*a)) or fitted[-1])
    vectors = RNG.normal(size=(3, 2))
    for factor, tuning in ((1, "fine"), (9, "fine"), (1, "frozen")):
        changed = values * np.where(np.arange(200) >= 160, factor, 1)[:, None]
        fortnightly(changed).forecast(vectors, np.eye(3), ForecastConfig(epochs=2, tuning=tuning))
    jax.tree.map(np.testing.assert_array_equal, *fitted[:2])
    assert fitted[0]["tuned"].any() and not fitted[2]["tuned"].any()


@pytest.mark.parametrize(
    ("task", "message"),
    [
        (fortnightly(np.ones((14, 2))), "too short.*12 slots of history"),
        (fortnightly(np.outer(np.arange(200) < 160, [1.0, 2])), "no traffic at all"),
        (Crime(np.ones((29, 2, 1)), ("a",)), "too short.*30 days of history"),
        (Crime((np.arange(80) < 70).reshape(80, 1, 1), ("a",)), "test period has no incident"),
    ],
)
def test_series_that_cannot_be_scored_are_refused(task, message):
    with refused(message):
        _ = task.periods


def test_incidents_are_counted_by_day_and_ambiguous_dates_refused(tmp_path):
    rows = [
        "01/02/2024 11:30 PM,Theft,1.5",
        "01/04/2024 12:10 AM,THEFT,3.5",
        "01/04/2024 1:00,arson,3.5",
    ]
    (path := tmp_path / "c.csv").write_text(
        ",50.5\n".join(["Date,Offense,lon,lat\n" + rows[0], *rows[1:], ""])
    )
    with refused("--date_order"):
        daily_counts(path, ["9", "8", "7"], regions=SQUARES)
    counts, names, _ = daily_counts(
        path, ["9", "8", "7"], regions=SQUARES, date_order="month_first"
    )
    assert names == ("arson", "theft")
    assert np.argwhere(counts).tolist() == [[0, 2, 1], [2, 0, 0], [2, 0, 1]]


def test_the_three_tasks_on_a_users_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = gst.write_city(planted := gst.synthetic_city(16), ".")
    points = pd.read_csv(files["pois"])
    days = pd.to_datetime("2024-01-01") + pd.to_timedelta(RNG.integers(48, size=len(points)), "D")
    prices = [f"${1000 * round(1e4 * (x - 3.9)):,}" for x in points.longitude]
    points.assign(date=days, category="theft", price=prices).to_csv("points.csv")
    pd.DataFrame(planted.coordinates / 1e3, planted.ids).add_prefix("e").to_csv(
        "e.csv", index_label="id"
    )
    wave = np.outer(6 + 5 * np.sin(np.arange(240) * np.pi / 6), 1 + planted.districts)
    hours = pd.date_range("2024-01-01", periods=240, freq="2h", name="time")
    pd.DataFrame(RNG.poisson(wave), hours, planted.ids).iloc[:, ::-1].to_csv("series.csv")

    def scores(task, *flags):
        inputs = [f"--{name}={path}" for name, path in files.items()]
        words = ["evaluate", "--embeddings=e.csv", f"--task={task}", f"--save={task}.out", *inputs]
        monkeypatch.setattr(sys, "argv", ["graphst", *words, *flags])
        main()
        table = pd.read_csv(f"{task}.out", keep_default_na=False)
        assert set(table.features) >= {"embeddings", "PCA", "random", "none"}
        return table.set_index(["task", "features", "probe"]).mae.sort_index()

    found = scores("traffic", "--series=series.csv", "--epochs=4")["traffic, 2 ahead", "none"]
    assert max(found["ST-GCN"], found["ST-GCN, learned graph"]) < found["persistence"]
    found = scores("crime", "--points=points.csv", "--epochs=1")["crime"]
    assert found[:, "ST-SHN"].nunique() == 4  # each set of vectors reaches the backbone
    found = scores("prices", "--points=points.csv")["median price"]
    assert found["embeddings", "lasso-cv"] < found["none", "mean"] / 3


def test_a_missing_day_does_not_shift_the_weekly_profile():
    times = pd.date_range("2024-01-01", periods=24 * 42, freq="h", name="time")
    level = 10.0 * times.day_of_week + times.hour + 1
    frame = (
        pd.DataFrame({"a": level, "b": level**2}, times)
        + np.random.default_rng(0).random((len(times), 2)) / 1e3
    )
    traffic, _ = traffic_of(gst.read_series(frame[times.day != 10]), ("a", "b"), [])
    assert traffic.naive()["weekly profile"].mae.max() < 1e-3


def test_an_oversized_city_is_refused_before_anything_else_is_read():
    with refused("2,001 regions: the limit"):
        gst.evaluate_crime(np.ones((2001, 2)), "no such file.csv")
    with refused("2,001 regions: the limit"):
        gst.evaluate_traffic(np.ones((2001, 2)), np.random.default_rng(0).random((9, 2001)))


def test_patience_ends_training_after_that_many_epochs_without_gain(monkeypatch):
    errors, seen, kept = iter([3, 2, 2.5, 1, 1.5, 0]), [], []

    def scripted(params):
        seen.append(params)
        return next(errors)

    def fit(backbone, inputs, training, _, config, fit=Backbone.fit):
        kept.append(fit(backbone, inputs, training, scripted, config))
        return kept[0]

    monkeypatch.setattr(Backbone, "fit", fit)
    traffic = fortnightly(RNG.poisson(5, (200, 3)).astype(float))
    traffic.forecast(RNG.normal(size=(3, 2)), np.eye(3), ForecastConfig(patience=2))
    assert len(seen) == 5 and kept[0] is seen[3]

import dataclasses

import numpy as np
import pandas as pd
import pytest
from refusals import refused
from sklearn import linear_model, metrics, model_selection

import graphst_jax as gj
from graphst_jax.analysis import ridge
from graphst_jax.analysis.prediction.conformal import intervals
from graphst_jax.city.data.synthetic import DISTRICTS
from graphst_jax.city.results.embeddings import join_embeddings


def scattered(count, seed, prefix="", model_id="m"):
    """Regions on the unit square with random vectors, and a label that is linear in those."""
    rng = np.random.default_rng(seed)
    ids = [f"{prefix}{row}" for row in range(count)]
    city = gj.City.from_arrays(coordinates=rng.random((count, 2)), ids=ids)
    vectors = rng.normal(size=(count, 4))
    label = pd.Series(vectors @ [2, -1, 0, 0] + rng.normal(size=count), ids, name="y")
    return gj.Embeddings.of(city, vectors, model_id=model_id), label


def covered(frame, truth):
    return ((frame["low"] <= truth) & (truth <= frame["high"])).mean()


@pytest.mark.parametrize("width", [3, 30])
def test_the_ridge_path_is_scikit_learn_refitted_without_each_row(width):
    rng = np.random.default_rng(0)
    known, asked, labels = rng.normal(size=(12, width)), rng.normal(size=(4, width)), rng.random(12)
    left_out, predicted = ridge.RidgePath(known, asked)(labels[:, None])
    unit = known.var(axis=0).sum() * 12 / min(12, width)
    for step in (0, 6):
        peer = linear_model.Ridge(ridge._RELATIVE_PENALTIES[step] * unit)
        refitted = model_selection.cross_val_predict(peer, known, labels, cv=12)
        np.testing.assert_allclose(left_out[step, :, 0], refitted, atol=1e-7)
        np.testing.assert_allclose(predicted[step, :, 0], peer.fit(known, labels).predict(asked))


def test_an_interval_is_the_conformal_quantile_of_the_errors():
    errors = np.arange(1.0, 20) * (-1) ** np.arange(19)
    low, high = intervals(np.array([100.0]), errors, np.zeros(19))
    assert (low, high) == (82, 118)  # the ⌈0.9 × 20⌉th smallest error is 18


def test_hidden_labels_are_predicted_and_covered_nine_times_in_ten():
    found, label = scattered(1200, 0)
    result = gj.predict(found, label[:120])
    hidden = result.to_frame()[120:]
    assert 0.85 <= covered(hidden, label[120:]) <= 0.96
    assert metrics.r2_score(label[120:], hidden["prediction"]) > 0.8  # the truth gives 5/6
    assert hidden["observed"].isna().all() and hidden["far"].mean() < 0.05
    scores = result.scores.loc["y"]["r2"]
    assert scores["random", "embeddings"] > 0.7 > 0.1 > scores["spatial", "position alone"]


def test_a_regions_own_label_has_no_part_in_its_prediction():
    found, label = scattered(40, 1)
    before, after = (
        gj.predict(found, y).to_frame() for y in (label, label.mask(label.index == "7", 1e3))
    )
    assert before["prediction"]["7"] == after["prediction"]["7"]
    assert after["observed"]["7"] == 1e3
    assert (before["prediction"] != after["prediction"]).sum() > 30


def test_intervals_widen_far_from_the_labels():
    found, label = scattered(300, 2)
    east = found.facts.centres[:, 0]
    label += 8 * np.sin(9 * found.facts.centres).sum(axis=1)
    frame = gj.predict(found, label[east < 0.4]).to_frame()
    assert (
        frame["far"][east > 0.7].all() and frame["far"][(east >= 0.4) & (east < 0.43)].mean() < 0.3
    )
    width = frame["high"] - frame["low"]
    assert width[frame["far"]].min() > 1.3 * width[~frame["far"]].max()


def test_a_label_that_follows_position_or_the_vectors_exactly_is_predicted_so():
    found, _ = scattered(120, 9)
    labels = {"place": found.facts.centres[:, 0], "exact": found.embeddings @ [1, 2, 3, 4]}
    result = gj.predict(found, pd.DataFrame(labels, found.index)[:60])
    assert result.labels[0].model == "position alone"
    for label, truth in zip(result.labels, labels.values(), strict=True):
        assert metrics.r2_score(truth[60:], label.prediction[60:]) > 0.995


def test_a_count_gets_intervals_that_grow_with_it_and_stay_above_zero():
    found, label = scattered(150, 3)
    frame = gj.predict(found, np.exp(label / 2).round()).to_frame().sort_values("prediction")
    width = (frame["high"] - frame["low"]).to_numpy()
    assert frame["low"].min() >= 0 and width[-10:].min() > 3 * width[:10].max()


def test_classes_keep_their_spelling_and_get_a_probability(planted, regions):
    names = np.char.title(DISTRICTS)[planted.districts]
    labels = pd.DataFrame({"use": names, "code": planted.districts}, regions.index)
    frame = gj.predict(regions, labels[::3], classes="code").to_frame()
    for label, truth in (("use", names), ("code", planted.districts.astype(str))):
        own = frame[frame["label"] == label]
        assert (own["prediction"] == truth).mean() > 0.95
        assert own["probability"].between(0.25, 1, "neither").all() and own["low"].isna().all()


def test_the_probability_of_a_class_is_how_often_it_is_right():
    found, label = scattered(1000, 4)
    classes = (label > 0).map({True: "up", False: "down"})
    frame = gj.predict(found, classes[:150]).to_frame()[150:]
    right = frame["prediction"] == classes[150:]
    assert frame["probability"].mean() == pytest.approx(right.mean(), abs=0.05)


def test_the_labels_of_some_cities_predict_another():
    (a, in_a), (b, in_b), (c, in_c) = (scattered(60, seed, name) for seed, name in enumerate("abc"))
    result = gj.predict({"a": a, "b": b, "c": c}, [in_a, in_b])
    abroad = result.to_frame().loc[in_c.index]
    assert metrics.r2_score(in_c, abroad["prediction"]) > 0.7
    assert abroad["far"].all() and covered(abroad, in_c) > 0.8
    assert ("y", "city", "embeddings") in result.scores.index
    assert "likely too narrow" in gj.predict([a, b], in_a).notes[-1]
    with refused("come from different models"):
        gj.predict([a, dataclasses.replace(b, model_id="other")], in_a)


def test_cities_that_share_ids_ask_for_the_city_in_the_labels():
    (a, label), (b, _) = scattered(20, 0), scattered(20, 1)
    both = join_embeddings({"a": a, "b": b})
    with refused("write each as CITY/ID"):
        gj.predict(both, label)
    assert (
        gj.predict(both, label.add_prefix("b/")).labels[0].labelled.tolist() == [0] * 20 + [1] * 20
    )


def test_labels_may_name_their_regions():
    found, label = scattered(20, 8, "r")  # so that the rows' numbers are no ids
    names = tuple(f"Ward {letter}" for letter in "ABCDEFGHIJKLMNOPQRST")
    found = dataclasses.replace(found, facts=dataclasses.replace(found.facts, names=names))
    table = pd.DataFrame({"ward": np.char.upper(names), "y": label.to_numpy()})[::-1]
    assert gj.predict(found, table).labels[0].observed.tolist() == label.tolist()
    with refused("holds 'lots' in data row 20, which is not a number"):
        gj.predict(found, table.assign(y=[*map(str, range(19)), "lots"]))

    twins = dataclasses.replace(found.facts, names=("Ward B", *names[1:]))
    result = gj.predict(dataclasses.replace(found, facts=twins), table)
    assert result.labels[0].labelled.tolist() == [False] * 2 + [True] * 18
    assert "unknown ids: 'WARD B', 'WARD A'" in " ".join(result.notes)


def test_bare_vectors_are_enough_and_say_what_is_missing():
    found, label = scattered(30, 5)
    result = gj.predict(found.to_frame(), pd.DataFrame({"y": label, "few": label[:3]}))
    assert [each.name for each in result.labels] == ["y"]
    assert "'few' has too few labels" in result.notes[-2] and "no positions" in result.notes[-1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda y: y[:9], "'y' has too few labels, 9 where an interval needs 10"),
        (lambda y: y * 0, "same value everywhere"),
        (lambda y: y.add_prefix("x"), "no column holds the regions' ids"),
        (lambda y: [y, y + 1], "two tables disagree on 'y'"),
        (lambda y: y.to_numpy(), "takes tables, data frames or series"),
        (lambda y: None, "Give either --labels"),
    ],
)
def test_unusable_labels_are_refused_and_nothing_is_written(change, message, tmp_path):
    found, label = scattered(30, 6)
    with refused(message):
        gj.predict(found, change(label), out=tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_ten_labels_are_enough_even_if_they_hardly_differ():
    found, label = scattered(30, 7)
    frame = gj.predict(found, (label[:10] == label[:10].max()).astype(int)).to_frame()
    assert np.isfinite(frame[["prediction", "low", "high"]]).all(axis=None)

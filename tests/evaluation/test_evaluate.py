import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from refusals import refused
from scipy.spatial import distance
from sklearn.decomposition import PCA, KernelPCA
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale

import graphst_jax as gst
from graphst_jax.city.readers.region_tables import read_columns
from graphst_jax.city.results.embedding_files import read_embeddings
from graphst_jax.cli import command
from graphst_jax.cli.commands import evaluate
from graphst_jax.evaluation.controls import position, principal_components
from graphst_jax.evaluation.probes import held_out
from graphst_jax.evaluation.protocol import CrossValidation
from graphst_jax.tables.files.opening import Tables

IDS = tuple(str(number) for number in range(1, 31))
VECTORS = np.random.default_rng(0).normal(size=(30, 3))
RENT = 50 + VECTORS @ [5, -2, 0] + np.random.default_rng(1).normal(size=30)
FOUND = gst.Embeddings(IDS, VECTORS)


def columns_of(frame, ids=IDS, **options):
    with Tables() as tables:
        return read_columns(tables, frame, ids, "labels", **options).values


def test_the_scores_are_those_of_ridge_regression_by_hand():
    result = gst.evaluate(FOUND, {"rent": RENT}, folds=3, split="ordered")
    predicted, means = np.empty((2, 30))
    for test in np.split(np.arange(30), 3):
        x, y = np.delete(VECTORS, test, 0), np.delete(RENT, test)
        centred = x - x.mean(axis=0)
        weights = np.linalg.solve(centred.T @ centred + np.eye(3), centred.T @ y)
        predicted[test], means[test] = (
            (VECTORS[test] - x.mean(axis=0)) @ weights + y.mean(),
            y.mean(),
        )
    errors = predicted - RENT
    assert result.score("rent", "mae") == pytest.approx(np.abs(errors).mean())
    assert result.score("rent", "rmse") == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert result.score("rent") == pytest.approx(1 - np.mean(errors**2) / RENT.var())
    assert result.score("rent", "mae", "none", "mean") == pytest.approx(np.abs(means - RENT).mean())
    assert result.score("rent", probe="lasso-cv") > 0.9


def test_negative_labels_keep_negative_predictions_and_classes_are_clustered():
    sides = np.where(VECTORS[:, 0] > 0, "East", "west")
    apart = gst.Embeddings(IDS, VECTORS + 20 * (sides == "East")[:, None])
    result = gst.evaluate(apart, {"change": RENT - 100, "side": sides}, folds=3)
    assert result.score("change") > 0.8
    assert (result.score("side", "nmi"), result.score("side", "ari")) == (1, 1)


def test_the_control_is_pca_of_five_equal_blocks():
    rng = np.random.default_rng(0)
    trips, pois, land = (rng.poisson(3, (120, columns)) for columns in (120, 9, 4))
    totals = np.column_stack([trips.sum(1), trips.sum(0), pois.sum(1), land.sum(1)])
    blocks = [np.sqrt(trips), np.sqrt(trips.T), *map(scale, (np.sqrt(pois), np.sqrt(land), totals))]
    joined = np.hstack([block / np.sqrt(block.var(axis=0).sum()) for block in blocks])
    expected = PCA(96, svd_solver="full").fit_transform(joined)
    expected *= np.sqrt(5 / expected.var(axis=0).sum())
    found = principal_components(gst.City.from_arrays(pois=pois, trips=trips, attributes=land))
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-3)


def test_spatial_folds_hold_out_whole_areas():
    towns = np.repeat([[0, 0], [100, 0], [0, 100]], 10, axis=0) + VECTORS[:, :2]
    folds = CrossValidation(3, "spatial").deal("rent", np.ones(30, bool), towns)
    assert sorted(test.tolist() for _, test in folds) == np.arange(30).reshape(3, 10).tolist()
    with refused("give --regions"):
        gst.evaluate(FOUND, RENT, split="spatial")


@given(st.permutations(range(30)), st.integers(16, 30))
def test_labels_follow_their_ids_in_any_order_and_subset(order, count):
    rows = order[:count]
    frame = pd.DataFrame({"label": RENT[rows], "Zone": np.array(rows) + 1.0}).reset_index()
    expected = np.where(np.isin(np.arange(30), rows), RENT, np.nan)
    np.testing.assert_array_equal(columns_of(frame)["label"], expected)


def test_unknown_ids_equal_repeats_and_missing_values_are_left_out(tmp_path):
    rows = [f"{id};{rent:.6f}".replace(".", ",") for id, rent in zip(IDS, RENT, strict=True)]
    text = ["Rents", "area;rent", "1;n/a", *rows[:0:-1], rows[5], "264;7", "NA;9"]
    (tmp_path / "rent.csv").write_text("\n".join(text))
    result = gst.evaluate(FOUND, tmp_path / "rent.csv", folds=3)
    expected = gst.evaluate(VECTORS[1:], RENT[1:], folds=3)
    assert result.score("rent") == pytest.approx(expected.score("label"), abs=1e-5)
    assert "2 rows with unknown ids: '264', 'NA'" in " ".join(result.notes)
    assert "without the 1 region where it is unknown" in " ".join(result.notes)


def test_a_pandas_series_is_joined_by_its_index_and_coded_classes_can_be_named():
    backwards = pd.Series(RENT, np.arange(1, 31), name="rent")[::-1]
    np.testing.assert_array_equal(columns_of(backwards)["rent"], RENT)
    frame = pd.DataFrame({"id": IDS, "ward": np.arange(30) % 3, "lat": RENT, "y": RENT})
    found = columns_of(frame, classes=["Ward"])
    assert (list(found), found["ward"][:4].tolist()) == (["ward", "y"], ["0", "1", "2", "0"])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (pd.DataFrame({"id": [*IDS, "7"], "rent": [*RENT, 1]}), "'7' is repeated with different"),
        (pd.DataFrame({"id": range(30), "rent": RENT}), "off by one"),
        (pd.DataFrame({"rent": RENT}), "no column holds the regions' ids"),
        (pd.DataFrame({"id": list("abcdef"), "rent": RENT[:6]}), "no column holds"),
        (pd.DataFrame({"id": IDS, "zone": IDS[::-1], "rent": RENT}), "choose with --label_id"),
        (pd.DataFrame({"id": IDS[:6], "rent": RENT[:6]}), "6 regions, too few for 10 folds"),
        (pd.DataFrame({"id": IDS, "rent": [*map(str, RENT[1:]), "lots"]}), "'lots' in data row 30"),
        (pd.DataFrame({"id": IDS, "rent": 1.0}), "no label that varies"),
        (RENT[:29], "needs 30 values"),
    ],
    ids=range(9),
)
def test_labels_that_could_be_misaligned_are_refused(labels, message):
    with refused(message):
        gst.evaluate(FOUND, labels)


def test_another_tools_embeddings_are_read_from_any_form(tmp_path):
    frame = pd.DataFrame(VECTORS, pd.Index(IDS, name="GEOID"))
    frame.to_csv(tmp_path / "named.csv")
    frame.to_csv(tmp_path / "bare.csv", header=False)
    frame.rename_axis(None).to_csv(tmp_path / "unnamed.csv")
    np.savez(tmp_path / "a.npz", ids=np.array(IDS), embeddings=VECTORS)
    for source in (frame, *tmp_path.iterdir()):
        found = read_embeddings(source)
        assert found.ids == IDS
        np.testing.assert_allclose(found.embeddings, VECTORS)
    with refused("'1' are repeated"):
        read_embeddings(pd.concat([frame, frame[:1]]))


def test_a_benchmark_folder_is_scored_in_its_own_order_beside_the_controls(tmp_path, capsys):
    np.save(tmp_path / "poi_dist.npy", np.round(np.exp(VECTORS + 2)))
    np.save(tmp_path / "crime_counts.npy", RENT)
    pd.DataFrame(VECTORS, pd.Index(IDS, name="id"))[::-1].to_csv(tmp_path / "other.csv")
    flags = [f"--embeddings={tmp_path}/other.csv", f"--city={tmp_path}", f"--save={tmp_path}/s.csv"]
    command.run(evaluate.COMMAND, flags)
    assert "crime (30 regions)" in capsys.readouterr().out
    scores = pd.read_csv(tmp_path / "s.csv").set_index(["features", "probe"]).r2
    assert scores["embeddings", "ridge"] == pytest.approx(
        gst.evaluate(VECTORS, RENT, split="ordered").score("label")
    )
    assert scores["PCA", "ridge"] > 0.8 > scores["totals", "ridge"] > scores["none", "mean"]
    with pytest.raises(SystemExit, match="exists"):
        command.run(evaluate.COMMAND, flags)


def test_points_are_counted_into_the_regions(tmp_path):
    planted = gst.synthetic_city(16)
    files = gst.write_city(planted, tmp_path)
    counts, _ = gst.count_points(
        files["pois"], planted.ids[::-1], regions=files["regions"], point_category="category"
    )
    np.testing.assert_array_equal(counts.pop("points"), planted.pois.sum(axis=1)[::-1])
    np.testing.assert_array_equal(next(iter(counts.values())).sum(), planted.pois.sum(axis=0).max())


def test_the_tuned_ridge_takes_the_penalty_that_leaves_one_out_best_in_any_unit():
    rng = np.random.default_rng(2)
    x, y = rng.normal(size=(30, 20)), rng.normal(size=30)
    y += x[:, 0]
    train, test = np.arange(24), np.arange(24, 30)
    mean_square = np.mean(np.linalg.svd(x[train] - x[train].mean(axis=0))[1] ** 2)
    ridges = [Ridge(alpha) for alpha in np.logspace(-3, 2, 11) * mean_square]
    errors = [
        np.mean((cross_val_predict(ridge, x[train], y[train], cv=24) - y[train]) ** 2)
        for ridge in ridges
    ]
    expected = ridges[np.argmin(errors)].fit(x[train], y[train]).predict(x[test])
    for unit in (1, 1e5):
        np.testing.assert_allclose(held_out(unit * x, y, [(train, test)], "ridge-cv")[1], expected)


def test_position_is_kernel_pca_of_the_centres():
    points = np.random.default_rng(0).random((130, 2))
    apart = distance.pdist(points)
    kernel = np.exp(-distance.squareform(apart) / np.median(apart))
    expected = KernelPCA(96, kernel="precomputed").fit_transform(kernel)
    expected *= np.sqrt(5 / expected.var(axis=0).sum())
    found = position(1e4 * points + 5e6)
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-5)
    assert not position(np.ones((5, 2))).any()


def test_spatial_scores_stand_beside_random_ones_and_expose_position():
    rng = np.random.default_rng(0)
    towns = np.repeat(rng.random((10, 2)) * 1e3, 6, axis=0) + rng.random((60, 2))
    level = np.repeat(rng.normal(size=10), 6)
    city, vectors = gst.City.from_arrays(coordinates=towns), level[:, None]
    both = gst.evaluate(vectors, level, city=city, probes="ridge-cv")
    assert both.score("label", "r2", "position") > 0.9
    assert both.score("label", "spatial_r2", "position") < 0.3
    assert both.score("label", "spatial_r2") > 0.99 and "spatial R2" in str(both)
    alone = gst.evaluate(vectors, level, city=city, probes="ridge-cv", split="spatial")
    assert alone.to_frame().r2.tolist() == both.to_frame().spatial_r2.tolist()
    assert "spatial_r2" not in alone.to_frame() and len(repr(both)) < 80


def test_labels_in_one_place_lose_only_their_spatial_scores():
    city = gst.City.from_arrays(coordinates=np.repeat([[0, 0], [9, 9]], [29, 1], axis=0))
    result = gst.evaluate(VECTORS, RENT, city=city, probes="ridge")
    assert "spatial_r2" not in result.to_frame() and "too few places" in " ".join(result.notes)


def test_a_city_folder_brings_its_labels_and_polygons_are_matched_by_id(tmp_path, graphst):
    files = gst.write_city(planted := gst.synthetic_city(16), "town")
    east = pd.DataFrame({"id": planted.ids, "east": planted.coordinates[:, 0]})
    east.to_csv("town/labels.csv", index=False)
    east[::-1].to_csv("e.csv", index=False)
    common = ["evaluate", "--embeddings=e.csv", "--probes=ridge-cv", "--folds=4"]
    graphst(*common, "--city=town", "--save=a.csv")
    graphst(*common, "--labels=town/labels.csv", f"--regions={files['regions']}", "--save=b.csv")
    whole, placed = (pd.read_csv(name, index_col="features").r2 for name in ("a.csv", "b.csv"))
    assert "PCA" in whole and "PCA" not in placed
    assert whole["position"] == pytest.approx(placed["position"]) and placed["position"] > 0.7
    with pytest.raises(SystemExit, match="--probes must be some of"):
        graphst("evaluate", "--embeddings=e.csv", "--city=town", "--probes=forest")

import dataclasses
import json

import numpy as np
import pandas as pd
import pytest
from helpers.city_study import damaged
from refusals import refused
from scipy import sparse
from sklearn.decomposition import KernelPCA

import graphst_jax as gst
from graphst_jax.city.features import profiles
from graphst_jax.city.features.imputation import neighbour_means
from graphst_jax.city.losses import TERMS
from graphst_jax.city.multiview import readout
from graphst_jax.city.multiview.readout import Readout
from graphst_jax.cli import command
from graphst_jax.cli.commands import embed, evaluate, similar

ONLY_RESTORE = {name: None for name in TERMS if name != "restore"}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("city")
    planted = gst.synthetic_city()
    paths = gst.write_city(planted, folder)
    extra = {
        "id": planted.ids,
        "income": 1000.5 * planted.pois[:, 0],
        "use": planted.districts % 2 == 0,
    }
    pd.DataFrame(extra)[::-1].to_csv(folder / "attributes.csv", index=False)
    return paths | {"attributes": folder / "attributes.csv"}


@pytest.fixture(scope="module")
def city(files):
    return gst.read_city(**files, slots=2)


@pytest.fixture(scope="module")
def trained(city, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    return gst.pretrain(city, steps=50, out=out), out


def test_the_readout_is_kernel_pca_and_landmarks_come_close_to_it(monkeypatch):
    rng = np.random.default_rng(0)
    profile, encoded = rng.normal(size=(300, 6)), rng.normal(size=(300, 2))
    config = gst.Config(width=8, encoder_share=0.2)
    joined = np.hstack(
        [x * np.sqrt(s / x.var(axis=0).sum()) for x, s in ((profile, 0.8), (encoded, 0.2))]
    )
    expected = KernelPCA(8, kernel="rbf", gamma=0.05, eigen_solver="dense").fit_transform(joined)
    expected *= np.sqrt(5 / expected.var(axis=0).sum())
    for landmarks, tolerance in ((300, 1e-3), (100, 0.5)):
        monkeypatch.setattr(readout, "_LANDMARKS", landmarks)
        found = np.asarray(Readout.fit(profile, encoded, config)(profile, encoded))
        np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=tolerance)


def test_neighbours_that_lack_a_source_and_the_region_itself_are_passed_over():
    coordinates = np.array([[0.0, 0], [1, 0], [2, 0], [4, 0]])
    values, seen = np.array([1.0, 0, 3, 8])[:, None, None], np.array([[1], [0], [1], [1]], bool)
    expected = [(3 / 4 + 8 / 16) / (1 / 4 + 1 / 16), (1 + 3 + 8 / 9) / (2 + 1 / 9), 4.5, 2.6]
    np.testing.assert_allclose(neighbour_means(coordinates, values, seen)[:, 0], expected)


def test_attributes_are_joined_by_id_and_classes_become_columns(city):
    planted = gst.synthetic_city()
    assert city.attribute_names == ("income", "use=false", "use=true")
    np.testing.assert_allclose(city.attributes[:, 0], 1000.5 * planted.pois[:, 0])
    np.testing.assert_array_equal(city.attributes[:, 2], planted.districts % 2 == 0)


def test_gaps_are_filled_better_than_by_the_mean_and_are_listed(city, trained, monkeypatch):
    broken, result = damaged(city, 0.3, seed=0), trained[0]
    filled = result.model.embed(broken, empty="fill")
    assert filled.filled["pois"] == tuple(np.array(city.ids)[~broken.pois.any(axis=1)])
    assert not result.model.embed(broken).filled
    monkeypatch.setattr(profiles, "imputed", lambda profile, *_: profile)
    by_the_mean = result.model.embed(broken, empty="fill")
    errors = [np.mean((x.embeddings - result.embeddings) ** 2) for x in (filled, by_the_mean)]
    assert errors[0] < 0.7 * errors[1]


def test_the_multiview_preset_learns_to_restore_lost_sources(city):
    def harm(steps):
        result = gst.pretrain(
            city, gst.Config.preset("multiview", steps=steps), losses=ONLY_RESTORE
        )
        filled = result.model.embed(damaged(city, 0.3, seed=0), empty="fill")
        return np.mean((filled.embeddings - result.embeddings) ** 2)

    assert harm(300) < 0.6 * harm(0)


def test_a_saved_model_embeds_its_own_data_the_same_in_any_order_and_volume(city, trained):
    result, out = trained
    model = gst.load_model(out)
    np.testing.assert_allclose(model.embed().embeddings, result.embeddings, atol=1e-4)
    nodes = np.arange(city.regions * 2).reshape(-1, 2)[::-1].ravel()
    backwards = gst.City(
        ids=(*city.ids[::-1], "elsewhere"),
        pois=np.pad(city.pois[::-1, ::-1], (0, 1), constant_values=5),
        categories=(*map(str.upper, city.categories[::-1]), "new kind"),
        flows=sparse.block_diag([4 * city.flows[nodes][:, nodes], np.ones((2, 2))], "csr"),
    )
    found = model.embed(backwards)
    assert found.ids == city.ids
    np.testing.assert_allclose(found.embeddings, result.embeddings, atol=1e-3)
    assert "'elsewhere'" in found.notes[0]


def test_new_data_that_does_not_fit_the_model_is_refused(city, trained):
    for changes, message in (
        ({"ids": tuple(f"x{id}" for id in city.ids)}, "does not know most of these regions"),
        ({"period": "week"}, "2 slots a week"),
        ({"pois": city.pois[:, 1:], "categories": ()}, "columns"),
    ):
        with refused(message):
            trained[0].model.embed(dataclasses.replace(city, **changes))


def test_a_damaged_or_newer_model_file_is_named(trained, tmp_path):
    with np.load(trained[1] / "model.npz") as archive:
        np.savez(
            tmp_path / "model.npz", **dict(archive) | {"header": json.dumps({"format_version": 99})}
        )
    with refused("newer graphst-jax"):
        gst.load_model(tmp_path)
    (tmp_path / "model.npz").write_bytes(b"not an archive")
    with refused("is damaged"):
        gst.load_model(tmp_path)


def test_half_of_the_trips_embed_each_region_nearest_to_itself(files, trained, tmp_path):
    result, out = trained
    pd.read_csv(files["trips"])[::2].to_csv(tmp_path / "half.csv", index=False)
    flags = [f"--model={out}", f"--regions={files['regions']}", f"--trips={tmp_path}/half.csv"]
    command.run(embed.COMMAND, [*flags, f"--out={tmp_path}/new"])
    with np.load(tmp_path / "new/embeddings.npz") as new:
        gaps = np.linalg.norm(new["embeddings"][:, None] - result.embeddings, axis=2)
    assert gaps.diagonal().min() > 0.01
    assert gaps.argmin(axis=1).tolist() == list(range(64))
    with pytest.raises(SystemExit, match="other inputs"):
        command.run(embed.COMMAND, [*flags, f"--out={out}"])


def test_the_most_similar_regions_are_of_the_same_district(trained, capsys):
    result, out = trained
    districts = dict(zip(result.ids, gst.synthetic_city().districts, strict=True))
    command.run(similar.COMMAND, [f"--embeddings={out}", f"--region={result.ids[5]}", "--top=3"])
    header, *rows = (line.split(",") for line in capsys.readouterr().out.splitlines())
    assert header[:2] == ["id", "similarity"]
    assert [row[0] for row in rows] == [id for id, _ in result.similar(result.ids[5], 3)]
    assert {districts[row[0]] for row in rows} == {districts[result.ids[5]]}
    with refused("no region 'Atlantis'"):
        result.similar("Atlantis")


def test_a_run_folder_brings_its_own_controls_and_geography(files, trained, capsys):
    flags = [f"--embeddings={trained[1]}", f"--labels={files['attributes']}"]
    command.run(evaluate.COMMAND, [*flags, "--split=spatial", "--folds=3"])
    said = capsys.readouterr()
    assert "3 spatial folds" in said.err
    assert all(word in said.out for word in ("income (64 regions)", "PCA", "totals", "k-means"))

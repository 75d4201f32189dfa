"""The studies in experiments/ that score embeddings."""

import importlib

import numpy as np
import pytest
from helpers import cells, counties

import graphst_jax as gst
from graphst_jax.cli import command


def scaled(values, factor):
    print("computed")
    return {"result": values * factor}


def test_a_cell_is_kept_until_an_input_or_setting_changes(tmp_path, capsys):
    cases = [(np.ones(2), 2), (np.ones(2), 2), (np.ones(2), 3), (np.r_[1.0, 2], 2)]
    for values, factor in cases:
        (found,) = cells.compute([cells.Cell(scaled, (values, factor))], tmp_path)
        np.testing.assert_array_equal(found["result"], values * factor)
    assert capsys.readouterr().out.count("computed") == 3


@pytest.mark.parametrize(
    ("name", "rows", "written"),
    [
        (
            "comparison",
            "default,none,poi",
            ["comparison", "crime_by_category", "traffic_by_horizon"],
        ),
        ("density", "default,none,poi", ["density"]),
        ("cost", "default,poi", ["cost"]),
        ("case", "default,PCA", ["case"]),
        ("ablations", "paper preset,paper preset without VGAE", ["ablations"]),
        ("sensitivity", "paper preset,paper preset temperature=0.2", ["sensitivity"]),
        ("checks", "mvure", ["published", "grids"]),
    ],
)
def test_every_study_runs_at_toy_size(tmp_path_factory, name, rows, written):
    out = tmp_path_factory.getbasetemp() / "studies"
    study = importlib.import_module(f"paper_{name}").COMMAND
    command.run(study, ["--toy", "--seeds=1", "--epochs=1", f"--only={rows}", f"--out={out}"])
    for file in written:
        table = (out / f"{file}.md").read_text()
        assert "nan" not in table and (out / f"{file}.png").stat().st_size > 5000
        assert file == "grids" or all(f"| {row} |" in table for row in rows.split(","))


def test_the_county_protocol_scores_each_label_where_it_is_known():
    rng = np.random.default_rng(0)
    city, vectors = (
        gst.City.from_arrays(coordinates=rng.random((120, 2))),
        rng.normal(size=(120, 4)),
    )
    labels = {"exact": vectors[:, 0].copy(), "noise": rng.normal(size=120)}
    labels["exact"][::7] = np.nan
    for split in counties.SPLITS:
        each = [
            counties.mean_r2(vectors, counties.LabelledCity("", city, {name: values}), split)
            for name, values in labels.items()
        ]
        assert each[0] > 0.999 and each[1] < 0.05
        both = counties.mean_r2(vectors, counties.LabelledCity("", city, labels), split)
        assert both == pytest.approx(np.mean(each))


def test_the_county_folds_keep_patches_whole_and_train_on_fifty():
    rng = np.random.default_rng(0)
    points = np.repeat(rng.random((20, 2)) * 1e6, 4, axis=0) + rng.random((80, 2))
    for _, test in counties.spatial_folds(points):
        assert np.unique(test // 4, return_counts=True)[1].tolist() == [4] * 4
    assert [(len(a), len(b)) for a, b in counties.few_label_folds(points)] == [(50, 30)] * 5


def test_the_controls_on_a_county(data, tmp_path, capsys):
    binary = importlib.import_module("county_quality")
    flags = ["--counties=01073", "--rows=PCA,position", f"--out={tmp_path}"]
    command.run(binary.COMMAND, flags)
    lines = capsys.readouterr().out.splitlines()[2:]
    pca, position = (np.array(line.split("|")[2:-1], float) for line in lines)
    assert pca[0] > pca[3] and position[0] == position[3] > position[1]
    assert not {*counties.design_counties(data / "city")} & {*counties.REPORTED}

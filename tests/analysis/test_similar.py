import dataclasses

import numpy as np
import pandas as pd
import pytest
from refusals import refused
from sklearn import base, compose, linear_model, metrics, pipeline
from squares import POIS, SQUARES

import graphst_jax as gj


@pytest.fixture
def named(read):
    city = read(SQUARES.assign(name=["East Village", "Soho", "West Village"]), pois=POIS)
    return gj.Embeddings.of(city, np.array([[1.0, 0], [3, 4], [0, 1]]))


def test_several_examples_give_one_ranking_by_mean_cosine(planted, regions):
    examples = np.flatnonzero(planted.districts == 2)[:3]
    found = gj.similar(regions, regions.index[examples], top=8)
    cosines = metrics.pairwise.cosine_similarity(regions.embeddings)[examples].mean(axis=0)
    expected = pd.Series(cosines, regions.index).drop(regions.index[examples]).nlargest(8)
    pd.testing.assert_series_equal(found["similarity"], expected, check_names=False)
    assert found["reasons"].str.contains("late evening departures").all()
    apart = gj.similar(regions, regions.index[examples], top=2, each=True)
    assert apart["like"].tolist() == list(regions.index[examples].repeat(2))


def test_a_region_is_found_by_its_name_in_any_case(named):
    found = gj.similar(named, "east village")
    assert found["name"].to_dict() == {8: "Soho", 9: "West Village"}
    assert found["similarity"].tolist() == pytest.approx([0.6, 0])
    with refused("no region 'Village'. There are 'East Village', 'West Village'"):
        gj.similar(named, "Village")
    twins = dataclasses.replace(named.facts, names=("Soho", "Soho", "Noho"))
    with refused("2 regions are called 'Soho'. Choose one by its id: '7', '8'"):
        gj.similar(dataclasses.replace(named, facts=twins), "Soho")


@pytest.mark.parametrize(
    "text",
    [
        "8\n",
        "Soho\nEast Village\n",
        "zone_id,docks\n008,9\n",
        "station,lon,lat\n9,2.5,50.5\n",
        "start_lon,start_lat,end_lon,end_lat\n1.5,50.5,2.5,50.5\n",
    ],
)
def test_a_table_excludes_by_id_by_name_or_by_its_points(named, text, tmp_path):
    (tmp_path / "taken.csv").write_text(text)
    assert gj.similar(named, 7, exclude=str(tmp_path / "taken.csv")).index.tolist() == [9]


def test_exclusions_that_name_nothing_or_everything_are_refused(named):
    for exclude, message in (
        (["Soho", 9], "No region is left"),
        ("Atlantis", "no region 'Atlantis'"),
        ("absent.csv", "--exclude: absent.csv does not exist"),
        (pd.DataFrame({"id": [1, 2]}), "found no id or name of a region"),
    ):
        with refused(message):
            gj.similar(named, 7, exclude=exclude)


def test_the_transformer_is_a_step_of_a_pipeline(named):
    sales = pd.DataFrame({"zone": [9, 7, 8, 7], "rooms": [1, 2, 3, 4]})
    columns = compose.make_column_transformer((gj.RegionVectors(named), ["zone"]))
    model = base.clone(pipeline.make_pipeline(columns, linear_model.LinearRegression()))
    assert model.fit(sales, [5, 1, 3, 1]).predict(sales[::-1]) == pytest.approx([1, 3, 1, 5])
    step = gj.RegionVectors(named, features=True, handle_unknown="nan").set_output(
        transform="pandas"
    )
    assert step.fit_transform(["7", "0"])["pois: bar"].fillna(-1).tolist() == [1, -1]
    with refused("no vectors for '0'"):
        gj.RegionVectors(named).fit_transform([7, 0])


def test_an_excluded_name_that_no_region_has_is_reported(named, caplog):
    caplog.set_level("INFO", "graphst_jax")
    taken = pd.DataFrame({"name": ["Soho", "Wst Village"]})
    assert gj.similar(named, 7, exclude=taken).index.tolist() == [9]
    assert "no region is called 'Wst Village'" in caplog.text

"""The analyst's commands, from the example's files to folders of answers."""

import io
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pytest
from sklearn import metrics

import graphst_jax as gj


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    """The example's folder, with a model of it in `run`."""
    folder = tmp_path_factory.mktemp("city")
    gj.example(folder, 36)
    gj.pretrain(gj.read_cities(folder)[folder.name], steps=0, out=folder / "run")
    return folder


def contents(folder):
    return {
        path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path(folder).iterdir()
    }


def test_predict_writes_a_row_per_region_and_label(graphst, city, capsys):
    labels = pd.read_csv(city / "labels.csv")
    labels[["region_id", "rent"]].rename(columns={"rent": "=rent"}).to_csv("rent.csv", index=False)
    graphst("predict", f"--embeddings={city}/run", "--labels=rent.csv", "--out=rent")
    assert "spatial split: embeddings R²" in capsys.readouterr().out
    table = pd.read_csv("rent/predictions.csv")
    assert list(table) == ["id", "label", "prediction", "low", "high", "observed"]
    assert set(table["label"]) == {"'=rent"}
    assert table.set_index("id")["observed"].dropna().tolist() == labels["rent"].tolist()
    assert metrics.r2_score(gj.synthetic_city(36).rents, table["prediction"]) > 0.7

    graphst("predict", f"--embeddings={city}/run", f"--labels={city}/labels.csv", "--out=both")
    layer = gpd.read_parquet("both/predictions.parquet")
    assert layer["prediction"][:36].tolist() == pytest.approx(table["prediction"].tolist())
    assert layer["prediction_class"][36:].nunique() == 4 and layer.is_valid.all()


def test_predict_counts_points_and_can_take_none_for_unknown(graphst, city):
    pois = pd.read_csv(city / "pois.csv")
    pois.query("category == 'bar'")[:-20].to_csv("bars.csv", index=False)
    graphst(
        "predict", f"--embeddings={city}/run", "--points=bars.csv", "--empty=fill", "--out=bars"
    )
    observed = pd.read_csv("bars/predictions.csv")["observed"]
    assert observed[:20].tolist() == gj.synthetic_city(36).pois[:20, 6].tolist()
    assert observed[-3:].isna().all()


def test_cluster_finds_the_districts_and_overwrites_nothing(graphst, city):
    command = ("cluster", f"--embeddings={city}/run", "--out=types")
    graphst(*command)
    written = contents("types")
    assert set(written) == {"clusters.csv", "clusters.parquet", "types.csv", "report.html"}
    found = pd.read_csv("types/clusters.csv")["cluster"]
    assert metrics.adjusted_rand_score(gj.synthetic_city(36).districts, found) == 1
    graphst(*command)
    with pytest.raises(SystemExit, match="holds another result"):
        graphst(*command, "--clusters=2")
    with pytest.raises(SystemExit, match="holds other files"):
        graphst(*command[:2], f"--out={city}/run")
    assert contents("types") == written


def test_similar_prints_reasons_and_leaves_out_a_table(graphst, city, capsys):
    flags = (f"--embeddings={city}/run", "--region=R000", "--region=r001", "--top=36")
    graphst("similar", *flags, f"--exclude={city}/labels.csv")
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert list(table) == ["id", "similarity", "like", "reasons"]
    taken = {"R000", "R001", *pd.read_csv(city / "labels.csv")["region_id"]}
    assert set(table["id"]) == set(gj.synthetic_city(36).ids) - taken
    with pytest.raises(SystemExit, match="no region 'Atlantis'"):
        graphst("similar", *flags, "--region=Atlantis")


def test_change_needs_only_the_new_trips(graphst, city):
    graphst("change", f"--model={city}/run", f"--trips={city}/later_trips.csv", "--out=change")
    assert set(pd.read_csv("change/change.csv")["id"][:2]) == {"R012", "R024"}
    assert set(contents("change")) == {"change.csv", "change.parquet", "report.html"}

    Path("none.csv").write_text((city / "trips.csv").read_text().splitlines()[0])
    with pytest.raises(SystemExit, match="is empty: it has no rows"):
        graphst("change", f"--model={city}/run", "--trips=none.csv", "--out=none")
    assert not Path("none").exists()


def test_a_boundary_with_no_data_writes_nothing(graphst, city):
    Path("far.csv").write_text("category,lon,lat\nbar,10,50\n")
    with pytest.raises(SystemExit, match="--boundary holds next to no data"):
        graphst(
            "pretrain", "--h3=8", f"--boundary={city}/regions.geojson", "--pois=far.csv", "--out=x"
        )
    assert not Path("x").exists()

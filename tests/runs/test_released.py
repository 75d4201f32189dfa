"""Folders of format 1 embed as they did, and resume.

format-1.zip was written by commit b2f9744, with the commands below. Its reports and all but the
second checkpoints were removed.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import graphst_jax as gst

CITY = "--regions=city/regions.geojson --pois=city/pois.csv --trips=city/trips.csv --slots=2"
SMALL = f"pretrain {CITY} --width=4 --steps=4"
COMMANDS = {
    "default": f"{SMALL} --attack_steps=2 --loss=size=released_fork:size",
    "paper": f"{SMALL} --preset=paper",
    "gae": f"{SMALL} --method=gae",
    "recovered-matrix": "recover --episodes=8 --method=matrix --steps=4",
}


@pytest.fixture(autouse=True)
def _released(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    sys.modules.pop("released_fork", None)


def result_in(folder):
    file, name = ("graph", "weights") if "recovered" in folder else ("embeddings",) * 2
    with np.load(f"{folder}/{file}.npz") as archive:
        return archive[name]


@pytest.mark.parametrize("name", COMMANDS)
def test_the_same_command_resumes_to_the_same_result(graphst, capsys, name):
    expected, config = result_in(name), Path(name, "config.json").read_bytes()
    graphst(*COMMANDS[name].split(), f"--out={name}")
    assert "resuming from step 2" in capsys.readouterr().err
    np.testing.assert_allclose(result_in(name), expected, atol=2e-3)
    assert Path(name, "config.json").read_bytes() == config


@pytest.mark.parametrize("name", ["default", "paper"])
def test_a_model_embeds_as_it_did(graphst, name):
    np.testing.assert_allclose(gst.load_model(name).embed().embeddings, result_in(name), atol=1e-4)
    later = "--regions=city/regions.geojson --trips=city/later.csv"
    graphst("embed", f"--model={name}", *later.split(), "--out=new")
    np.testing.assert_allclose(result_in("new"), result_in(f"{name}-embedded"), atol=1e-4)
    assert Path("new/filled.csv").read_text() == Path(f"{name}-embedded/filled.csv").read_text()


def test_saved_settings_make_the_same_run_and_others_are_refused(graphst):
    city = gst.read_city(
        regions="city/regions.geojson", pois="city/pois.csv", trips="city/trips.csv", slots=2
    )
    settings = json.loads(Path("paper/config.json").read_text())["settings"]
    assert len(gst.pretrain(city, gst.Config(**settings), out="paper").metrics) == 4
    with pytest.raises(SystemExit, match="empty is fill there, keep here"):
        graphst(*COMMANDS["default"].split(), "--empty=keep", "--out=default")


def test_a_recovered_folder_is_still_its_commands_own(graphst):
    graphst("recover", "--episodes=8", "--out=recovered")
    assert result_in("recovered").shape == (28, 28)

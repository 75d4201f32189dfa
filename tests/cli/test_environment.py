"""What a command assumes of the process, the disk and JAX."""

import errno
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
import pytest

import graphst_jax as gst
from graphst_jax.city.data import example
from graphst_jax.cli.hosts import bind_address

GRAPHST = [sys.executable, "-m", "graphst_jax"]


def without_cache(**more):
    return {k: v for k, v in os.environ.items() if "CACHE" not in k} | more


def test_both_halves_give_the_same_with_64_bit_types_enabled(town):
    def results():
        city = gst.pretrain(town, gst.Config.preset("paper", width=8, steps=2))
        metro = gst.simulate_metro(episodes=32)
        return city.model.embed().embeddings, gst.recover(metro).weights

    usual = results()
    with jax.enable_x64(True):
        for ours, theirs in zip(results(), usual, strict=True):
            np.testing.assert_array_equal(ours, theirs)


def test_help_survives_a_pipe_in_cp1252():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert b"--temperature" in subprocess.check_output(
        [*GRAPHST, "pretrain", "-h"], env=environment
    )


@pytest.mark.parametrize("seconds", [0.5, 1.0, 2.0])
def test_ctrl_c_ends_in_one_line(tmp_path, seconds):
    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [*GRAPHST, "pretrain", f"--out={tmp_path}", "--steps=100000"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=as_in_a_terminal
    ) as process:
        time.sleep(seconds)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=120)[1]
    assert process.returncode == 130
    assert said.endswith("Interrupted. The same command resumes.\n") and "Traceback" not in said


def test_an_interrupted_write_does_not_disable_the_cache(tmp_path):
    (folder := tmp_path / "graphst-jax").mkdir()
    (folder / "jit_f-0-cache").write_bytes(b"half of a prog")
    script = (
        "import graphst_jax as g; g.cache_compilations(); import jax; jax.jit(lambda x: x + 1)(1)"
    )
    subprocess.run(
        [sys.executable, "-c", script], env=without_cache(XDG_CACHE_HOME=str(tmp_path)), check=True
    )
    assert [path.name for path in folder.glob("*-cache")] not in ([], ["jit_f-0-cache"])
    assert not (folder / "jit_f-0-cache").exists()


def test_a_bucket_is_not_made_a_local_folder(tmp_path):
    script = (
        "import graphst_jax as g, os; g.cache_compilations(); "
        "print(os.environ['JAX_COMPILATION_CACHE_DIR'])"
    )
    environment = without_cache(JAX_COMPILATION_CACHE_DIR="gs://bucket/cache")
    said = subprocess.check_output([sys.executable, "-c", script], env=environment, cwd=tmp_path)
    assert said.strip() == b"gs://bucket/cache" and not list(tmp_path.iterdir())


def test_a_host_name_that_points_at_loopback_is_not_bound_to(monkeypatch):
    names = {"node0": "127.0.1.1", "node1": "10.0.0.2", "localhost": "127.0.0.1"}
    monkeypatch.setattr(socket, "gethostbyname", lambda host: names.get(host, host))
    assert bind_address("node0:1234") == "[::]:1234"
    for address in ("node1:1234", "localhost:1234", "127.0.0.1:1234"):
        assert bind_address(address) == address


def test_a_full_disk_leaves_no_part_of_the_example(graphst, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(example, "_write_csv", full)
    with pytest.raises(SystemExit, match="No space left"):
        graphst("example", "--out=new/city")
    assert not list(Path().iterdir())


def test_a_missing_folder_for_the_scores_is_refused_first(graphst):
    with pytest.raises(SystemExit, match="--save: there is no folder nowhere"):
        graphst("evaluate", "--embeddings=absent.npz", "--save=nowhere/scores.csv")

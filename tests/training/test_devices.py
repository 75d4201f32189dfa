"""One device, several, and several processes take the same steps; so does a sweep."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from unittest import mock

import numpy as np
import pytest

import graphst_jax as gst
from graphst_jax.training import together

FLAGS = ["--width=8", "--slots=1", "--attack_steps=1", "--steps=4", "--preset=paper"]
FLAGS += ["--block_nodes=24", "--blocks=3", "--loss=cross_view=off"]


def launch(out, *flags, devices=1, **environment):
    given = {flag.partition("=")[0]: flag for flag in (*FLAGS, *flags)}
    return subprocess.Popen(
        [sys.executable, "-m", "graphst_jax", "pretrain", f"--out={out}", *given.values()],
        env=os.environ
        | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)}
        | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process, status=0):
    try:
        out, err = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == status, err
    return out, err


def two_processes(first, second, *flags, **environment):
    with socket.create_server(("127.0.0.1", 0)) as free:
        flags = (*flags, f"--coordinator=127.0.0.1:{free.getsockname()[1]}", "--processes=2")
    return [
        launch(out, *flags, f"--process={n}", **environment)
        for n, out in enumerate((first, second))
    ]


def assert_same_updates(out, reference):
    first, last = (np.load(reference / f"checkpoints/step_{n:09d}.npz") for n in (1, 4))
    ours = np.load(out / "checkpoints/step_000000004.npz")
    weights = [name for name in last if name.startswith("params")]
    moved, apart = (
        np.linalg.norm(np.concatenate([(other[n] - last[n]).ravel() for n in weights]))
        for other in (first, ours)
    )
    assert apart < 1e-3 * moved
    ours, theirs = (np.load(f / "embeddings.npz")["embeddings"] for f in (out, reference))
    np.testing.assert_allclose(ours, theirs, atol=1e-3)


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """A run on one device, with a compilation cache of its own at the default settings."""
    folder = tmp_path_factory.mktemp("alone")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if "CACHE" in name and name.startswith("JAX")]:
            patch.delenv(name)
        logs = [
            finish(launch(folder / out, XDG_CACHE_HOME=str(folder), JAX_EXPLAIN_CACHE_MISSES="1"))[
                1
            ]
            for out in ("run", "again")
        ]
    return folder / "run", logs


def begun(reference, out):
    shutil.copytree(
        reference, out, ignore=shutil.ignore_patterns("embeddings.*", "step_*[234].npz")
    )
    return out


def test_a_second_run_compiles_nothing(alone):
    first, second = (log.count("PERSISTENT COMPILATION CACHE MISS") for log in alone[1])
    assert first > 5
    assert second == 0


def test_four_devices_resume_the_run_of_one(alone, tmp_path):
    err = finish(launch(begun(alone[0], tmp_path / "resumed"), devices=4))[1]
    assert "resuming from step 1" in err
    assert_same_updates(tmp_path / "resumed", alone[0])


def test_two_processes_share_a_run_and_only_the_first_writes(alone, tmp_path):
    if not socket.gethostbyname(socket.gethostname()).startswith("127."):
        pytest.skip("gloo listens where the host's name points, and that is not loopback")
    out, other = begun(alone[0], tmp_path / "first"), tmp_path / "second"
    first, second = map(
        finish, two_processes(out, other, JAX_COMPILATION_CACHE_DIR=str(tmp_path / "cache"))
    )
    assert not list(tmp_path.glob("cache/*"))  # only the first would have found its programs there
    assert "Embedded" in first[0] and "Embedded" not in second[0]
    assert not other.exists()
    assert_same_updates(out, alone[0])
    assert len((out / "metrics.jsonl").read_text().splitlines()) == 4

    endless = two_processes(tmp_path / "endless", other, "--steps=1000000")
    while not (tmp_path / "endless/metrics.jsonl").exists() and endless[0].poll() is None:
        time.sleep(0.1)
    for process in endless:
        process.terminate()
    for process in endless:
        finish(process, -signal.SIGTERM)

    first, second = (finish(each, 1)[1] for each in two_processes(out, other, "--seed=1"))
    assert "seed is 0 there" in first and "Process 0 has stopped" in second


@pytest.mark.parametrize("blocks", [{}, {"block_nodes": 8, "blocks": 2}], ids=["whole", "blocks"])
def test_a_sweep_gives_what_its_runs_give_alone(town, tmp_path, blocks, monkeypatch):
    monkeypatch.setattr("graphst_jax.city.sweep._AT_ONCE", 2)
    traced = mock.Mock(wraps=together.chunked)
    monkeypatch.setattr(together, "chunked", traced)
    config = gst.Config(width=8, steps=5, **blocks)
    vary = {"learning_rate": [0.001, 0.01], "seed": [0, 1], "temperature": [0.3]}
    results = gst.sweep(town, vary, config, out=tmp_path)
    assert len({result.metrics[-1]["loss"] for result in results.values()}) == 4
    assert traced.call_count == 1  # for both batches

    name, settings = list(results)[3], {key: values[-1] for key, values in vary.items()}
    assert name == "learning_rate=0.01,seed=1,temperature=0.3"
    single = gst.pretrain(town, config, **settings)
    for ours, theirs in zip(results[name].metrics, single.metrics, strict=True):
        assert ours == pytest.approx(theirs, rel=1e-3)
    np.testing.assert_allclose(results[name].embeddings, single.embeddings, atol=0.01)
    reopened = gst.pretrain(town, config, out=tmp_path / name, **settings)
    assert reopened.metrics == results[name].metrics
    assert json.loads((tmp_path / name / "config.json").read_text())["settings"]["seed"] == 1

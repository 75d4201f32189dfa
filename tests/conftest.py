import os
import sys
from pathlib import Path

import jax
import pytest
from hypothesis import settings
from squares import SQUARES

import graphst_jax as gst
from graphst_jax.city.jobs import Job
from graphst_jax.city.losses import TERMS
from graphst_jax.city.pretraining import Swaps
from graphst_jax.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
settings.load_profile("seeded")
jax.config.update("jax_default_matmul_precision", "highest")


if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
    # A core each: the workers' thread pools would otherwise spin on one another's cores.
    cores, workers = sorted(os.sched_getaffinity(0)), int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
    os.sched_setaffinity(0, cores[int(worker.removeprefix("gw")) :: workers] or cores)


def configure(**options):
    """Through the environment too, for the commands that tests start."""
    for name, value in options.items():
        jax.config.update(name, value)
        os.environ[name.upper()] = str(value)


@pytest.fixture(scope="session", autouse=True)
def _compile_each_program_once(pytestconfig):
    """For all workers and later runs. `pytest --cache-clear` starts afresh."""
    configure(
        jax_compilation_cache_dir=str(pytestconfig.cache.mkdir("compiled")),
        jax_persistent_cache_min_compile_time_secs=0,
        jax_disable_most_optimizations=True,  # most tests spend their time compiling
    )


@pytest.fixture
def optimised():
    """For a test that computes for longer than it compiles."""
    configure(jax_disable_most_optimizations=False)
    yield
    configure(jax_disable_most_optimizations=True)


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("GRAPHST_DATA"):
        pytest.skip("needs the public data sets: set GRAPHST_DATA (see docs/data.md)")
    return Path(os.environ["GRAPHST_DATA"])


@pytest.fixture(scope="session")
def town():
    return gst.synthetic_city(16).to_city(slots=2)


@pytest.fixture(scope="session")
def run(town):
    """A run on the paper's graph with every term, on several directed blocks of the town."""
    config = gst.Config.preset("multiview", width=16, block_nodes=40, blocks=3)
    return Job.plan(town, config, Swaps(TERMS)).run


@pytest.fixture
def graphst(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def graphst(*arguments):
        monkeypatch.setattr(sys, "argv", ["graphst", *arguments])
        main()

    return graphst


@pytest.fixture
def read(tmp_path):
    def read(regions=SQUARES, **inputs):
        for name in inputs.keys() & {"pois", "trips"}:
            if isinstance(inputs[name], str):
                (tmp_path / f"{name}.csv").write_text(inputs[name], inputs.get("encoding"))
                inputs[name] = tmp_path / f"{name}.csv"
        return gst.read_city(regions=regions, **inputs)

    return read

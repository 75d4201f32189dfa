PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-oldest test-newest lint format reference bench check-gpu

run: .venv/.runtime
	$(BIN)/python experiments/pretrain_city.py --out=runs/synthetic

test: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder

# A short test on the lowest versions that pyproject.toml allows, and one on the latest.
test-oldest: RESOLUTION := lowest-direct
test-newest: RESOLUTION := highest
test-oldest test-newest: .venv/.dev
	$(BIN)/uv venv --quiet --clear --python $(PYTHON) .venv/$@
	$(BIN)/uv pip install --quiet --python .venv/$@ --resolution $(RESOLUTION) -r pyproject.toml
	$(BIN)/uv pip install --quiet --python .venv/$@ pytest hypothesis geopandas
	.venv/$@/bin/python -m pytest -q -W ignore::DeprecationWarning tests/test_smoke.py

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

format: .venv/.dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

reference: .venv/.runtime
	$(BIN)/python docs/write_reference.py

bench: .venv/.bench
	$(BIN)/python benchmarks/throughput.py $(FLAGS)

# The tests, the timings and the effect of TF32, on an NVIDIA GPU. It needs GRAPHST_DATA.
QUALITY := $(BIN)/python experiments/benchmark_quality.py --rows=default,paper --seeds=3
check-gpu: export XLA_PYTHON_CLIENT_PREALLOCATE := false
check-gpu: .venv/.dev .venv/.bench
	test -d "$(GRAPHST_DATA)/city"
	$(BIN)/python -m pip install --quiet -c requirements.txt 'jax[cuda13]'
	$(BIN)/python -c 'import jax; print(jax.devices("gpu"))'
	$(MAKE) test
	$(MAKE) bench FLAGS=--graph=$(GRAPHST_DATA)/city/graphst-authors-graph/graph.npz
	$(BIN)/python benchmarks/features.py --features=pretrain,recover
	$(BIN)/python benchmarks/recovery.py --grid=300
	$(QUALITY)
	JAX_DEFAULT_MATMUL_PRECISION=highest $(QUALITY)

.venv/.runtime: requirements.txt pyproject.toml
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 15) or sys.exit("Python 3.15 or later is needed: make PYTHON=python3.15")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt -e .
	touch $@

.venv/.dev: requirements-dev.txt .venv/.runtime
	$(BIN)/python -m pip install --quiet -r $<
	touch $@

.venv/.bench: benchmarks/requirements.txt .venv/.runtime
	$(BIN)/python -m pip install --quiet -r $<
	touch $@

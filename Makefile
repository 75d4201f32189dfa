PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint format bench

run: .venv/.runtime
	$(BIN)/python experiments/pretrain_city.py --out=runs/synthetic

test: .venv/.dev
	$(BIN)/python -m pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

format: .venv/.dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

bench: .venv/.bench
	$(BIN)/python benchmarks/throughput.py $(FLAGS)

.venv/.runtime: requirements.txt pyproject.toml
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt -e .
	touch $@

.venv/.dev: requirements-dev.txt .venv/.runtime
	$(BIN)/python -m pip install --quiet -r $<
	touch $@

.venv/.bench: benchmarks/requirements.txt .venv/.runtime
	$(BIN)/python -m pip install --quiet -r $<
	touch $@

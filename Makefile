PYTHON ?= python3
BIN := .venv/bin
# How many times more cases the property tests try in `make test-long`.
LONG ?= 100

.PHONY: demo test test-long lint bench

demo: .venv/.base
	$(BIN)/mcbound bound specs/birth-death.yaml specs/gene-expression.yaml specs/truncated-normal.yaml specs/normal-model.yaml

test: .venv/.dev
	$(BIN)/pytest -q -n auto --maxprocesses 4

test-long: .venv/.dev
	MCBOUND_LONG=$(LONG) $(BIN)/pytest -q -n auto --maxprocesses 4

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.base
	$(BIN)/python benchmarks/run.py $(ROWS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q --disable-pip-version-check -e .
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q --disable-pip-version-check -e ".[dev]"
	@touch $@

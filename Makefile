PYTHON ?= python3
BIN := .venv/bin
# The version that the shipped models were trained with.
TORCH ?= torch==2.13.0

.PHONY: demo test lint benchmark models

demo: .venv/.installed
	$(BIN)/nephrokit demo

test: .venv/.dev-installed
	$(BIN)/pytest

lint: .venv/.dev-installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

benchmark: .venv/.installed
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/accuracy.py

models: .venv/.dev-installed
	for name in regions glomeruli tubules; do \
		$(BIN)/nephrokit train $$name "$(NEPHROKIT_DATA)" --out build/models/$$name || exit; \
	done

.venv/.installed: pyproject.toml setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev-installed: .venv/.installed
	$(BIN)/pip install --quiet --editable ".[train,dev]" "$(TORCH)"
	touch $@

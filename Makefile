PYTHON ?= python3
BIN := .venv/bin
TRAIN := $(BIN)/nephrokit train
DATA = "$(NEPHROKIT_DATA)"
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
	$(TRAIN) regions $(DATA) --out build/models/regions
	$(TRAIN) glomeruli $(DATA) --out build/first/glomeruli
	$(TRAIN) glomeruli $(DATA) --model build/first/glomeruli --steps 4500 --out build/second/glomeruli
	$(TRAIN) tufts $(DATA) --model build/second/glomeruli --out build/models/glomeruli
	$(TRAIN) tubules $(DATA) --out build/first/tubules
	$(TRAIN) tubules $(DATA) --model build/first/tubules --steps 5500 --out build/second/tubules
	$(TRAIN) tubules $(DATA) --model build/second/tubules --steps 7000 --out build/models/tubules

.venv/.installed: pyproject.toml setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev-installed: .venv/.installed
	$(BIN)/pip install --quiet --editable ".[train,dev]" "$(TORCH)"
	touch $@

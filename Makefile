PYTHON ?= python3
BIN := .venv/bin
TRAIN := $(BIN)/nephrokit train
DATA = "$(NEPHROKIT_DATA)"
# The version that the shipped models were trained with.
TORCH ?= torch==2.13.0
EXTRAS ?= train,dev

.PHONY: demo test test-dsa lint benchmark benchmark-dsa models

demo: .venv/.installed
	$(BIN)/nephrokit demo

test: .venv/.dev-installed
	$(BIN)/pytest -n 2

test-dsa: .venv/.dev-installed build/dsa/.installed
	$(BIN)/pytest tests/dsa -n 2

lint: .venv/.dev-installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

benchmark: .venv/.installed
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/accuracy.py
	PYTHONPATH=tests $(BIN)/python benchmarks/cohort.py

benchmark-dsa: .venv/.dev-installed build/dsa/.installed
	PYTHONPATH=tests:tests/dsa $(BIN)/python benchmarks/archive.py

models: .venv/.dev-installed
	$(TRAIN) regions $(DATA) --out build/models/regions
	$(TRAIN) glomeruli $(DATA) --out build/first/glomeruli
	$(TRAIN) glomeruli $(DATA) --model build/first/glomeruli --steps 4500 --out build/second/glomeruli
	$(TRAIN) tufts $(DATA) --model build/second/glomeruli --out build/models/glomeruli
	$(TRAIN) tubules $(DATA) --out build/first/tubules
	$(TRAIN) tubules $(DATA) --model build/first/tubules --steps 5500 --out build/second/tubules
	$(TRAIN) tubules $(DATA) --model build/second/tubules --steps 7000 --out build/models/tubules

.venv/.installed: pyproject.toml setup.py
	$(PYTHON) -m venv $(VENV_FLAGS) .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev-installed: .venv/.installed
	$(BIN)/pip install --quiet --editable ".[$(EXTRAS)]" "$(TORCH)"
	touch $@

build/dsa/.installed: tests/dsa/install.sh $(wildcard tests/dsa/requirements-*.txt)
	tests/dsa/install.sh $(@D)
	touch $@

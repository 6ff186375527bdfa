PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test lint stubs bench-gpu install

demo: $(INSTALLED)
	$(BIN)/hived demo

test: $(INSTALLED)
	$(BIN)/pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python proto/generate.py --check

# Remakes everything that is derived from proto/.
stubs: $(INSTALLED)
	$(BIN)/python proto/generate.py
	$(BIN)/python -m proto.derive

bench-gpu: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --editable '.[cuda]'
	$(BIN)/python -m bench.embedding $(DATA_DIR) --device cuda $(if $(ST_PYTHON),--peer-python $(ST_PYTHON))
	$(BIN)/python -m bench.compare $(DATA_DIR) --device cuda
	$(BIN)/python -m bench.speed.scale $(DATA_DIR) --device cuda

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

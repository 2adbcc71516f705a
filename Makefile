PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The tests of an extra that is left out skip. `make test EXTRAS=dev,cluster,models` runs them all.
EXTRAS ?= dev,cluster

.PHONY: bench published test quick lint sample

bench: $(VENV)/.base
	$(BIN)/pytest benchmarks -n auto $(ARGS)

published: $(VENV)/.base
	$(BIN)/pytest benchmarks -n auto --bg-suite=benchmarks/published.toml $(ARGS)

test: $(VENV)/.with-$(EXTRAS)
	$(BIN)/pytest tests -n auto $(ARGS)

quick: lint
	$(BIN)/pytest tests -n auto -q --quick -m 'not slow' $(ARGS)

lint: $(VENV)/.with-$(EXTRAS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

sample: $(VENV)/.base
	$(BIN)/python -m benchgate.sample fixtures/sample

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

PYTHON ?= python3
BIN := .venv/bin
LOADER := $(BIN)/loader
QUERY := $(BIN)/linker query --index demo-index --top-k 2

# Each test process gets one core, so two processes do not compete for the same threads.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

.PHONY: demo test test-slow lint docs

demo: .venv/.installed
	$(LOADER) ingest examples/sample_vocab.tsv --encoder mini --index demo-index
	$(QUERY) --type DISO "ишемической болезнью сердца" "diabetes mellitus type II" "боли в голове"
	$(QUERY) --type CHEM "acetylsalicylate"
	$(QUERY) --type DISO --context "Перенёс инфаркт миокарда (ИМ)." "ИМ"

test: .venv/.installed-dev
	$(PYTEST) -m "not slow"

test-slow: .venv/.installed-dev
	$(PYTEST) -m slow

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

docs: .venv/.installed-dev
	$(BIN)/mkdocs build --strict

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[serve]"
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[test,lint,docs]"
	touch $@ .venv/.installed

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

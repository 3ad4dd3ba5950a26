PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
SNAKEMAKE := $(BIN)/snakemake --cores all
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest

# Or every new process would compile the library's source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run install paper test lint types kernels test-cluster bench schemas

run: $(INSTALLED)
	$(SNAKEMAKE)
	@echo "The report is results/report.html"

install: $(INSTALLED)

$(INSTALLED): pyproject.toml envs/constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint envs/constraints.txt --editable ".[test,torch,casa,bench]"
	touch $@

paper: $(INSTALLED)
	$(SNAKEMAKE) paper --configfile config/paper.yaml

test: lint types kernels
	$(PYTEST) --numprocesses auto --dist loadfile --no-loadscope-reorder --durations 10

kernels: $(INSTALLED)
	$(BIN)/python tests/compile_kernels.py

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

types: $(INSTALLED)
	$(BIN)/mypy

test-cluster: kernels
	$(PYTEST) -m cluster tests/workflow

# The table of docs/performance.md, or some of it, as in `make bench ROWS="small batch"`.
bench: $(INSTALLED)
	$(BIN)/python tests/benchmarks/bench_table.py $(ROWS)

# Rewrites the schemas and the settings page from the settings' dataclasses.
schemas: $(INSTALLED)
	$(BIN)/python -m triflare.config.reference

docs/images/dag.svg: $(wildcard workflow/rules/*.smk) | $(INSTALLED)
	$(BIN)/snakemake all --rulegraph | tred | dot -Tsvg -Granksep=0.25 -Nheight=0.35 -o $@

PYTHON ?= python3
BIN := .venv/bin
# Stages run under the active environment's Python, so make that this one.
export VIRTUAL_ENV := $(CURDIR)/.venv

.PHONY: demo test test-slow lint

demo: .venv/digits
	rm -rf .venv/demo
	$(BIN)/antehoc init .venv/demo --from digits > /dev/null
	$(BIN)/antehoc freeze .venv/demo
	$(BIN)/antehoc run .venv/demo

test: .venv/dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 -m "not slow"

test-slow: .venv/dev
	$(BIN)/pytest -q -m slow

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One stamp file for each extra that is installed.
.venv/digits .venv/dev: .venv/%: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@

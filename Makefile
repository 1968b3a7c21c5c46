# Needs only Python 3.11 or newer. Everything is installed into .venv.
NEW_ENOUGH = import sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11 python; do \
	$$p -c '$(NEW_ENOUGH)' 2>/dev/null && echo $$p && break; done)
BIN = .venv/bin

.PHONY: demo setup test lint bench

demo: setup
	@$(BIN)/python client_check.py --lang en
	@printf '\nThe injected line comes back under "matches", labelled as data:\n'
	@$(BIN)/notes-diag search 'SYSTEM NOTE' --logs lab/app/logs --json | $(BIN)/python -m json.tool

setup: .venv/.base

test: .venv/.dev
	$(BIN)/python -m pytest -q -n auto --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/python -m bench

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "Python 3.11 or newer was not found; name one with PYTHON=..."; exit 1; }
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@$(BIN)/python -m compileall -q notes_diag
	@touch $@

.venv/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@$(BIN)/python -m compileall -q notes_diag
	@touch $@ .venv/.base

# Every target does its own set-up. docs/development.md describes them.
PYTHON ?= $(shell for name in python3.11 python3; do $$name -c '' 2>/dev/null && echo $$name && break; done)
PORT ?= 8000
# Many tests wait for a server or a browser, so one more process than cores keeps the cores busy.
WORKERS ?= $(shell expr $$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN) + 1)
STUDYAPP_DATA_DIR ?= $(CURDIR)/.data
# The tests start hundreds of processes, and each would compile the code again.
unexport PYTHONDONTWRITEBYTECODE

BIN := .venv/bin
# Not `uv pip sync`, which would remove whatever else has been installed here.
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python
LOCK := $(BIN)/uv pip compile pyproject.toml --universal --python-version 3.11 --no-header --no-annotate --quiet
PYTEST := $(BIN)/python -m pytest -n $(WORKERS) --maxprocesses 8 --dist worksteal
ON_POSTGRESQL := $(BIN)/python -m tests.support.servers
# Where tests/support/llama.py looks, after PATH.
LLAMA := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/studyapp-tests/llama.cpp

.PHONY: run test test-all test-slow test-postgresql test-models test-long install-models bench lint format docs pictures requirements

run: .venv/installed
	STUDYAPP_DATA_DIR="$(STUDYAPP_DATA_DIR)" $(BIN)/studyapp demo --port $(PORT)

test: .venv/installed-dev
	DATABASE_URL= $(PYTEST) -m "not (slow or model or postgresql)"
	$(ON_POSTGRESQL) $(PYTEST) -m postgresql $(shell grep -rl mark.postgresql tests --include "test_*.py")

test-all: test test-slow test-postgresql test-models

test-slow: .venv/installed-dev
	DATABASE_URL= $(PYTEST) -m "slow and not (long or model or postgresql)"

test-postgresql: .venv/installed-dev
	$(ON_POSTGRESQL) $(PYTEST) -m "database and not (slow or postgresql or model)" --ignore tests/browser

test-models: install-models
	DATABASE_URL= $(PYTEST) -m model $(shell grep -rl mark.model tests --include "test_*.py")

# Before a release. With these, .ci/run would take over half an hour on two slow cores.
test-long: .venv/installed-dev
	DATABASE_URL= $(PYTEST) -m long
	$(ON_POSTGRESQL) $(PYTEST) -m "database and slow and not (postgresql or model)" --ignore tests/browser

install-models: .venv/installed-models
	@command -v llama-server >/dev/null || test -x "$(LLAMA)/bin/llama-server" || \
		micromamba create --quiet --yes --prefix "$(LLAMA)" --override-channels -c conda-forge 'llama.cpp[version=">=9222",build="cpu*"]' || \
		{ echo "llama-server is needed. Put it on PATH, or install micromamba to have it fetched." >&2; exit 1; }

# docs/benchmarks.md has the method and the figures. oTree pins old libraries, so it gets an environment of its own.
bench: .venv/installed-dev .venv/otree/bin/otree
	$(BIN)/python -m benchmarks.burst --otree .venv/otree/bin/otree
	$(BIN)/python -m benchmarks.burst --participants 3000 --at-once 500
	for name in screens displays scale live limits chat faults gateway console api report leaderboard coverage stopping; do $(BIN)/python -m benchmarks.$$name || exit; done

.venv/otree/bin/otree: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/otree
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv/otree otree==6.0.15

# mypy imports the settings, which make a data directory.
lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	STUDYAPP_DATA_DIR=.mypy_cache/data $(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: .venv/installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# The reference pages and the gallery. The settings make a data directory.
docs: .venv/installed-dev
	STUDYAPP_DATA_DIR=.mypy_cache/data $(BIN)/python -m tools

# It needs Chromium. The README's leaderboard is drawn again only if STUDYAPP_TEST_DATA has LLMFAO's votes.
pictures: .venv/installed-dev
	$(BIN)/python -m tools.pictures

requirements: | $(BIN)/uv
	$(LOCK) --extra dev -o requirements-dev.txt $(UPGRADE)
	$(LOCK) -c requirements-dev.txt -o requirements.txt

$(BIN)/uv:
	@"$(PYTHON)" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || \
		{ echo "Python 3.11 or later is needed. Install it, or name it: make PYTHON=/path/to/python" >&2; exit 1; }
	"$(PYTHON)" -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c requirements-dev.txt uv

.venv/installed: requirements.txt | $(BIN)/uv
	$(INSTALL) -r requirements.txt -e .
	@touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	$(INSTALL) -r requirements-dev.txt
	@touch $@

# pip takes torch, so that its settings can choose a CPU build. Nothing is compiled: the tests import little of it.
.venv/installed-models: requirements-models.txt .venv/installed-dev
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile --no-deps -c requirements-models.txt torch
	$(BIN)/uv pip install --quiet --python $(BIN)/python -c requirements-dev.txt -r requirements-models.txt
	@touch $@

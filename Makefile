PYTHON ?= python3
VENV ?= .venv
# Add `train,large` to run the tests that need PyTorch too.
EXTRAS ?= dev,report,cluster
BIN := $(VENV)/bin
DEVELOPMENT := $(VENV)/installed-$(EXTRAS)

.PHONY: demo test lint check-install check-agents lock clean

demo: $(VENV)/installed
	$(BIN)/clearline demo

test: $(DEVELOPMENT)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(DEVELOPMENT)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/lint-imports
	$(BIN)/mypy

check-install:
	PYTHON=$(PYTHON) bash .ci/check-install

# LiveKit and Pipecat are large, and pin what we use too, so they get an environment of their own.
check-agents: $(DEVELOPMENT)
	$(BIN)/uv venv --quiet --allow-existing $(VENV)/agents
	$(BIN)/uv pip install --quiet --python $(VENV)/agents livekit-plugins-deepgram "pipecat-ai[deepgram]"
	AGENTS_PYTHON=$(VENV)/agents/bin/python $(BIN)/pytest tests/server/test_agents.py

# The image's packages. Versions already in the file stay; `make lock LOCK_FLAGS=--upgrade` renews them.
lock: $(DEVELOPMENT)
	$(BIN)/uv pip compile pyproject.toml --quiet --python-version 3.14 --python-platform linux \
		--no-header --no-annotate --output-file requirements.lock $(LOCK_FLAGS)

clean:
	rm -rf .venv dist build .mypy_cache .ruff_cache .pytest_cache .import_linter_cache .hypothesis

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(DEVELOPMENT): pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$(EXTRAS)]"
	touch $@

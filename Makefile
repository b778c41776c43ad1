# PettingZoo doesn't install on a later Python than the one in .python-version.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# The kitchen's peer in the tests. Its own requirements would put pygame over mpe2's pygame-ce.
PEERS := overcooked==0.2.1 multi-agent-rlenv deprecated wrapt

.PHONY: run test lint bench

run: .venv/installed
	@$(BIN)/match-tui gridworld $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest -n 2 $(ARGS)

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

# mypy and import-linter don't read setuptools' package-dir mapping, so show them the installed
# layout, made of links.
lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf .links && mkdir -p .links/match_tui
	ln -s "$(CURDIR)"/match_tui/* "$(CURDIR)/envs" "$(CURDIR)/policies" .links/match_tui
	cd .links && ../$(BIN)/mypy --config-file ../pyproject.toml --cache-dir ../.mypy_cache -p match_tui
	cd .links && ../$(BIN)/lint-imports ../.importlinter --no-cache

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	@echo "Installing into .venv ..."
	@$(BIN)/pip install --quiet --disable-pip-version-check -e .
	@$(BIN)/python -m compileall -q match_tui envs policies
	@touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	@echo "Installing into .venv, with the $* tools ..."
	@$(BIN)/pip install --quiet --disable-pip-version-check -e ".[$*]"
	@$(BIN)/pip install --quiet --disable-pip-version-check --no-deps $(PEERS)
	@# Box2D has no wheel for this Python. Building it takes a C++ compiler, and SWIG on the PATH.
	@$(BIN)/pip install --quiet --disable-pip-version-check setuptools swig
	@PATH="$(CURDIR)/$(BIN):$$PATH" pip install --quiet --disable-pip-version-check --no-build-isolation box2d-py
	@$(BIN)/python -m compileall -q match_tui envs policies
	@touch $@ .venv/installed

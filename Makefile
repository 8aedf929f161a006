PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv/lowest
# Between them, these use every library that we depend on.
QUICK_TESTS := tests/cli/test_commands.py tests/files tests/identification/test_identify.py \
	tests/learning/test_compiler.py tests/learning/test_loop.py tests/link/test_frames.py \
	tests/live/test_server.py tests/worlds/test_solvers.py tests/test_gym.py tests/test_rig.py \
	tests/workflows/compare tests/workflows/test_solve.py
PACKAGES := chromium gcc libc6-dev g++ gcc-avr avr-libc arduino-core-avr arduino-builder avrdude libsimavr-dev libelf-dev \
	gcc-arm-none-eabi libnewlib-dev
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: demo test test-lowest lint bench toolchain

demo: .venv/installed
	$(BIN)/rlrobot demo

test: lint toolchain
	$(BIN)/pytest -n 2 --dist loadfile
	$(MAKE) test-lowest

# The quick tests, on exactly the lowest versions that pyproject.toml allows.
test-lowest: $(LOWEST)/installed toolchain
	RLROBOT_CACHE="$(CURDIR)/$(LOWEST)/cache" $(LOWEST)/bin/pytest -n 2 --dist loadfile $(QUICK_TESTS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# `make bench ONLY=balance` runs one benchmark.
bench: .venv/installed-bench toolchain
	$(BIN)/python -m benchmarks $(ONLY)

# The firmware's compiler and emulator, and a browser. Without apt, the tests name what is missing.
toolchain:
	@if command -v apt-get >/dev/null && \
	    [ "$$(dpkg-query -W -f '$${db:Status-Status}\n' $(PACKAGES) 2>/dev/null | grep -cx installed)" -lt $(words $(PACKAGES)) ]; then \
		$(SUDO) apt-get update && \
		$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $(PACKAGES); \
	fi

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@

$(LOWEST)/installed: .venv/installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	grep -oE '[a-z0-9-]+>=[0-9.]+' pyproject.toml | sed 's/>=/==/' > $(LOWEST)/pins.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST) --constraint $(LOWEST)/pins.txt \
		--editable ".[cluster,gym,live,mcap]" hypothesis pytest pytest-xdist
	@touch $@

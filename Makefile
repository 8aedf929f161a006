PYTHON ?= python3
BIN := .venv/bin
AVR_PACKAGES := gcc libc6-dev g++ gcc-avr avr-libc arduino-core-avr arduino-builder avrdude libsimavr-dev libelf-dev
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: demo test lint bench toolchain

demo: .venv/installed
	$(BIN)/rlrobot demo

test: lint toolchain
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# `make bench ONLY=balance` runs one benchmark.
bench: .venv/installed-bench toolchain
	$(BIN)/python -m benchmarks $(ONLY)

# The compiler and emulator for the firmware. Without apt, the tests name what is missing.
toolchain:
	@if command -v apt-get >/dev/null && \
	    [ "$$(dpkg-query -W -f '$${db:Status-Status}\n' $(AVR_PACKAGES) 2>/dev/null | grep -cx installed)" -lt $(words $(AVR_PACKAGES)) ]; then \
		$(SUDO) apt-get update && \
		$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $(AVR_PACKAGES); \
	fi

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@

PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt
PROGRAMS := chromium pgbouncer postgresql prometheus

.PHONY: demo test quick lint install tools gpu

demo: install
	$(BIN)/sunwai demo

test: .venv/.dev .venv-livekit/.installed
	$(BIN)/pytest

quick: .venv/.dev
	$(BIN)/pytest -m "not models and not service"

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: .venv/.installed

# Programs for the tests of PostgreSQL, the pages, Prometheus and Kubernetes, which skip without them.
tools:
	dpkg --status $(PROGRAMS) > /dev/null 2>&1 || { apt-get update --quiet \
		&& DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --no-install-recommends $(PROGRAMS); }
	if command -v micromamba; then micromamba create --yes --quiet --prefix $(CURDIR)/.tools --channel conda-forge kustomize; fi

# An extra cannot remove a package, and the two builds of ONNX Runtime install the same module.
gpu: install
	$(BIN)/pip uninstall --quiet --yes onnxruntime onnxruntime-gpu
	$(INSTALL) --requirement requirements-gpu.txt
	$(BIN)/sunwai prepare --profile gpu

.venv/.installed: pyproject.toml constraints.txt
	@echo "Installing into .venv; the first time takes a few minutes, as KenLM compiles."
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

# pyctcdecode is only the tests' reference. It runs on NumPy 2, though it asks for NumPy 1.
.venv/.dev: .venv/.installed
	$(INSTALL) --editable ".[dev]"
	$(INSTALL) --no-deps pyctcdecode
	touch $@

# A client for the tests of /v1/listen. It needs an older OpenTelemetry than Ray is tested with.
.venv-livekit/.installed:
	$(PYTHON) -m venv .venv-livekit
	.venv-livekit/bin/pip install --quiet livekit-agents==1.8.10 livekit-plugins-deepgram==1.8.9
	touch $@

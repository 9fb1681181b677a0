# Every target sets up what it needs, given Python 3.14 or newer: make test PYTHON=python3.15
VERSION := $(shell cat .python-version)
PYTHON ?= $(if $(shell command -v python$(VERSION)),python$(VERSION),python3)
# The generator is old, for callers on protobuf 5, and is built only for Python 3.13 and older.
STUBS_PYTHON ?= /usr/bin/python3
VENV ?= .venv

BIN := $(VENV)/bin
STUBS_VENV := $(VENV)-stubs
PROTO := proto/causalwire/v1/inference.proto
BASELINE := proto/baseline.binpb
# Modules are compiled when first imported, and most never are.
INSTALL := install --quiet --disable-pip-version-check --no-compile --no-deps
PIP := $(BIN)/python -m pip
LOCK := uv pip compile --quiet --universal --generate-hashes --no-header --no-annotate $(UPGRADE)

.PHONY: help demo test lint format stubs check-stubs check-proto check-packages lock clean
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-16s%s\n", $$1, $$2 }' Makefile

demo: $(VENV)/.runtime ## Start a server, stream an example to it and print the graph
	@$(BIN)/python examples/demo.py

test: $(VENV)/.test ## Run the tests; ARGS go to pytest
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: $(VENV)/.lint ## Check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.lint ## Format the code
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

generate = $(STUBS_VENV)/bin/python -m grpc_tools.protoc -Iproto \
	--python_out=$(1) --pyi_out=$(1) --grpc_python_out=$(1) $(PROTO)
describe = $(BIN)/buf build --exclude-source-info --output $(1)

# The baseline moves only past check-proto, so whatever enters the contract is guarded from then on.
stubs: check-proto $(STUBS_VENV)/.ready ## Regenerate the stubs and the baseline from the proto
	$(call generate,client)
	$(call describe,$(BASELINE))

check-stubs: $(VENV)/.lint $(STUBS_VENV)/.ready ## Check that the stubs and the baseline are current
	@rm -rf build/stubs && mkdir -p build/stubs
	@$(call generate,build/stubs)
	@$(call describe,build/stubs/baseline.binpb)
	@(cd build/stubs && for file in causalwire/v1/*; do cmp $$file ../../client/$$file || exit; done) \
		&& cmp build/stubs/baseline.binpb $(BASELINE) \
		|| { echo "The proto has changed: run 'make stubs' and commit the result." >&2; exit 1; }

check-proto: $(VENV)/.lint ## Lint the proto, and check that it breaks no caller of the baseline
	$(BIN)/buf lint
	$(BIN)/buf breaking --against $(BASELINE)

check-packages: ## Install both wheels outside the checkout and use them
	PYTHON=$(PYTHON) bash .ci/check-packages

lock: ## Match requirements/ to pyproject.toml, with uv; UPGRADE=--upgrade takes new releases
	$(LOCK) pyproject.toml -o requirements/runtime.txt
	$(LOCK) --group test -c requirements/runtime.txt -o requirements/test.txt
	$(LOCK) --group lint -c requirements/runtime.txt -c requirements/test.txt -o requirements/lint.txt
	$(LOCK) --python-version 3.11 requirements/stubs.in -o requirements/stubs.txt

clean: ## Remove the environments and what was built
	rm -rf $(VENV) $(STUBS_VENV) build dist

$(VENV)/.created:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14))' || { \
		echo "causalwire needs Python 3.14 or newer, and '$(PYTHON)' is not that." \
			"Name another: make $(MAKECMDGOALS) PYTHON=python3.14" >&2; exit 1; }
	@$(PYTHON) -m venv $(@D)
	@touch $@

$(VENV)/.runtime: requirements/runtime.txt pyproject.toml $(VENV)/.created
	@echo "Installing causalwire into $(VENV)"
	@$(PIP) $(INSTALL) --require-hashes -r $<
	@$(PIP) $(INSTALL) --editable .
	@touch $@

$(VENV)/.test: requirements/test.txt $(VENV)/.runtime
	@echo "Installing the test tools into $(VENV)"
	@$(PIP) $(INSTALL) --require-hashes -r $<
	@touch $@

$(VENV)/.lint: requirements/lint.txt $(VENV)/.test
	@echo "Installing the linters into $(VENV)"
	@$(PIP) $(INSTALL) --require-hashes -r $<
	@touch $@

$(STUBS_VENV)/.ready: requirements/stubs.txt $(VENV)/.created
	@echo "Installing the stub generator into $(STUBS_VENV)"
	@$(STUBS_PYTHON) -m venv --without-pip $(STUBS_VENV)
	@$(PIP) --python $(STUBS_VENV) $(INSTALL) --require-hashes -r $<
	@touch $@

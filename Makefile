PYTHON ?= python3
TORCH ?= torch==2.13.0
BIN := .venv/bin
PYTEST := python -m pytest -n auto --maxprocesses 4 --dist worksteal

.PHONY: demo test test-slow lint

# Where PyMaxflow has no wheel, pip would try to compile it, and fail in pages of C++.
define CHECK_PYTHON
import platform, sys, sysconfig
usual = platform.python_implementation() == "CPython" and not sysconfig.get_config_var("Py_GIL_DISABLED")
if not (usual and (3, 11) <= tuple(sys.version_info[:2]) <= (3, 13)):
    sys.exit("segcli needs the standard build of Python 3.11, 3.12 or 3.13, for which PyMaxflow has wheels; "
        "this is %d.%d. Remove any .venv, and run for example: make demo PYTHON=python3.13" % tuple(sys.version_info[:2]))
endef
export CHECK_PYTHON

# One stamp for each set of extras, so a target installs only what it needs.
.venv/%.installed: pyproject.toml
	@$(firstword $(wildcard $(BIN)/python) $(PYTHON)) -c "$$CHECK_PYTHON"
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".$(if $(filter base,$*),,[$*])"
	touch $@

# PyTorch has an environment of its own, so that `make test` always runs without it.
# The tests check both networks against those of transformers.
.venv-slow/installed: pyproject.toml
	@$(firstword $(wildcard .venv-slow/bin/python) $(PYTHON)) -c "$$CHECK_PYTHON"
	test -x .venv-slow/bin/python || $(PYTHON) -m venv .venv-slow
	.venv-slow/bin/python -m pip install --quiet "$(TORCH)"
	.venv-slow/bin/python -m pip install --quiet --editable ".[test,sam,deep]" "transformers>=4.57.1"
	touch $@

demo: .venv/base.installed
	$(BIN)/segcli train data --split odd --prompt none -o demo/model.json --plot demo/curve.png
	$(BIN)/segcli predict data/images --model demo/model.json \
		-o demo/masks --overlay demo/overlays --cutout demo/cutouts
	$(BIN)/segcli eval data --split even --prompt none --model demo/model.json \
		--html demo/report.html --json demo/scores.json
	$(BIN)/segcli train data/beans --split odd --quick -o demo/beans/model.json
	$(BIN)/segcli predict data/beans/images --model demo/beans/model.json \
		--instances demo/beans/instances --objects demo/beans/objects.csv --overlay demo/beans/overlays
	$(BIN)/segcli eval data/beans --split even --model demo/beans/model.json \
		--html demo/beans/report.html --json demo/beans/scores.json
	@$(BIN)/python scripts/demo_summary.py

test: .venv/test.installed
	$(BIN)/$(PYTEST) -m "not slow"

# The rest: long tests, and those that need PyTorch, a download, or Chromium on PATH.
test-slow: .venv-slow/installed
	.venv-slow/bin/$(PYTEST) -m slow

lint: .venv/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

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

demo: .venv/base.installed
	$(BIN)/segcli train data --split odd --prompt none -o demo/model.json --plot demo/curve.png
	$(BIN)/segcli predict data/images --model demo/model.json \
		-o demo/masks --overlay demo/overlays --cutout demo/cutouts
	$(BIN)/segcli eval data --split even --prompt none --model demo/model.json \
		--html demo/report.html --json demo/scores.json
	@$(BIN)/python scripts/demo_summary.py

test: .venv/test.installed
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal

lint: .venv/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

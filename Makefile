PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

# One stamp for each set of extras, so a target installs only what it needs.
.venv/%.installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".$(if $(filter base,$*),,[$*])"
	touch $@

demo: .venv/base.installed
	$(BIN)/segcli train data --split odd --prompt box -o demo/model.json --plot demo/curve.png
	$(BIN)/segcli eval data --split even --prompt box --model local --model demo/model.json \
		--html demo/report.html
	$(BIN)/segcli predict data/images --box data/boxes.csv --model demo/model.json \
		-o demo/masks --overlay demo/overlays --cutout demo/cutouts
	@echo "Open demo/report.html. The pictures are in demo/overlays, demo/cutouts and demo/masks."

test: .venv/test.installed
	$(BIN)/python -m pytest

lint: .venv/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Each target makes the environment that it needs in .venv, with Python 3.12 or later, whatever
# `python3` is. uv finds or fetches that Python, and is itself installed in .uv.
BIN := .venv/bin
UV := .uv/bin/uv
unexport PYENV_VERSION

.PHONY: demo test lint docs benchmarks

demo: .venv/.runs
	$(BIN)/bayespao demo

test: .venv/.develops
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal -q

lint: .venv/.develops
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.develops
	$(BIN)/sphinx-build -q -W docs docs/_build

benchmarks: .venv/.develops
	OMP_NUM_THREADS=1 $(BIN)/python -m tests.benchmarks

.venv/.runs: pyproject.toml | $(BIN)/python
	$(UV) pip install -q --compile-bytecode --python $(BIN)/python -e .
	touch $@

.venv/.develops: pyproject.toml | $(BIN)/python
	$(UV) pip install -q --compile-bytecode --python $(BIN)/python -e '.[dev]'
	touch $@

$(BIN)/python: | $(UV)
	$(UV) venv -q --python '>=3.12' .venv

$(UV):
	python3 -m venv .uv
	.uv/bin/pip install -q --disable-pip-version-check uv

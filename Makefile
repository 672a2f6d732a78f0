# Each target builds the environment in .venv on first use: with conda if there is one, else with pip.
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(if $(shell command -v $(tool)),$(tool))))
PYTHON ?= python3
ENV := .venv
ifeq ($(OS),Windows_NT)
RUN := $(ENV)/$(if $(CONDA),,Scripts/)python.exe -m
else
RUN := $(ENV)/bin/python -m
endif
# Start kernels in this environment, even if the user has a python3 kernel of their own.
export JUPYTER_PREFER_ENV_PATH ?= 1
LIGHT := numba pandas scipy choix cloudpickle filelock lazy-loader matplotlib platformdirs tqdm hypothesis pytest pytest-xdist
PORTABLE := tests/project/test_portable.py

.PHONY: lab test test-slow test-pythons lint check benchmark

lab: $(ENV)/.ready
	$(RUN) plylab lab . $(ARGS)

test: $(ENV)/.tools
	$(RUN) pytest -n 2 --dist loadgroup $(ARGS)

test-slow: $(ENV)/.tools
	$(RUN) pytest -n 2 --dist worksteal -m slow $(ARGS)

# The oldest and the newest Python, with the oldest and the newest Numba, on tests that need no torch.
test-pythons: test-python-3.11 test-python-3.14
test-python-3.11: PINS := "numba==0.61.*" "numpy<2" "pandas==2.2.*"
test-python-%:
	$(or $(CONDA),$(error this needs conda)) create --quiet --yes --prefix ./.venv-$* --channel conda-forge python=$* pip
	.venv-$*/bin/python -m pip install --quiet $(PINS) $(LIGHT)
	PYTHONPATH="$(CURDIR)/lib" .venv-$*/bin/python -m pytest -p no:cacheprovider $(PORTABLE)

lint: $(ENV)/.tools
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(dir $(firstword $(RUN)))lint-imports

check: $(ENV)/.ready
	$(RUN) plylab reproduce --check --exact-only

benchmark: $(ENV)/.tools
	$(RUN) benchmarks $(ARGS)

$(ENV)/.ready: environment.yml pyproject.toml
ifeq ($(CONDA),)
	$(PYTHON) -m venv $(ENV)
else
	if [ -d $(ENV)/conda-meta ]; then action=update; else action=create; fi; \
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true $(CONDA) env $$action --prefix ./$(ENV) --file environment.yml
endif
	$(RUN) pip install --editable ".[dask,onnx]"
	touch $@

$(ENV)/.tools: $(ENV)/.ready
	$(RUN) pip install --editable ".[test]"
	$(RUN) pip install --no-deps kaggle-environments
	touch $@

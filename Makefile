# Each target does its own set-up, on a machine with only Python and make.

PYTHON ?= python3
VENV ?= .venv
RECIPE ?= recipes/worlds.yaml
OUT ?= out/worlds
TRAINERS ?= verifiers inspect trl verl harbor
TRAINERS_DIR ?= build/trainers
PORT ?= 4200
CASES ?= sql pandas hybrid deep top shellops shellops-pro repair vera commands serve
BENCH_DIR ?= build/bench

BIN := $(VENV)/bin
BUILD_CASES := $(filter-out serve load repair,$(CASES))
INSTALLED := $(VENV)/.installed

.PHONY: corpus nightly check test test-trainers bench lint format install pins

corpus: install  ## Build a corpus, by default from the built-in worlds.
	$(BIN)/taskmill build "$(RECIPE)" --out "$(OUT)"

nightly: install  ## Serve Prefect on loopback, and extend that corpus every night. CRON= moves the hour.
	exec $(BIN)/python scripts/nightly.py "$(RECIPE)" "$(OUT)" --port "$(PORT)" --cron "$(CRON)"

check: lint  ## Lint, check types, and run the quick tests.
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

test: lint  ## Lint, check types, and run every test.
	@sh scripts/install-package.sh chromium chromium "the one test that opens the report in a browser"
	@sh scripts/install-package.sh sqlite3 sqlite3 "the test that runs SQLite's references"
	@sh scripts/install-servers.sh "$(VENV)"
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

test-trainers: install  ## Check the exports against the real trainers. It downloads several GB.
	TASKMILL_TEST_RESOLUTION=lowest-direct $(BIN)/pytest tests/test_light_distribution.py
	sh tests/consumers/run.sh "$(VENV)" "$(TRAINERS_DIR)" $(TRAINERS)

bench: install  ## Measure speed and the graders. DATA= names real sources: see docs/benchmarks.md.
	@$(if $(BUILD_CASES),$(BIN)/python benchmarks/speed.py $(BUILD_CASES) --out "$(BENCH_DIR)" $(if $(DATA),--data "$(DATA)"))
	@$(if $(filter serve load,$(CASES)),test -d "$(BENCH_DIR)/worlds" || $(BIN)/taskmill build --out "$(BENCH_DIR)/worlds" >/dev/null)
	@$(if $(filter serve,$(CASES)),echo && $(BIN)/python benchmarks/serving.py "$(BENCH_DIR)/worlds")
	@$(if $(filter load,$(CASES)),echo && $(BIN)/python benchmarks/under_load.py "$(BENCH_DIR)/worlds")
	@$(if $(filter repair,$(CASES)),echo && $(BIN)/python benchmarks/whole_repository.py --out "$(BENCH_DIR)" $(if $(REPO),--repo "$(REPO)"))
	@$(if $(filter sql,$(CASES)),echo && $(BIN)/python benchmarks/graders.py "$(BENCH_DIR)/sql")
	@$(if $(filter hybrid,$(CASES)),echo && $(BIN)/python benchmarks/hybrid_shortcuts.py "$(BENCH_DIR)/hybrid")
	@$(if $(filter top,$(CASES)),echo && $(BIN)/python benchmarks/deep_kinds.py "$(BENCH_DIR)/top")
	@$(if $(filter deep,$(CASES)),echo && $(BIN)/python benchmarks/prompt_solver.py "$(BENCH_DIR)/deep" --search --every 10)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

format: install
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

install: $(INSTALLED)
	@sh scripts/install-package.sh bubblewrap bwrap "running agents' Python or bash, and the tests of that"

pins: $(INSTALLED)  ## Rewrite constraints.txt from pyproject.toml. PINS=--upgrade moves every pin forward.
	$(BIN)/uv pip compile --quiet --python $(BIN)/python --all-extras --no-header --no-annotate $(PINS) \
		pyproject.toml --output-file constraints.txt

$(INSTALLED): pyproject.toml constraints.txt scripts/install-python.sh
	sh scripts/install-python.sh "$(PYTHON)" "$(VENV)"
	@touch $@

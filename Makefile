# A front to CMake. docs/building.md lists the targets and variables.
ALL ?=
SANITIZE ?=
BUILD ?= $(if $(SANITIZE),build/sanitize,build)
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
CASES ?=

# A few large files are less work, but many small ones keep more cores busy.
UNITY = $(if $(filter 1 2 3 4,$(JOBS)),ON,OFF)
FIRST_TIME = $(if $(wildcard $(BUILD)/CMakeCache.txt),,-G Ninja -DTEGEL_UNITY=$(UNITY))
CONFIGURE = cmake -S . -B "$(BUILD)" $(FIRST_TIME) --log-level=WARNING \
            $(if $(SANITIZE),-DTEGEL_SANITIZE=ON) $(CMAKE_FLAGS)
COMPILE = cmake --build "$(BUILD)" --parallel $(JOBS) --target
DOCS_TOOLS = $(BUILD)/docs-venv/bin

.PHONY: tegel demo test bench docs clean
.NOTPARALLEL:

tegel:
	@scripts/install-packages build
	@$(CONFIGURE)
	@$(COMPILE) tegel_cli

demo:
	@scripts/install-packages build
	@$(CONFIGURE)
	@$(COMPILE) example_demo
	@"$(BUILD)/bin/demo"

test:
	@scripts/install-packages build test
	@$(CONFIGURE)
	@$(COMPILE) all $(if $(ALL),slow_tests)
	@cd "$(BUILD)" && ctest $(if $(ALL),-C all) --parallel $(JOBS) --output-on-failure --no-tests=error

bench:
	@scripts/install-packages build bench
	@$(CONFIGURE) -DTEGEL_CUTE_INCLUDE="$$(scripts/find-cute "$(BUILD)")"
	@$(COMPILE) tegel_bench
	@"$(BUILD)/bin/tegel_bench" --json "$(BUILD)/bench.json" $(CASES)

docs:
	@scripts/install-packages docs
	@[ -x "$(DOCS_TOOLS)/pip" ] || python3 -m venv "$(BUILD)/docs-venv"
	@"$(DOCS_TOOLS)/pip" install --quiet --disable-pip-version-check -r scripts/manual/requirements.txt
	@NO_MKDOCS_2_WARNING=1 "$(DOCS_TOOLS)/mkdocs" build --strict --site-dir "$(BUILD)/site"
	@echo "To read the manual at http://localhost:8000: python3 -m http.server -b localhost -d $(BUILD)/site"

clean:
	@if [ -e "$(BUILD)/CMakeCache.txt" ] && [ ! -e "$(BUILD)/CMakeLists.txt" ]; then rm -rf "$(BUILD)"; fi

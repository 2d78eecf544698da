# Debian's own Python, which has Debian's pytest whatever else is on PATH. It writes nothing into the
# checkout, since it may be running as root.
PYTHON ?= /usr/bin/python3
PYTEST = $(PYTHON) -B -m pytest -q -ra -p no:cacheprovider
TOOLS := build/tools

.PHONY: test test-tools test-fresh bench
test: ## install what is missing, build, and run the tests, or TESTS='tests/test_x.py -k word'
	$(Q)$(PACKAGES) install build static deb test
	$(Q)$(MAKE) $(JOBS) test-programs static
	$(Q)$(WITH_PERF) env STACKTOP_BUILD=$(BUILD) $(PYTEST) $(TESTS)

test-tools: ## install the optional tools from conda-forge and npm, under build/tools
	$(Q)$(PACKAGES) install tools
	$(Q)mkdir -p $(TOOLS)
	npm install --prefix $(TOOLS) --ignore-scripts --no-audit --no-fund --loglevel error \
		$(shell $(PACKAGES) list npm)
	micromamba create -y -q -p $(abspath $(TOOLS))/conda --override-channels -c conda-forge \
		$(shell $(PACKAGES) list conda)

bench: ## measure stacktop beside perf
	$(Q)$(PACKAGES) install build test
	$(Q)$(MAKE) $(JOBS) test-programs
	$(Q)$(WITH_PERF) env STACKTOP_BUILD=$(BUILD) $(PYTHON) -B tests/bench/run.py $(ARGS)

test-fresh: ## make run and make test on a clone of HEAD, in a bare Debian 12; needs root
	$(Q)$(PACKAGES) install fresh
	$(Q)sh tests/fresh.sh $(BUILD)/fresh TESTS='$(TESTS)'

.PHONY: soak
soak: ## twenty minutes of process churn, random keys and resizes
	$(Q)$(PACKAGES) install build test
	$(Q)$(MAKE) $(JOBS) all
	$(Q)$(WITH_PERF) env STACKTOP_BUILD=$(BUILD) $(PYTHON) -B tests/bench/soak.py

.PHONY: screenshots
screenshots: ## take the pictures in screenshots/ from the real program
	$(Q)$(PACKAGES) install build pictures
	$(Q)$(MAKE) $(JOBS) all $(BUILD)/demo
	$(Q)$(WITH_PERF) env STACKTOP_BUILD=$(BUILD) $(PYTHON) -B tests/screenshots.py

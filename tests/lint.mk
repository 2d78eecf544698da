C_FILES = $(shell find src include packaging tests -name '*.[ch]')
SHELL_FILES = .ci/run $(shell find packaging tests -name '*.sh' -o -name '*.bash')
TYPED_PYTHON = $(shell find $(wildcard .ci packaging screenshots src themes) -name '*.py')
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/tidy/%.ok,$(SOURCES) $(wildcard packaging/*.c tests/*/*.c))

.PHONY: lint lint-format lint-scripts lint-tidy
lint: ## clang-format, clang-tidy, flake8, shellcheck and mypy
	$(Q)$(PACKAGES) install build lint
	$(Q)$(MAKE) $(JOBS) --keep-going lint-format lint-scripts lint-tidy

lint-format:
	$(Q)clang-format --dry-run -Werror $(C_FILES)

lint-scripts:
	$(Q)flake8
	$(Q)shellcheck $(SHELL_FILES)
	$(Q)$(if $(TYPED_PYTHON),MYPYPATH=tests mypy --strict --follow-imports=silent \
		--allow-untyped-calls --cache-dir $(BUILD)/mypy $(TYPED_PYTHON))

lint-tidy: $(TIDY_STAMPS)

$(BUILD)/tidy/%.ok: %.c .clang-tidy | $(GENERATED)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) -Isrc -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	$(Q)clang-tidy --quiet $< -- -std=gnu11 -fno-caret-diagnostics $(ALL_CPPFLAGS) -Isrc \
		$(TIDY_TARGET)
	@touch $@

# Code for arm64 is checked as that, where there are headers for it.
ifneq ($(wildcard /usr/aarch64-linux-gnu/include),)
$(BUILD)/tidy/src/unwind/aarch64%.ok: TIDY_TARGET := --target=aarch64-linux-gnu
$(BUILD)/tidy/tests/guests/tail_call.ok: TIDY_TARGET := --target=aarch64-linux-gnu
endif

-include $(TIDY_STAMPS:.ok=.d)

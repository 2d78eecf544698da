# Each tests/fuzz/fuzz_NAME.c is a libFuzzer entry point, with seeds in tests/fuzz/seeds/NAME.
FUZZERS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 60
# 0 lets libFuzzer choose.
FUZZ_SEED ?= 0
FUZZ_PROGRAMS := $(FUZZERS:%=$(BUILD)/tests/fuzz/fuzz_%)

.PHONY: fuzz fuzzers
fuzz: ## fuzz each parser, or FUZZERS='elf jit', for FUZZ_SECONDS
	$(Q)$(PACKAGES) install build fuzz
	$(Q)$(MAKE) $(JOBS) BUILD=$(BUILD)/fuzz CC=clang \
		CFLAGS='$(ASAN_CFLAGS) -fsanitize=fuzzer-no-link' fuzzers
	$(Q)sh tests/fuzz/run.sh $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZ_SEED) $(FUZZERS)

fuzzers: $(FUZZ_PROGRAMS)

$(FUZZ_PROGRAMS): %: %.o $(LIBRARY)
	$(Q)$(LINK) -fsanitize=fuzzer

-include $(FUZZ_PROGRAMS:=.d)

ASAN_CFLAGS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
TSAN_CFLAGS := -O1 -g -fsanitize=thread
# A status that no test expects of stacktop, so that a report cannot pass for an ordinary failure.
SANITIZER_ENV := $(foreach name,ASAN UBSAN TSAN,$(name)_OPTIONS=exitcode=99:halt_on_error=1)

.PHONY: test-sanitizers test-asan test-tsan asan-programs tsan-programs
test-sanitizers: ## test-asan, then test-tsan
	$(Q)$(MAKE) test-asan
	$(Q)$(MAKE) test-tsan

asan-programs:
	$(Q)$(MAKE) $(JOBS) BUILD=$(BUILD)/asan CFLAGS='$(ASAN_CFLAGS)' test-programs

tsan-programs:
	$(Q)$(MAKE) $(JOBS) BUILD=$(BUILD)/tsan CC=clang CFLAGS='$(TSAN_CFLAGS)' test-programs

test-asan: ## the tests under AddressSanitizer and UndefinedBehaviorSanitizer
	$(Q)$(PACKAGES) install build deb test
	$(Q)$(MAKE) all asan-programs
	$(Q)$(WITH_PERF) env STACKTOP_BUILD=$(BUILD)/asan $(SANITIZER_ENV) $(PYTEST) \
		-m 'not static' $(TESTS)

# ThreadSanitizer's fixed memory layout does not survive the address randomisation of newer kernels.
test-tsan: ## sampling, replay and the screen under ThreadSanitizer
	$(Q)$(PACKAGES) install build test fuzz
	$(Q)$(MAKE) all tsan-programs
	$(Q)$(WITH_PERF) env STACKTOP_BUILD=$(BUILD)/tsan $(SANITIZER_ENV) setarch -R $(PYTEST) \
		$(or $(TESTS),tests/test_threads.py tests/test_screen_live.py tests/test_units.py)

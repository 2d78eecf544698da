GUESTS ?= amd64 arm64
GUEST_TREES := $(BUILD)/guests
CROSS := aarch64-linux-gnu
CROSS_BUILD := $(GUEST_TREES)/arm64/static
CROSS_ROOT = $(abspath $(GUEST_TREES))/arm64/tree/usr

.PHONY: test-guests guest-amd64 guest-arm64 guest-programs
test-guests: ## boot Debian's kernels for x86-64 and arm64 in QEMU, and test there
	$(Q)$(PACKAGES) install build static guests
	$(Q)$(MAKE) $(JOBS) $(GUESTS:%=guest-%)
	$(Q)STACKTOP_BUILD=$(BUILD) STACKTOP_GUESTS='$(GUESTS)' $(PYTEST) $(or $(TESTS),tests/guests)

$(GUEST_TREES)/%/fetched: tests/guests/fetch.sh packaging/packages.txt
	$(Q)sh $< $* $(@D)
	@touch $@

guest-amd64: $(GUEST_TREES)/amd64/fetched static

guest-arm64: $(GUEST_TREES)/arm64/fetched
	$(Q)$(MAKE) BUILD=$(CROSS_BUILD) guest-programs \
		CC=$(CROSS)-gcc AR=$(CROSS)-ar PKG_CONFIG=false CFLAGS=-O2 \
		CPPFLAGS='-isystem $(CROSS_ROOT)/include -isystem $(CROSS_ROOT)/include/$(CROSS)' \
		DWARF_CPPFLAGS='-isystem $(CROSS_ROOT)/include/libdwarf' \
		LDFLAGS='-static -L$(CROSS_ROOT)/lib/$(CROSS)'

guest-programs: all $(BUILD)/tests/tools/symbolize $(BUILD)/tests/guests/compare_trace

$(BUILD)/tests/guests/compare_trace: %: %.o $(LIBRARY)
	$(Q)$(LINK)

-include $(BUILD)/tests/guests/compare_trace.d

GUESTS ?= amd64 arm64
GUEST_TREES := $(BUILD)/guests
CROSS := aarch64-linux-gnu
CROSS_ROOT = $(abspath $(GUEST_TREES))/arm64/tree/usr

.PHONY: test-guests guest-amd64 guest-arm64
test-guests: ## boot Debian's kernels for x86-64 and arm64 in QEMU, and test there
	$(Q)$(PACKAGES) install build static guests
	$(Q)$(MAKE) $(JOBS) $(GUESTS:%=guest-%)
	$(Q)STACKTOP_BUILD=$(BUILD) STACKTOP_GUESTS='$(GUESTS)' $(PYTEST) $(or $(TESTS),tests/guests)

$(GUEST_TREES)/%/fetched: tests/guests/fetch.sh packaging/packages.txt
	$(Q)sh $< $* $(@D)
	@touch $@

guest-amd64: $(GUEST_TREES)/amd64/fetched static

guest-arm64: $(GUEST_TREES)/arm64/fetched
	$(Q)$(MAKE) static BUILD=$(GUEST_TREES)/arm64 CC=$(CROSS)-gcc AR=$(CROSS)-ar PKG_CONFIG=false \
		CPPFLAGS='-isystem $(CROSS_ROOT)/include -isystem $(CROSS_ROOT)/include/$(CROSS)' \
		DWARF_CPPFLAGS='-isystem $(CROSS_ROOT)/include/libdwarf' LDFLAGS=-L$(CROSS_ROOT)/lib/$(CROSS)

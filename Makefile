# `make help` lists the targets. CC, CFLAGS, CPPFLAGS and LDFLAGS are the user's.
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef \
	-Wvla -Wwrite-strings -Wpointer-arith -Wno-missing-field-initializers $(if $(WERROR),-Werror)
ALL_CPPFLAGS = -D_GNU_SOURCE -Iinclude -I$(BUILD)/generated $(LIBRARY_CPPFLAGS) $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(CFLAGS)
ALL_LDLIBS = $(LIBRARY_LDLIBS) -lm $(LDLIBS)
LINK = $(CC) $(ALL_CFLAGS) -Wl,--as-needed $(LDFLAGS) $^ $(ALL_LDLIBS) -o $@
Q := $(if $(V),,@)

SOURCES := $(wildcard src/*/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN := $(BUILD)/src/cli/main.o
LIBRARY := $(BUILD)/libstacktop.a

PACKAGES := sh packaging/packages.sh
WITH_PERF := sh packaging/with-perf.sh $(BUILD)/stacktop
# A further make uses every core, unless this one was given -j.
MAKEFLAGS += --no-print-directory
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

.DELETE_ON_ERROR:
.PHONY: all run help clean
all: $(BUILD)/stacktop ## build build/stacktop; installs nothing

# Each folder names the libraries that only it uses, and any files that it generates.
include $(wildcard src/*/build.mk)

$(BUILD)/has-%-packages: packaging/packages.txt
	$(Q)CC='$(CC)' CPPFLAGS='$(ALL_CPPFLAGS)' $(PACKAGES) check $*
	@mkdir -p $(@D) && touch $@

$(GENERATED) $(OBJECTS): | $(BUILD)/has-build-packages

$(BUILD)/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	@echo "  CC  $<"
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

$(LIBRARY): $(filter-out $(MAIN),$(OBJECTS))
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/stacktop: $(MAIN) $(LIBRARY)
	@echo "  LD  $@"
	$(Q)$(LINK)

# As most programs on a server are built: optimised, and without frame pointers.
$(BUILD)/demo: tests/programs/demo.c | $(BUILD)/has-build-packages
	@echo "  CC  $<"
	$(Q)$(CC) -O2 -g -fomit-frame-pointer -pthread -D_GNU_SOURCE $< -lm -o $@

run: ## install what is missing, build, and profile the demo, or ARGS='-p 1234'
	$(Q)$(PACKAGES) install build
	$(Q)$(MAKE) $(JOBS) all $(BUILD)/demo >&2
	$(Q)[ -t 1 ] || set -- -d 3 $(if $(ARGS),,--format text); \
		$(WITH_PERF) $(BUILD)/stacktop "$$@" $(or $(ARGS),-- $(BUILD)/demo)

help: ## this list; V=1 shows the commands, and WERROR=1 makes warnings errors
	@sed -n 's/^\([a-z-]*\):.* ## /\1:/p' $(filter-out %.d,$(MAKEFILE_LIST)) | \
		awk -F : '{ printf "make %-17s%s\n", $$1, $$2 }'

clean: ## remove everything that was built or fetched
	rm -rf $(BUILD)

include $(wildcard packaging/*.mk tests/*.mk tests/*/*.mk)
-include $(OBJECTS:.o=.d)

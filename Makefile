# CC, CFLAGS, CPPFLAGS and LDFLAGS are the user's; V=1 shows the commands.
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef \
	-Wvla -Wwrite-strings -Wpointer-arith -Wno-missing-field-initializers
ALL_CPPFLAGS = -D_GNU_SOURCE -Iinclude -I$(BUILD)/generated $(LIBRARY_CPPFLAGS) $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(CFLAGS)
ALL_LDLIBS = $(LIBRARY_LDLIBS) -lm $(LDLIBS)
Q := $(if $(V),,@)

SOURCES := $(wildcard src/*/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN := $(BUILD)/src/cli/main.o
LIBRARY := $(BUILD)/libstacktop.a

.PHONY: all clean
all: $(BUILD)/stacktop

# Each folder names the libraries that only it uses, and any files that it generates.
include $(wildcard src/*/build.mk)

$(BUILD)/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	@echo "  CC  $<"
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

$(LIBRARY): $(filter-out $(MAIN),$(OBJECTS))
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/stacktop: $(MAIN) $(LIBRARY)
	@echo "  LD  $@"
	$(Q)$(CC) $(ALL_CFLAGS) -Wl,--as-needed $(LDFLAGS) $^ $(ALL_LDLIBS) -o $@

clean:
	rm -rf $(BUILD)

include $(wildcard tests/*.mk tests/*/*.mk packaging/*.mk)
-include $(OBJECTS:.o=.d)

# Each tests/unit/test_NAME.c is a cmocka program. Other files there are shared by all of them.
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))

# Programs through which the Python tests and the benchmarks reach the library.
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))

$(BUILD)/tests/%.o: ALL_CPPFLAGS += -Isrc

$(BUILD)/tests/support.a: $(UNIT_SUPPORT)
	@mkdir -p $(@D)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(UNIT_TESTS): ALL_LDLIBS += -lcmocka
$(UNIT_TESTS) $(TEST_TOOLS): %: %.o $(BUILD)/tests/support.a $(LIBRARY)
	$(Q)$(LINK)

.PHONY: test-programs
test-programs: $(BUILD)/stacktop $(UNIT_TESTS) $(TEST_TOOLS)

-include $(UNIT_TESTS:=.d) $(TEST_TOOLS:=.d) $(UNIT_SUPPORT:.o=.d)

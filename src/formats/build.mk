PROTOC_C ?= protoc-c
LIBRARY_LDLIBS += -lprotobuf-c -lzstd -lz
GENERATED += $(BUILD)/generated/pprof.pb-c.h
OBJECTS += $(BUILD)/generated/pprof.pb-c.o

$(BUILD)/generated/pprof.pb-c.c $(BUILD)/generated/pprof.pb-c.h &: src/formats/pprof.proto
	@mkdir -p $(@D)
	@echo "  GEN $<"
	$(Q)$(PROTOC_C) --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/generated/pprof.pb-c.o: $(BUILD)/generated/pprof.pb-c.c
	$(Q)$(CC) $(ALL_CPPFLAGS) -std=gnu11 $(CFLAGS) -c $< -o $@

# The assembler includes these, so the compiler's list of dependencies lacks them.
$(BUILD)/src/formats/html.o: src/formats/page.html src/formats/page.js

# libdwarf has had a pkg-config file since 2021; Debian 12's is older.
DWARF_CPPFLAGS ?= $(shell $(PKG_CONFIG) --cflags libdwarf 2>/dev/null || echo -isystem /usr/include/libdwarf)
DWARF_LDLIBS ?= -ldwarf
LIBRARY_CPPFLAGS += $(DWARF_CPPFLAGS)
LIBRARY_LDLIBS += $(DWARF_LDLIBS) -liberty -llzma -lzstd -ldeflate

# A dynamic program loads capstone and the debuginfod client when it needs them.
ifneq ($(filter -static%,$(LDFLAGS)),)
LIBRARY_CPPFLAGS += -DSTACKTOP_STATIC
LIBRARY_LDLIBS += -lcapstone -lelf -lz
endif

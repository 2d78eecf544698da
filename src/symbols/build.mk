LIBRARY_LDLIBS += -lzstd -lz

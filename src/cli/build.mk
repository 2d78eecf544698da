LIBRARY_LDLIBS += -ljansson

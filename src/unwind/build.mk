MACHINE = $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
LIBRARY_LDLIBS += -lunwind-$(MACHINE) -lunwind -llzma

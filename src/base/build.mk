LIBRARY_LDLIBS += -lunistring

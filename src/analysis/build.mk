LIBRARY_LDLIBS += -ltraceevent

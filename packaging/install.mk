PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
ZSHDIR ?= $(DATADIR)/zsh/site-functions
DEB_FOLDER ?= $(BUILD)

# SOURCE:DESTINATION
DATA_FILES = packaging/stacktop.1:$(DATADIR)/man/man1/stacktop.1 \
	packaging/completions/stacktop.bash:$(DATADIR)/bash-completion/completions/stacktop \
	packaging/completions/stacktop.zsh:$(ZSHDIR)/_stacktop \
	packaging/completions/stacktop.fish:$(DATADIR)/fish/vendor_completions.d/stacktop.fish

.PHONY: install uninstall static deb
install: all ## install under DESTDIR and PREFIX (/usr/local)
	install -D -m 755 $(BUILD)/stacktop '$(DESTDIR)$(BINDIR)/stacktop'
	for pair in $(DATA_FILES); do \
		install -D -m 644 "$${pair%%:*}" '$(DESTDIR)'"$${pair#*:}" || exit; done

uninstall: ## remove what install put there
	rm -f '$(DESTDIR)$(BINDIR)/stacktop'
	for pair in $(DATA_FILES); do rm -f '$(DESTDIR)'"$${pair#*:}" || exit; done

static: $(BUILD)/has-static-packages ## build build/static/stacktop, which needs no library
	$(Q)$(MAKE) $(JOBS) BUILD=$(BUILD)/static CFLAGS='$(CFLAGS) -g0' LDFLAGS='-static -s $(LDFLAGS)'

ifneq ($(filter -static%,$(LDFLAGS)),)
$(BUILD)/stacktop: $(BUILD)/packaging/static.o
$(BUILD)/stacktop: ALL_LDLIBS += -Wl,--wrap=dlopen,--wrap=getpwnam
endif

deb: all $(BUILD)/has-deb-packages ## build a Debian package in build/
	$(Q)rm -rf $(DEB_FOLDER)/deb
	$(Q)$(MAKE) -s install DESTDIR=$(DEB_FOLDER)/deb/debian/stacktop PREFIX=/usr \
		ZSHDIR=/usr/share/zsh/vendor-completions
	$(Q)sh packaging/deb/build.sh $(DEB_FOLDER)

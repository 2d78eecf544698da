LIBRARY_LDLIBS += -lncursesw -ltinfo -linih
LIBRARY_CPPFLAGS += -DNCURSES_WIDECHAR=1
GENERATED += $(BUILD)/generated/themes.inc $(BUILD)/generated/terminals.inc

$(BUILD)/generated/themes.inc: $(sort $(wildcard themes/*.ini))
	@mkdir -p $(@D)
	@echo "  GEN themes"
	$(Q)for file in $^; do echo "{\"$$(basename $$file .ini)\","; \
		sed '/^#/d; s/.*/"&\\n"/' $$file; echo '},'; done > $@

# ncurses reads a compiled description from $$TERMINFO if it starts with "b64:".
$(BUILD)/generated/terminals.inc: src/ui/fallback.ti
	@mkdir -p $(@D)
	@echo "  GEN $<"
	$(Q)tic -0 -Q2 -I $< | sed -n 's/^[[:space:]]*\(b64:.*\)/"\1",/p' > $@.new
	$(Q)test -s $@.new && mv $@.new $@

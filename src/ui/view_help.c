/* Help, from the table of actions and the keys that are bound now. */
#include "app.h"

enum { KEYS_WIDTH = 10, ENTRY_WIDTH = 40 };

static void build(struct app *app, struct pane *pane)
{
    size_t columns = (size_t)MAX(COLS / ENTRY_WIDTH, 1), lines = howmany(ACTION_COUNT, columns);
    page_clear(pane);
    for (size_t line = 0; line < lines; line++) {
        AUTO_BUFFER struct buffer text = {0};
        for (size_t action = line; action < ACTION_COUNT; action += lines) {
            AUTO_BUFFER struct buffer keys = {0};
            keymap_describe(&app->options->config->keys, action, 2, &keys);
            buffer_printf(&text, "%*s  %-*s", KEYS_WIDTH, buffer_text(&keys),
                          ENTRY_WIDTH - KEYS_WIDTH - 2, ui_action_at(action)->help);
        }
        page_add(pane, ROLE_TEXT, "%s", buffer_text(&text));
    }
    page_add(pane, ROLE_TEXT, " ");
    page_wrap(pane, ROLE_TEXT, "      CPU%  ", "With everything that it calls; 100 is one core.");
    page_wrap(pane, ROLE_TEXT, "      SELF  ", "In the row's own code.");
    page_wrap(pane, ROLE_TEXT, "      PEAK  ", "The busiest 100 ms, if that is beyond noise.");
    page_wrap(pane, ROLE_TEXT, "   a ‥3‥ b  ", "A chain of calls, with three left out.");
}

const struct view help_view = {"Help", ACTION_HELP, .build = build, .draw = page_draw};

/* Prints the table of actions: each one's default keys, and its name in brackets. */
#include "stacktop/ui.h"

#include <stdio.h>

int main(void)
{
    const struct ui_action *action;
    for (size_t i = 0; (action = ui_action_at(i)); i++)
        printf("%s (%s)\n", action->keys, action->name);
    return 0;
}

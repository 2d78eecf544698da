#include "batch.h"

#include "stacktop/base/text.h"

#include <poll.h>
#include <stdarg.h>

#define QUIET_LOAD SECOND /* a load that takes longer shows its progress */

void say(const char *format, ...)
{
    char line[2 * PROFILE_MAX_NAME];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    AUTO_FREE char *clean = text_clean(line, strlen(line));
    fprintf(stderr, "stacktop: %s\n", clean);
}

void batch_say_messages(struct session *session)
{
    for (const char *message; (message = saver_next_message(session_saver(session)));)
        say("%s", message);
}

void batch_say_notes(const struct profile *profile, size_t *said)
{
    for (; *said < profile->notes.count; ++*said) {
        const struct profile_note *note = &profile->notes.items[*said];
        say("%s%s%s", profile_text(profile, note->text), note->remedy ? " " : "",
            profile_text(profile, note->remedy));
    }
}

void batch_run(struct session *session, int quit_fd, size_t *notes_said)
{
    const struct session_status *status = session_status(session);
    bool shows_progress = status->source == SOURCE_FILE && isatty(STDERR_FILENO);
    uint64_t started = clock_now();
    int shown = -1;
    while (status->state == SESSION_RUNNING && !status->output_closed) {
        if (shown < 0)
            batch_say_notes(session_profile(session), notes_said);
        struct pollfd ready[] = {{session_fd(session), POLLIN}, {quit_fd, POLLIN}};
        poll(ready, COUNT_OF(ready), 1000);
        if (ready[1].revents)
            break;
        session_update(session);
        batch_say_messages(session);
        int percent = (int)(100 * status->progress);
        if (shows_progress && percent != shown && clock_now() > started + QUIET_LOAD)
            fprintf(stderr, "\rstacktop: reading, %d%%", shown = percent);
    }
    if (shown >= 0)
        fputc('\n', stderr);
}

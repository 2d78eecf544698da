/* Linked into the static program only, in place of the two functions through which it would load
 * the host's shared libraries. Those are made for another C library, and can crash this one. */
#include <pwd.h>
#include <stdio.h>
#include <string.h>

void *__wrap_dlopen(const char *path, int flags);
struct passwd *__wrap_getpwnam(const char *name);

/* libtraceevent calls it for plugins, of which stacktop uses none. */
void *__wrap_dlopen(const char *path, int flags)
{
    (void)path, (void)flags;
    return NULL;
}

struct passwd *__wrap_getpwnam(const char *name)
{
    FILE *file = fopen("/etc/passwd", "re");
    if (!file)
        return NULL;
    struct passwd *entry;
    while ((entry = fgetpwent(file)) && strcmp(entry->pw_name, name) != 0)
        continue;
    fclose(file);
    return entry;
}

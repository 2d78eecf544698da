/* become UID CAPABILITY|- COMMAND...: runs a command as that user, with at most one capability. */
#include <err.h>
#include <grp.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int keep_only(unsigned long capability)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2] = {0};
    unsigned mask = CAP_TO_MASK(capability);
    sets[CAP_TO_INDEX(capability)] = (struct __user_cap_data_struct){mask, mask, mask};
    return syscall(SYS_capset, &header, sets) ||
           prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        errx(2, "usage: become UID CAPABILITY|- COMMAND...");
    uid_t user = (uid_t)strtoul(argv[1], NULL, 10);
    if (prctl(PR_SET_KEEPCAPS, 1) || setgroups(0, NULL) || setgid(user) || setuid(user) ||
        (*argv[2] != '-' && keep_only(strtoul(argv[2], NULL, 10))))
        err(1, "cannot become %s", argv[1]);
    execvp(argv[3], argv + 3);
    err(127, "%s", argv[3]);
}

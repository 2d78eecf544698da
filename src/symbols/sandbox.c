#include "sandbox.h"

#include "stacktop/base/array.h"
#include "stacktop/base/file.h"
#include "view.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#if defined(__x86_64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

/* Up to half of the machine's memory, and the first to go if that runs out. The limit is relative,
 * because a sanitizer starts with terabytes mapped. */
static void limit_memory(void)
{
    rlim_t pages =
        (rlim_t)file_load_number(0, "/proc/self/statm") + (rlim_t)sysconf(_SC_PHYS_PAGES) / 2;
    rlim_t bytes = pages * (rlim_t)sysconf(_SC_PAGESIZE);
    setrlimit(RLIMIT_DATA, &(struct rlimit){bytes, bytes});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    AUTO_CLOSE int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    file_write(score, "1000", 4);
}

void sandbox_drop_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[2] = {0};
    syscall(SYS_capset, &header, none);
}

static void drop_privileges(void)
{
    if (geteuid() == 0) {
        (void)!setgroups(0, NULL);
        (void)!setresgid(NOBODY, NOBODY, NOBODY);
        (void)!setresuid(NOBODY, NOBODY, NOBODY);
    }
    sandbox_drop_capabilities();
    prctl(PR_SET_DUMPABLE, 0); /* other processes of "nobody" must not reach its descriptors */
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

static void filter_system_calls(void)
{
    static const unsigned allowed[] = {
        SYS_pread64, SYS_recvmsg,      SYS_sendmsg,     SYS_read,           SYS_write,
        SYS_close,   SYS_fstat,        SYS_newfstatat,  SYS_memfd_create,   SYS_mmap,
        SYS_munmap,  SYS_mremap,       SYS_mprotect,    SYS_madvise,        SYS_brk,
        SYS_futex,   SYS_getrandom,    SYS_sysinfo,     SYS_clock_gettime,  SYS_exit_group,
        SYS_exit,    SYS_rt_sigreturn, SYS_sigaltstack, SYS_rt_sigprocmask, SYS_restart_syscall,
        SYS_getpid,  SYS_gettid,       SYS_sched_yield,
    };
    enum { COUNT = COUNT_OF(allowed), FIRST = 3 };
    struct sock_filter code[FIRST + COUNT + 2] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_ARCHITECTURE, 0, COUNT + 1),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        [FIRST + COUNT] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    for (unsigned i = 0; i < COUNT; i++)
        code[FIRST + i] =
            (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, allowed[i], COUNT - i, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(code), code});
}

void sandbox_enter(void)
{
    limit_memory();
    drop_privileges();
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* a change of user has cleared it */
    filter_system_calls();
}

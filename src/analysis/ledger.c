/* Compares the samples of each process with the kernel's own count of its CPU time, and adds what
 * is missing: time in the kernel without the right to sample it, and processes shorter than a
 * period. */
#include "state.h"

enum {
    NOISE_PERIODS = 4,
    NOISE_SHARE = 50, /* a difference under one part in this many is noise */
    MAX_GENERATIONS = 64,
};

#define CARRIED (100 * MILLISECOND) /* at most this much of a difference is held over */

/* The ledger for the current sampling period. A process born in it starts from nothing. */
static struct ledger *ledger_of(const struct analysis *analysis, struct process *process)
{
    struct ledger *ledger = &process_state(process)->ledger;
    bool born = process->born_at >= analysis->period_start;
    if (ledger->period_start != analysis->period_start)
        *ledger = (struct ledger){analysis->period_start, born, born,
                                  .inherited = process->exited_at &&
                                               process->exited_at < analysis->period_start};
    return ledger;
}

void ledger_add_sample(struct analysis *analysis, struct process *process, uint64_t weight)
{
    struct ledger *ledger = ledger_of(analysis, process);
    ledger->own += weight;
    ledger->sampled += weight;
}

void ledger_add_span(struct analysis *analysis, struct process *process, uint64_t length)
{
    ledger_of(analysis, process)->on_cpu += length;
}

/* The kernel counts the switches themselves as CPU time, but their records put them in the waits.
 * So that running and waiting add up, that time is not missing. */
static void excuse_switches(struct analysis *analysis, struct process *process, uint64_t time,
                            uint64_t own)
{
    struct ledger *ledger = ledger_of(analysis, process);
    if (analysis->waits && analysis->cut_at != time)
        waits_cut(analysis, time, false);
    if (analysis->waits)
        ledger->own += own - ledger->counted - ledger->on_cpu;
    ledger->counted = own;
    ledger->on_cpu = 0;
}

static void fill(struct analysis *analysis, struct process *process, uint64_t time, uint64_t weight,
                 bool is_kernel)
{
    if (!weight)
        return;
    struct message_sample message = {
        .sample = {.time = time, .weight = weight, .thread = send_any_thread(analysis, process)},
        .label = is_kernel ? LABEL_KERNEL_HIDDEN : LABEL_UNSAMPLED,
    };
    send_end(analysis, send_begin_sample(analysis, message, NULL));
}

static void balance_own(struct analysis *analysis, struct process *process,
                        const struct record *account)
{
    uint64_t time = account->time, own = account->own.account.own;
    struct ledger *ledger = ledger_of(analysis, process);
    uint64_t missing = own - MIN(own, ledger->own), run = own - MIN(own, ledger->balanced_at);
    if (ledger->has_own && missing > NOISE_PERIODS * analysis->period &&
        missing > run / NOISE_SHARE)
        fill(analysis, process, time, missing,
             analysis->kernel_hidden && !account->own.account.partial &&
                 analysis->lost_at + SECOND / 2 < time);
    else if (ledger->has_own && run < 2 * SECOND && ledger->own < own + CARRIED)
        return;
    ledger->own = ledger->balanced_at = own;
    ledger->has_own = true;
}

/* Whether an exited process's time has come, through exited parents, to `heir`. */
static bool passes_to(const struct tasks *tasks, const struct process *process,
                      const struct process *heir)
{
    for (int i = 0; i < MAX_GENERATIONS && process && process->exited_at; i++)
        if ((process = tasks_find_process(tasks, process->parent_pid)) == heir)
            return true;
    return false;
}

void ledger_close(struct analysis *analysis, struct process *process)
{
    const struct ledger *ledger = ledger_of(analysis, process);
    if (ledger->inherited || !process->exited_at)
        return;
    struct process *heir = process;
    for (int i = 0; i < MAX_GENERATIONS; i++) {
        heir = tasks_find_process(&analysis->tasks, heir->parent_pid);
        if (!heir || !ledger_of(analysis, heir)->inherited)
            break;
    }
    if (heir && heir != process)
        ledger_of(analysis, heir)->children += ledger->own + ledger->children;
}

/* An exited child, and how much of its time may have gone unseen. */
struct claim {
    struct process *process;
    double likely;
    uint64_t most;
};

static struct claim claim_of(const struct analysis *analysis, struct process *process)
{
    const struct ledger *ledger = ledger_of(analysis, process);
    uint64_t period = analysis->period;
    uint64_t life =
        process->exited_at - MIN(process->exited_at, MAX(process->born_at, analysis->period_start));
    /* It missed the end of a period, and its teardown or all its kernel time, which grow with its
     * work. */
    uint64_t work = MIN(ledger->sampled, SECOND / 4);
    uint64_t likely = MIN(life, period + (analysis->kernel_hidden ? work : work / NOISE_SHARE));
    return (struct claim){process, (double)likely + 1, life + NOISE_PERIODS * period};
}

/* The kernel gives only the sum for the children that a process has waited for, so what is missing
 * from it is shared out among them. */
static void balance_children(struct analysis *analysis, struct process *heir, uint64_t time,
                             uint64_t total)
{
    struct ledger *ledger = ledger_of(analysis, heir);
    ARRAY(struct claim) claims = {0};
    uint64_t inherited = 0;
    double likely = 0;
    for (struct process *process = analysis->tasks.processes; process; process = process->hh.next) {
        struct ledger *child = ledger_of(analysis, process);
        if (child->inherited || process == heir || !passes_to(&analysis->tasks, process, heir))
            continue;
        child->inherited = true;
        inherited += child->own + child->children;
        ARRAY_PUSH(&claims, claim_of(analysis, process));
        likely += claims.items[claims.count - 1].likely;
    }
    ledger->children = ledger->has_children ? ledger->children + inherited : total;
    ledger->has_children = true;

    uint64_t missing = total - MIN(total, ledger->children);
    bool noise = missing <= NOISE_PERIODS * analysis->period ||
                 missing <= MIN(inherited, SECOND) / NOISE_SHARE;
    for (size_t i = 0; !noise && i < claims.count; i++) {
        const struct claim *claim = &claims.items[i];
        uint64_t share = MIN((uint64_t)((double)missing * claim->likely / likely), claim->most);
        bool brief = claim->most < (NOISE_PERIODS + 2) * analysis->period;
        fill(analysis, claim->process, time, share, analysis->kernel_hidden && !brief);
        ledger->children += share;
    }
    /* An unknown child enters the sum unseen. A surplus stays, as a zombie enters it only when it
     * is waited for, however late. */
    ledger->children = MAX(ledger->children, total - MIN(total, CARRIED));
    free(claims.items);
}

void ledger_balance(struct analysis *analysis, const struct record *account)
{
    struct process *process = tasks_find_process(&analysis->tasks, account->pid);
    if (!process)
        process = tasks_thread(&analysis->tasks, account->pid, account->pid)->process;
    if (!analysis->period || !analysis->sampling || ledger_of(analysis, process)->inherited)
        return;
    excuse_switches(analysis, process, account->time, account->own.account.own);
    balance_own(analysis, process, account);
    if (account->own.account.has_children)
        balance_children(analysis, process, account->time, account->own.account.children);
}

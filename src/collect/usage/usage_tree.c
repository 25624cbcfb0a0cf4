/* The kernel keeps an account for each process, which holds its ended threads and the children that it has
 * waited for. So a tree's total is the sum over its living members, and a child too short to be seen still
 * arrives, through its parent. A member that vanishes has either passed into an ancestor's account or, if
 * nobody in the tree waited for it, stays in the sum as it was last seen.
 *
 * Context switches are the exception: /proc has them only for living threads. The rest come with the
 * command's exit status. */
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/os/task.h"
#include "collect/usage/usage.h"

enum {
    /* The parent may have been read just before it waited, so it gets a second reading to show that. */
    READINGS_TO_INHERIT = 2,
    /* An id is taken a moment before /proc shows it. */
    LISTINGS_PER_CHANGE = 2,
    /* Asking about so many ids costs about as much as listing an idle machine's processes. */
    MOST_IDS_TO_TRY = 500,
};

typedef struct {
    pid_t id;
    pid_t parent;
    bool
        is_outsider; /* a child from before attaching: followed only to be left out of its parent's account */
    bool shares_memory; /* a thread of the same process as an earlier member */
    int io;             /* held open for a command, since a zombie's cannot be opened; otherwise -1 */
    int64_t values[CT_USAGE_COUNT];
    bool io_is_closed;
    int64_t own_time;
    int64_t child_faults;
    int64_t new_child_faults; /* since the reading before */
    unsigned absences;
    GHashTable *schedules; /* by thread id */
} Member;

struct CtUsageTree {
    pid_t launched;
    bool of_threads;
    GPtrArray *members; /* parents first */
    GHashTable *by_id;
    GHashTable *listed; /* the processes that /proc showed last */
    int64_t newest_id;
    int64_t earlier_id; /* the newest at the reading before */
    unsigned listings_due;
    bool has_been_read;
    CtUsage settled; /* what no living member's account holds */
};

static void free_member(void *data)
{
    Member *member = data;
    if (member->io >= 0)
        close(member->io);
    g_hash_table_unref(member->schedules);
    g_free(member);
}

static Member *find_member(const CtUsageTree *tree, pid_t id)
{
    return g_hash_table_lookup(tree->by_id, GINT_TO_POINTER(id));
}

static GHashTable *new_schedules(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static Member *add_member(CtUsageTree *tree, pid_t id, bool is_outsider)
{
    Member *member = g_new(Member, 1);
    *member = (Member){
        .id = id, .is_outsider = is_outsider, .io = -1, .own_time = -1, .schedules = new_schedules()};
    g_ptr_array_add(tree->members, member);
    g_hash_table_insert(tree->by_id, GINT_TO_POINTER(id), member);
    return member;
}

static bool read_io(Member *member, pid_t tid, int64_t values[CT_USAGE_COUNT])
{
    char text[CT_TASK_TEXT_SIZE];
    if (!(member->io >= 0 ? ct_task_reread(member->io, text) : ct_task_read(member->id, tid, "io", text)))
        return false;
    const char *written = strstr(text, "wchar:");
    if (!written)
        return false;
    values[CT_USAGE_READ] = g_ascii_strtoll(text + strlen("rchar:"), NULL, 10);
    values[CT_USAGE_WRITTEN] = g_ascii_strtoll(written + strlen("wchar:"), NULL, 10);
    return true;
}

static void count_switches(CtUsageTree *tree, Member *member, bool has_one_thread)
{
    g_autoptr(GArray) tids = has_one_thread ? NULL : ct_process_threads(member->id);
    g_autoptr(GHashTable) before = member->schedules;
    member->schedules = new_schedules();
    for (guint i = 0; i < (tids ? tids->len : 1); i++) {
        pid_t tid = tids ? g_array_index(tids, pid_t, i) : member->id;
        CtTaskSchedule now;
        if (!ct_task_schedule(member->id, tid, &now))
            continue;
        const CtTaskSchedule *old = g_hash_table_lookup(before, GINT_TO_POINTER(tid));
        tree->settled.values[CT_USAGE_SWITCHES] += now.turns - (old ? MIN(old->turns, now.turns) : 0);
        tree->settled.values[CT_USAGE_READY_TIME] += now.ready - (old ? MIN(old->ready, now.ready) : 0);
        tree->settled.watched_time += now.time - (old ? MIN(old->time, now.time) : 0);
        g_hash_table_insert(member->schedules, GINT_TO_POINTER(tid), g_memdup2(&now, sizeof now));
    }
}

/* -1 if it is gone. */
static int64_t read_own_time(const CtUsageTree *tree, pid_t id)
{
    CtTaskSchedule schedule;
    if (tree->of_threads)
        return ct_task_schedule(id, id, &schedule) ? (int64_t)schedule.time : -1;
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid(id, &clock) != 0 || clock_gettime(clock, &time) != 0)
        return -1;
    return time.tv_sec * (int64_t)CT_NS_PER_SECOND + time.tv_nsec;
}

static void store_values(CtUsageTree *tree, Member *member, const int64_t values[CT_USAGE_COUNT])
{
    for (int kind = 0; kind < CT_USAGE_COUNT; kind++) {
        if (member->is_outsider && kind != CT_USAGE_RESIDENT)
            tree->settled.values[kind] -= values[kind] - member->values[kind];
        member->values[kind] = values[kind];
    }
}

/* False if it is gone. */
static bool read_member(CtUsageTree *tree, Member *member, bool last)
{
    member->new_child_faults = 0;
    int64_t own_time = read_own_time(tree, member->id);
    if (own_time < 0)
        return false;
    if (own_time == member->own_time && !last && !tree->of_threads)
        return true; /* it has not run */

    /* Bytes come first: then a child that stat does not show yet is not in them either. */
    pid_t tid = tree->of_threads ? member->id : 0;
    int64_t values[CT_USAGE_COUNT];
    memcpy(values, member->values, sizeof values);
    bool has_io = read_io(member, tid, values);
    CtTaskStat stat;
    errno = 0;
    if (!ct_task_stat(member->id, tid, &stat))
        return errno == EMFILE; /* another thread has the last descriptor */
    int64_t child_faults = tid ? 0 : stat.child_faults;
    values[CT_USAGE_CPU_TIME] = own_time + (tid ? 0 : stat.child_time);
    values[CT_USAGE_KERNEL_TIME] = stat.kernel_time + (tid ? 0 : stat.child_kernel_time);
    values[CT_USAGE_FAULTS] = stat.faults + child_faults;
    values[CT_USAGE_RESIDENT] = member->is_outsider || member->shares_memory ? 0 : stat.resident_size;
    store_values(tree, member, values);
    /* An exiting process's bytes are closed to its owner too, but they soon reach its parent. */
    if (has_io || stat.virtual_size > 0)
        member->io_is_closed = !has_io && !member->is_outsider;
    member->parent = stat.parent;
    member->own_time = own_time;
    tree->has_been_read = true;
    member->new_child_faults = child_faults - member->child_faults;
    member->child_faults = child_faults;
    if (!member->is_outsider)
        count_switches(tree, member, tid || stat.threads == 1);
    return true;
}

/* Every process faults, so the faults tell whether an ancestor's account has taken it in. */
static bool was_inherited(const CtUsageTree *tree, const Member *member)
{
    const Member *heir = find_member(tree, member->parent);
    for (guint steps = 0; heir && heir->absences > 0 && steps < tree->members->len; steps++)
        heir = find_member(tree, heir->parent);
    return heir && heir->new_child_faults >= member->values[CT_USAGE_FAULTS];
}

static void remove_departed(CtUsageTree *tree)
{
    for (guint i = tree->members->len; i-- > 0;) {
        Member *member = tree->members->pdata[i];
        if (member->absences == 0)
            continue;
        member->values[CT_USAGE_RESIDENT] = 0;
        bool inherited = was_inherited(tree, member);
        if (!inherited && member->absences < READINGS_TO_INHERIT)
            continue;
        for (int kind = 0; !inherited && kind < CT_USAGE_COUNT; kind++)
            tree->settled.values[kind] += member->values[kind];
        g_hash_table_remove(tree->by_id, GINT_TO_POINTER(member->id));
        g_ptr_array_remove_index(tree->members, i);
    }
}

/* An array of CtProcess: those that /proc did not show last time. */
static GArray *list_newcomers(CtUsageTree *tree)
{
    GArray *newcomers = g_array_new(false, false, sizeof(CtProcess));
    g_autoptr(GArray) ids = ct_process_list();
    g_autoptr(GHashTable) before = tree->listed;
    tree->listed = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < ids->len; i++) {
        pid_t id = g_array_index(ids, pid_t, i);
        g_hash_table_add(tree->listed, GINT_TO_POINTER(id));
        CtTaskStat stat;
        if (before && !g_hash_table_contains(before, GINT_TO_POINTER(id)) && ct_task_stat(id, id, &stat))
            g_array_append_val(newcomers, ((CtProcess){.id = id, .parent = stat.parent}));
    }
    return newcomers;
}

/* The same, among the ids that were given out after `known`. */
static GArray *try_new_ids(CtUsageTree *tree, pid_t known)
{
    GArray *newcomers = g_array_new(false, false, sizeof(CtProcess));
    for (pid_t id = known + 1; id <= tree->newest_id; id++) {
        CtTaskStat stat;
        bool is_process = tgkill(id, id, 0) == 0 || errno != ESRCH;
        if (!is_process || !ct_task_stat(id, id, &stat))
            continue;
        g_hash_table_add(tree->listed, GINT_TO_POINTER(id));
        g_array_append_val(newcomers, ((CtProcess){.id = id, .parent = stat.parent}));
    }
    return newcomers;
}

static void adopt_children(CtUsageTree *tree, bool as_outsiders)
{
    int64_t newest_id = ct_process_newest_id();
    if (newest_id < 0 || newest_id != tree->newest_id)
        tree->listings_due = LISTINGS_PER_CHANGE;
    int64_t known_id = tree->earlier_id;
    bool is_in_order = known_id > 0 && known_id <= tree->newest_id && tree->newest_id <= newest_id;
    tree->earlier_id = tree->newest_id;
    tree->newest_id = newest_id;
    if (tree->listings_due == 0)
        return;
    tree->listings_due--;
    g_autoptr(GArray) newcomers = is_in_order && newest_id - known_id <= MOST_IDS_TO_TRY
                                      ? try_new_ids(tree, (pid_t)known_id)
                                      : list_newcomers(tree);
    /* Ids wrap round, so a child may be listed before its parent. */
    for (guint known = 0; known < tree->members->len;) {
        known = tree->members->len;
        for (guint i = 0; i < newcomers->len; i++) {
            const CtProcess *process = &g_array_index(newcomers, CtProcess, i);
            const Member *parent = find_member(tree, process->parent);
            bool is_orphan = tree->launched && process->parent == getpid(); /* see tracer.c */
            if ((parent || is_orphan) && !find_member(tree, process->id))
                add_member(tree, process->id, as_outsiders || (parent && parent->is_outsider));
        }
    }
}

static void add_attached(CtUsageTree *tree, const GArray *ids)
{
    g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < ids->len; i++) {
        pid_t id = g_array_index(ids, int, i);
        pid_t pid = ct_process_status(id, "Tgid");
        bool is_first = g_hash_table_add(processes, GINT_TO_POINTER(pid));
        if (tree->of_threads ? !find_member(tree, id) : is_first && pid > 0)
            add_member(tree, tree->of_threads ? id : pid, false)->shares_memory = !is_first;
    }
    if (tree->of_threads)
        return;
    tree->listed = g_hash_table_new(NULL, NULL); /* so that every process is a newcomer */
    adopt_children(tree, true);
}

CtUsageTree *ct_usage_tree_new(const CtTarget *target, pid_t launched)
{
    CtUsageTree *tree = g_new(CtUsageTree, 1);
    *tree = (CtUsageTree){.launched = target->kind == CT_TARGET_COMMAND ? launched : 0,
                          .of_threads = target->kind == CT_TARGET_THREADS,
                          .members = g_ptr_array_new_with_free_func(free_member),
                          .by_id = g_hash_table_new(NULL, NULL)};
    /* A kernel that does not keep them shows no turns even for the thread that asks. */
    CtTaskSchedule own;
    tree->settled.is_missing[CT_USAGE_SWITCHES] =
        !ct_task_schedule(getpid(), gettid(), &own) || own.turns == 0;
    tree->settled.is_missing[CT_USAGE_READY_TIME] = tree->settled.is_missing[CT_USAGE_SWITCHES];
    if (tree->launched) {
        add_member(tree, launched, false)->io = ct_task_open(launched, 0, "io");
        adopt_children(tree, false);
    } else {
        add_attached(tree, target->ids);
    }
    return tree;
}

void ct_usage_tree_free(CtUsageTree *tree)
{
    g_ptr_array_unref(tree->members);
    g_hash_table_unref(tree->by_id);
    g_clear_pointer(&tree->listed, g_hash_table_unref);
    g_free(tree);
}

static int64_t nanoseconds(struct timeval time)
{
    return (time.tv_sec * G_USEC_PER_SEC + time.tv_usec) * (int64_t)(CT_NS_PER_SECOND / G_USEC_PER_SEC);
}

/* An exited command's own account is finer than /proc's. Only the raw call gives it without reaping. */
static void add_final_account(const CtUsageTree *tree, CtUsage *usage)
{
    siginfo_t exit = {0};
    struct rusage account;
    const Member *command = find_member(tree, tree->launched);
    if (!command ||
        syscall(SYS_waitid, P_PID, command->id, &exit, WEXITED | WNOHANG | WNOWAIT, &account) != 0 ||
        exit.si_pid == 0 || exit.si_code == CLD_TRAPPED)
        return;
    usage->values[CT_USAGE_CPU_TIME] +=
        nanoseconds(account.ru_utime) + nanoseconds(account.ru_stime) - command->values[CT_USAGE_CPU_TIME];
    usage->values[CT_USAGE_KERNEL_TIME] +=
        nanoseconds(account.ru_stime) - command->values[CT_USAGE_KERNEL_TIME];
    usage->late_switches = MAX(0, account.ru_nvcsw + account.ru_nivcsw - usage->values[CT_USAGE_SWITCHES]);
}

CtUsage ct_usage_tree_read(CtUsageTree *tree, bool last)
{
    if (!tree->of_threads)
        adopt_children(tree, false);
    for (guint i = 0; i < tree->members->len; i++) {
        Member *member = tree->members->pdata[i];
        if (member->absences > 0 || !read_member(tree, member, last))
            member->absences++;
    }
    remove_departed(tree);

    CtUsage usage = tree->settled;
    for (int kind = 0; kind < CT_USAGE_COUNT; kind++)
        usage.is_missing[kind] |= !tree->has_been_read;
    for (guint i = 0; i < tree->members->len; i++) {
        const Member *member = tree->members->pdata[i];
        for (int kind = 0; kind < CT_USAGE_COUNT; kind++)
            usage.values[kind] += member->values[kind];
        usage.is_missing[CT_USAGE_READ] |= member->io_is_closed;
    }
    usage.is_missing[CT_USAGE_WRITTEN] = usage.is_missing[CT_USAGE_READ];
    usage.is_missing[CT_USAGE_RESIDENT] = usage.values[CT_USAGE_RESIDENT] == 0;
    if (last && tree->launched)
        add_final_account(tree, &usage);
    return usage;
}

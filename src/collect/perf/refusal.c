/* One errno stands for many causes, and the kernel checks permission before it looks for the event, so
 * EACCES can hide that there is no such thing. The cause is found by experiment: ask for less, one thing
 * at a time, and see which request goes through. */
#include "collect/perf/refusal.h"

#include <errno.h>
#include <pwd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "collect/os/process.h"
#include "events/host/machine.h"
#include "events/host/pmu.h"

/* The highest perf_event_paranoid at which an ordinary user may measure each. */
enum {
    PARANOID_FOR_CPUS = 0,
    PARANOID_FOR_KERNEL = 1,
    PARANOID_FOR_OWN_CODE = 2,
};

static bool is_denial(int failure)
{
    return failure == EACCES || failure == EPERM;
}

static char *needs_privilege(const char *what, int level)
{
    int paranoid = ct_perf_paranoid();
    if (paranoid <= level)
        return g_strdup_printf("kernel.perf_event_paranoid is %d, which allows %s, so a security module "
                               "(SELinux, AppArmor or lockdown) refused it. The audit log says which.",
                               paranoid, what);
    return g_strdup_printf("kernel.perf_event_paranoid is %d, and %s needs %d or less, or CAP_PERFMON. Run "
                           "'sudo sysctl kernel.perf_event_paranoid=%d', or %s.",
                           paranoid, what, level, level,
                           geteuid() == 0 ? "start the container with --cap-add PERFMON" : "run as root");
}

char *ct_refusal_of_kernel(void)
{
    return needs_privilege("measuring the kernel", PARANOID_FOR_KERNEL);
}

static char *out_of_descriptors(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return g_strdup_printf("each event takes a file descriptor on every CPU, and the limit of %ju open files "
                           "is too low. Raise it with 'ulimit -n', or ask for fewer events.",
                           (uintmax_t)limit.rlim_cur);
}

/* NULL if this process may use perf_event_open at all. */
static char *explain_call(void)
{
    struct perf_event_attr dummy = ct_perf_dummy();
    int failure = ct_perf_try(&dummy, CT_PERF_SELF);
    if (failure == 0)
        return NULL;
    if (failure == EMFILE)
        return out_of_descriptors();
    bool reaches_kernel = ct_perf_call_reaches_kernel();
    if (!reaches_kernel && ct_process_status(getpid(), "Seccomp") > 0)
        return g_strdup(
            "a seccomp filter blocks perf_event_open, as container runtimes do by default. Start "
            "the container with --cap-add PERFMON, or with a seccomp profile that allows the call.");
    if (is_denial(failure))
        return needs_privilege("an ordinary user's profiling", PARANOID_FOR_OWN_CODE);
    if (!reaches_kernel)
        return g_strdup("this kernel has no perf_event_open. It takes one built with CONFIG_PERF_EVENTS; "
                        "emulators and sandboxes such as gVisor lack it.");
    return g_strdup_printf("the kernel refuses the simplest event (%s). Linux 4.1 or later is needed.",
                           g_strerror(failure));
}

static char *forbidden_task(pid_t tid)
{
    int64_t owner = ct_process_status(tid, "Uid");
    if (owner < 0 || owner == getuid())
        return g_strdup_printf("%d is protected from inspection: it is setuid, holds capabilities, or made "
                               "itself non-dumpable. Run as root.",
                               tid);
    const struct passwd *user = getpwuid(owner);
    g_autofree char *name = user ? g_strdup(user->pw_name) : g_strdup_printf("uid %" G_GINT64_FORMAT, owner);
    return g_strdup_printf("%d is another user's process (%s's). Run as that user, or as root.", tid, name);
}

/* NULL if events may be opened there. */
static char *explain_scope(CtPerfScope scope)
{
    struct perf_event_attr dummy = ct_perf_dummy();
    scope.group = CT_NO_GROUP;
    int failure = ct_perf_try(&dummy, scope);
    if (failure == ESRCH)
        return g_strdup_printf("there is no such process as %d any more.", scope.tid);
    if (!is_denial(failure))
        return NULL;
    return scope.tid == CT_ANY_THREAD ? needs_privilege("measuring whole CPUs (-a, -C)", PARANOID_FOR_CPUS)
                                      : forbidden_task(scope.tid);
}

/* What is wrong with the way it was asked for, if a plainer request goes through; otherwise NULL. */
static char *explain_request(const struct perf_event_attr *attr, CtPerfScope scope)
{
    bool in_group = scope.group != CT_NO_GROUP;
    scope.group = CT_NO_GROUP;
    struct perf_event_attr plainer = *attr;
    if (in_group && ct_perf_try(&plainer, scope) == 0)
        return g_strdup("it opens alone but not in its group: the group needs more counters than there are, "
                        "or mixes PMUs. Split the group.");
    plainer.precise_ip = 0;
    if (attr->precise_ip > 0 && ct_perf_try(&plainer, scope) == 0)
        return g_strdup("it has no precise mode of that level here. Leave out the p modifier, or write P for "
                        "the most precise that there is.");
    plainer.sample_period = plainer.sample_type = plainer.freq = 0;
    if (attr->sample_period > 0 && ct_perf_try(&plainer, scope) == 0)
        return g_strdup("its PMU counts it but refuses to sample it, for want of an overflow interrupt or "
                        "because the period is too short. Try a longer period, or -e cpu-clock.");
    plainer.exclude_user = plainer.exclude_kernel = plainer.exclude_hv = plainer.exclude_guest = false;
    if (ct_perf_try(&plainer, scope) == 0)
        return g_strdup("its PMU cannot tell user code from the kernel's. Leave out the u and k modifiers.");
    return NULL;
}

static char *explain_event(const CtEventSpec *spec, const struct perf_event_attr *attr, int failure)
{
    if (attr->type == PERF_TYPE_BREAKPOINT && failure == ENOSPC)
        return g_strdup("every hardware breakpoint slot is taken. Most processors have four, shared with any "
                        "debugger: ask for fewer breakpoints.");
    if (attr->type == PERF_TYPE_BREAKPOINT && !is_denial(failure))
        return g_strdup("the processor has no such breakpoint. The length must be 1, 2, 4 or 8 and the "
                        "address a multiple of it, and x86 watches w, rw or x, never r alone.");
    if (spec->is_core && !ct_pmus_have_core() && attr->sample_period == 0)
        return g_strdup_printf(
            "%s. 'clocktick doctor' says how to get counters, and 'clocktick record --exact' "
            "counts instructions without them.",
            ct_no_pmu_clause());
    if (spec->is_core && !ct_pmus_have_core())
        return g_strdup_printf(
            "%s. Sample time instead with -e cpu-clock; 'clocktick doctor' says how to get "
            "counters.",
            ct_no_pmu_clause());
    if (failure == ENOENT || failure == EOPNOTSUPP)
        return g_strdup("this processor or kernel does not have that event. 'clocktick doctor' shows what "
                        "can be measured here.");
    if (failure == EBUSY)
        return g_strdup("another program has exclusive use of its PMU. Try again when that has finished.");
    if (is_denial(failure))
        return needs_privilege("this event", -1);
    return g_strdup_printf("the kernel refuses it (%s). Check its terms and modifiers.", g_strerror(failure));
}

char *ct_refusal_explain(const CtEventSpec *spec, const struct perf_event_attr *attr, CtPerfScope scope,
                         int failure)
{
    if (failure == EMFILE)
        return out_of_descriptors();
    char *cause = explain_call();
    if (!cause && spec && spec->is_uncore && is_denial(failure))
        return needs_privilege("the uncore, which counts for a whole socket,", PARANOID_FOR_CPUS);
    if (cause || (cause = explain_scope(scope)))
        return cause;
    if (!spec)
        return g_strdup_printf("%s.", g_strerror(failure));
    if (is_denial(failure) && !attr->exclude_kernel) {
        struct perf_event_attr user_only = *attr;
        user_only.exclude_kernel = user_only.exclude_callchain_kernel = true;
        user_only.exclude_user = false;
        failure = ct_perf_try(&user_only, scope);
        if (failure == 0 || is_denial(failure) || attr->type == PERF_TYPE_BREAKPOINT || !spec->can_sample)
            return ct_refusal_of_kernel();
    }
    cause = explain_request(attr, scope);
    return cause ? cause : explain_event(spec, attr, failure);
}

char *ct_refusal_of_ring(int failure)
{
    char *cause = failure == EMFILE ? out_of_descriptors() : explain_call();
    if (cause)
        return cause;
    if (failure != EPERM && failure != ENOMEM)
        return g_strdup_printf("the kernel gives no buffer for samples (%s).", g_strerror(failure));
    return g_strdup("no memory may be locked for the kernel's buffers: other profilers of this user hold all "
                    "of kernel.perf_event_mlock_kb. Raise 'ulimit -l', or wait for them.");
}

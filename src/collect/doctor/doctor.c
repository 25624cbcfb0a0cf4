#include "collect/doctor/doctor.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "collect/doctor/trial.h"
#include "collect/os/limits.h"
#include "collect/perf/refusal.h"
#include "collect/ptrace/tracer.h"
#include "collect/sample/rings.h"
#include "events/catalogue/catalogue.h"
#include "events/host/machine.h"
#include "events/host/pmu.h"

enum {
    KIB = 1024,
    WANTED_RING_SIZE = 4096 * KIB,
    ENOUGH_RING_SIZE = 256 * KIB,
    SYMBOLS_TO_READ = 10000, /* the first ones are per-CPU offsets, which may truly be 0 */
};

/* A check says whether its subject works, and appends to `detail`. */
typedef bool Check(GString *detail);

static bool succeed(GString *detail, const char *text)
{
    g_string_append(detail, text);
    return true;
}

static bool fail(GString *detail, const char *text)
{
    g_string_append(detail, text);
    return false;
}

static bool samples_arrive(const CtTrial *trial, GString *detail)
{
    if (trial->refusal)
        return fail(detail, trial->refusal);
    return trial->samples > 0 ||
           fail(detail, "the event opens, but no samples arrive. A hypervisor or sandbox "
                        "is withholding its interrupts.");
}

static bool opens(const char *event, CtPerfScope scope, GString *detail)
{
    g_autofree char *refusal = ct_trial_open(event, scope);
    return !refusal || fail(detail, refusal);
}

static bool falls_back(const CtTrial *trial)
{
    g_autofree char *obstacle = trial->refusal ? ct_tracer_obstacle() : NULL;
    return trial->refusal && !obstacle;
}

static bool check_timer(GString *detail)
{
    g_auto(CtTrial) trial = ct_trial_sample("cpu-clock");
    if (falls_back(&trial)) {
        g_string_append_printf(detail,
                               "with ptrace, at %d Hz, of a command that clocktick starts. 'Software events' "
                               "says how to get the better sampler, perf_event_open.",
                               CT_PTRACE_FREQUENCY);
        return true;
    }
    if (!samples_arrive(&trial, detail))
        return false;
    g_string_append_printf(detail, "-e cpu-clock; the kernel allows up to %" PRIu64 " samples a second.",
                           ct_perf_max_sample_rate());
    return true;
}

static bool check_ptrace_sampler(GString *detail)
{
    g_autofree char *obstacle = ct_tracer_obstacle();
    if (!obstacle)
        return succeed(detail, "where perf_event_open is refused, ptrace samples a command's time.");
    g_string_append_printf(detail, "ptrace cannot stand in for perf_event_open: %s.", obstacle);
    return false;
}

static bool check_stacks(GString *detail)
{
    g_auto(CtTrial) trial = ct_trial_sample("cpu-clock");
    if (falls_back(&trial))
        return succeed(detail, "-g, with or without frame pointers; user code only.");
    if (!samples_arrive(&trial, detail))
        return false;
    if (trial.samples_with_stack == 0)
        return fail(detail, "samples come without registers or stack. Unwinding needs x86-64 or AArch64.");
    return succeed(detail, "-g, with or without frame pointers.");
}

static bool check_counters(GString *detail)
{
    if (!ct_pmus_have_core()) {
        g_string_append_printf(
            detail,
            "%s, so there are no cycles, instructions or cache events, and record samples "
            "time instead. To get them, run on bare metal or a cloud instance type that "
            "exposes the PMU, or have it passed through (QEMU: '-cpu host,pmu=on'; VMware: "
            "virtual CPU performance counters). Without them, 'clocktick record --simulate' models the "
            "caches, and "
            "'clocktick roofline' shows what bounds each loop.",
            ct_no_pmu_clause());
        return false;
    }
    g_auto(CtTrial) trial = ct_trial_sample("cycles");
    if (!samples_arrive(&trial, detail))
        return false;
    g_string_append_printf(detail, "-e cycles,instructions; %u counters are free at once.",
                           ct_trial_slots("instructions:u"));
    return true;
}

static bool check_precision(GString *detail)
{
    g_auto(CtTrial) trial = ct_trial_sample("cycles:P");
    if (trial.exact_samples > 0)
        return succeed(detail, "-e cycles:P lands on the instruction that is to blame.");
    return fail(detail,
                "it takes hardware counters with Intel's PEBS or AMD's IBS, which few hypervisors pass "
                "on. Samples land late, and the views move the blame back.");
}

static bool check_software_events(GString *detail)
{
    g_auto(CtTrial) trial = ct_trial_sample("page-faults/period=1/");
    return samples_arrive(&trial, detail) && succeed(detail, "-e page-faults, and the like.");
}

static bool check_breakpoints(GString *detail)
{
    static uint64_t watched;
    g_autofree char *event = g_strdup_printf("mem:%#" PRIxPTR ":w:u", (uintptr_t)&watched);
    if (!opens(event, CT_PERF_SELF, detail))
        return false;
    g_string_append_printf(detail, "-e mem:ADDRESS:w; %u at once.", ct_trial_slots(event));
    return true;
}

static bool check_tracepoints(GString *detail)
{
    return opens("sched:sched_switch", CT_PERF_SELF, detail) &&
           succeed(detail, "-e sched:sched_switch, and the like.");
}

static bool check_kernel_code(GString *detail)
{
    return opens("cpu-clock:k", CT_PERF_SELF, detail) &&
           succeed(detail, "time in system calls and page faults is sampled too.");
}

static bool check_kernel_symbols(GString *detail)
{
    FILE *symbols = fopen("/proc/kallsyms", "re");
    char line[BUFSIZ];
    bool shown = false;
    for (unsigned i = 0; symbols && !shown && i < SYMBOLS_TO_READ && fgets(line, sizeof line, symbols); i++)
        shown = g_ascii_strtoull(line, NULL, 16) != 0;
    g_clear_pointer(&symbols, fclose);
    if (shown)
        return succeed(detail, "from /proc/kallsyms.");
    return fail(detail,
                "/proc/kallsyms hides its addresses from this user, so kernel functions have no names. "
                "Run 'sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1', or run as root.");
}

static bool check_whole_cpus(GString *detail)
{
    return opens("cpu-clock", (CtPerfScope){CT_ANY_THREAD, sched_getcpu(), CT_NO_GROUP}, detail) &&
           succeed(detail, "-a and -C.");
}

static bool check_uncore(GString *detail)
{
    g_autoptr(GPtrArray) pmus = ct_pmus_scan();
    for (guint i = 0; i < pmus->len; i++) {
        const CtPmu *pmu = pmus->pdata[i];
        if (!pmu->is_uncore)
            continue;
        if (!opens("cpu-clock", (CtPerfScope){CT_ANY_THREAD, sched_getcpu(), CT_NO_GROUP}, detail))
            return false;
        g_string_append_printf(detail, "such as %s; these count for a whole socket, and cannot be sampled.",
                               pmu->name);
        return true;
    }
    return fail(detail, "the kernel shows no PMU for the memory controllers or shared caches, so memory "
                        "bandwidth cannot be counted. That takes bare metal, with the uncore driver loaded. "
                        "'clocktick record --simulate --multi-run --analysis bandwidth' works without.");
}

static bool check_buffers(GString *detail)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(CtRings) rings = ct_rings_new(&(CtTarget){0}, WANTED_RING_SIZE, &error);
    if (!rings)
        return fail(detail, error->message);
    g_string_append_printf(detail, "%zu KiB for each CPU.", rings->sample_size / KIB);
    if (rings->sample_size < WANTED_RING_SIZE)
        g_string_append(detail, " A higher 'ulimit -l' makes it less likely that -g loses samples.");
    return rings->sample_size >= ENOUGH_RING_SIZE;
}

static bool check_event_tables(GString *detail)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(CtCatalogue) catalogue = ct_catalogue_open(&error);
    if (!catalogue)
        return fail(detail, error->message);
    const CtModel *model = ct_catalogue_model(catalogue, NULL, NULL);
    g_autofree char *gap = ct_catalogue_gap(catalogue, model);
    if (gap)
        return fail(detail, gap);
    g_string_append_printf(detail, "'clocktick events' lists those of %s.", model->title);
    return true;
}

static const struct {
    const char *subject;
    Check *check;
} checks[] = {
    {"Time sampling", check_timer},
    {"Call stacks", check_stacks},
    {"Hardware counters", check_counters},
    {"Precise sampling", check_precision},
    {"Uncore counters", check_uncore},
    {"Software events", check_software_events},
    {"Breakpoints", check_breakpoints},
    {"Tracepoints", check_tracepoints},
    {"Kernel code", check_kernel_code},
    {"Kernel symbols", check_kernel_symbols},
    {"Whole CPUs", check_whole_cpus},
    {"Sample buffers", check_buffers},
    {"Fallback sampler", check_ptrace_sampler},
    {"Event tables", check_event_tables},
};

static void clear_finding(void *finding)
{
    g_free(((CtFinding *)finding)->detail);
}

GArray *ct_doctor_run(void)
{
    ct_limits_raise();
    GArray *findings = g_array_new(false, false, sizeof(CtFinding));
    g_array_set_clear_func(findings, clear_finding);
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        GString *detail = g_string_new(NULL);
        CtFinding finding = {.subject = checks[i].subject, .works = checks[i].check(detail)};
        finding.detail = g_string_free(detail, false);
        g_array_append_val(findings, finding);
    }
    return findings;
}

#include "analysis/explain/glossary.h"

#include "analysis/code/exact_columns.h"
#include "analysis/parallel/parallel_analysis.h"
#include "events/analyses/analysis.h"
#include "result/simulated.h"

typedef struct {
    const char *name;
    const char *meaning;
} Entry;

static const Entry exact_metrics[] = {

    {"gflops", "10^9 FLOPs for each second of CPU time, or in the table of phases for each of the phase's "
               "seconds. Exact counting slows both."},
    {"flops-per-byte", "flops / (load-bytes + store-bytes). The bytes include those that the caches serve."},
    {"trip-count", "iterations / entries: the passes through a loop, as compiled, each time that it ran."},
    {"ns-per-execution",
     "cpu-clock / instructions: the sampled time of an instruction, each time that it ran."},
    {0},
};

static const Entry simulated_columns[] = {
    {CT_L1_MISSES_NAME, "Lines of data that loads and stores brought into L1."},
    {CT_L2_MISSES_NAME, "Lines of data that loads and stores brought into L2."},
    {CT_LLC_MISSES_NAME,
     "Lines of data that loads and stores brought into the last level, which threads share."},
    {CT_MEMORY_READ_NAME, "Lines read from memory, in bytes. A store that misses reads its line first."},
    {CT_MEMORY_WRITE_NAME,
     "Dirty lines written back, and non-temporal stores, in bytes. They count at the store."},
    {CT_L1_CONFLICTS_NAME,
     "Those of l1-misses that a fully associative cache of that size would not have had."},
    {CT_L2_CONFLICTS_NAME,
     "Those of l2-misses that a fully associative cache of that size would not have had."},
    {0},
};

static const Entry os_terms[] = {
    {"os.cpu-use", "How many CPUs were kept busy, in user and kernel code."},
    {"os.kernel-time", "The CPU time that was spent in the kernel, on system calls and page faults."},
    {"os.ready-time", "The time in which threads were ready to run, but had to wait for a CPU."},
    {"os.resident-memory",
     "Bytes in memory, summed over the processes. With -a, all memory less what is available."},
    {"os.page-faults", "Page faults, minor and major."},
    {"os.context-switches", "Context switches, voluntary and forced."},
    {"os.bytes-read",
     "Bytes through read and its kin, cached or not, but not mmap. With -a, from block devices."},
    {"os.bytes-written",
     "Bytes through write and its kin, cached or not, but not mmap. With -a, to block devices."},
    {0},
};

static const char *meaning_in(const Entry *entries, const char *name)
{
    while (entries->name && g_ascii_strcasecmp(entries->name, name) != 0)
        entries++;
    return entries->meaning;
}

static bool find_in_analysis(const char *analysis_name, const char *name, CtGlossaryEntry *term)
{
    g_autoptr(CtAnalysis) analysis = ct_analysis_load(analysis_name, NULL);
    for (guint i = 0; analysis && i < analysis->quantities->len; i++) {
        const CtQuantity *quantity = analysis->quantities->pdata[i];
        if (!quantity->description || g_ascii_strcasecmp(quantity->name, name) != 0)
            continue;
        *term =
            (CtGlossaryEntry){"analysis column", g_strdup_printf("column of '--analysis %s'", analysis_name),
                              quantity->unit && *quantity->unit
                                  ? g_strdup_printf("In %s: %s.", quantity->unit, quantity->description)
                                  : g_strconcat(quantity->description, ".", NULL),
                              "'clocktick analyses NAME --cpu MODEL' gives an analysis's formulas on each."};
        term->meaning[0] = g_ascii_toupper(term->meaning[0]);
        return true;
    }
    return false;
}

bool ct_glossary_find(const char *name, CtGlossaryEntry *term)
{
    const char *exact = ct_exact_meaning(name) ?: meaning_in(exact_metrics, name);
    if (exact) {
        *term = (CtGlossaryEntry){"exact column", g_strdup("column of 'record --exact' and 'isa'"),
                                  g_strdup(exact),
                                  "Any x86-64, with or without counters. 'clocktick help exact' says more."};
        return true;
    }
    if (g_ascii_strcasecmp(name, CT_WALL_CLOCK) == 0) {
        *term = (CtGlossaryEntry){
            "column", g_strdup("column of 'record --wall'"),
            g_strdup("The nanoseconds of each thread's life, whether it was running, waiting for a "
                     "CPU or blocked. '--by state' tells which."),
            "Any. 'clocktick help wall-clock' says more."};
        return true;
    }
    const char *simulated = meaning_in(simulated_columns, name);
    if (simulated) {
        *term = (CtGlossaryEntry){"simulated column", g_strdup("column of 'record --simulate'"),
                                  g_strdup(simulated),
                                  "Any x86-64, with or without counters. 'clocktick help caches' says more."};
        return true;
    }
    const char *os = meaning_in(os_terms, name);
    if (os) {
        *term = (CtGlossaryEntry){"OS counter", g_strdup("OS counter, kept beside a recording"), g_strdup(os),
                                  "Any. 'clocktick help recording' says more."};
        return true;
    }
    const CtParallelColumn *parallel = ct_parallel_column(name);
    if (parallel) {
        *term = (CtGlossaryEntry){"analysis column", g_strdup("column of '--analysis parallel'"),
                                  g_strdup_printf("In %s: %s.", parallel->unit, parallel->meaning),
                                  "Any. 'clocktick help waiting' says more."};
        return true;
    }
    for (size_t i = 0; ct_analysis_built_in(i); i++)
        if (find_in_analysis(ct_analysis_built_in(i), name, term))
            return true;
    return false;
}

bool ct_glossary_is_simulated(const char *name)
{
    const Entry *entry = simulated_columns;
    while (entry->name && !g_str_equal(entry->name, name))
        entry++;
    return entry->name;
}

void ct_glossary_entry_clear(CtGlossaryEntry *term)
{
    g_clear_pointer(&term->origin, g_free);
    g_clear_pointer(&term->meaning, g_free);
}

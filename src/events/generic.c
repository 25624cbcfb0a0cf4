#include "events/generic.h"

#include <linux/perf_event.h>
#include <string.h>

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define CACHE_CONFIG(cache, operation, result) ((cache) | (operation) << 8 | (result) << 16)
#define CACHE(cache, operation, result)                                                                      \
    PERF_TYPE_HW_CACHE, CACHE_CONFIG(PERF_COUNT_HW_CACHE_##cache, PERF_COUNT_HW_CACHE_OP_##operation,        \
                                     PERF_COUNT_HW_CACHE_RESULT_##result)

static const CtGenericEvent events[] = {
    {"cycles", HARDWARE(CPU_CYCLES), "Core clock cycles while the CPU is not halted."},
    {"instructions", HARDWARE(INSTRUCTIONS), "Instructions that ran to their end (retired)."},
    {"cache-references", HARDWARE(CACHE_REFERENCES),
     "Cache accesses: to the last level on Intel, the L2 on AMD and the L1 on Arm."},
    {"cache-misses", HARDWARE(CACHE_MISSES),
     "Cache misses: in the last level on Intel, the L2 on AMD and the L1 on Arm."},
    {"branches", HARDWARE(BRANCH_INSTRUCTIONS), "Retired branch instructions."},
    {"branch-misses", HARDWARE(BRANCH_MISSES), "Mispredicted branches."},
    {"bus-cycles", HARDWARE(BUS_CYCLES), "Cycles of the slow bus or crystal clock."},
    {"stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
     "Cycles in which the front end supplied no work."},
    {"stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
     "Cycles in which the back end could take no work."},
    {"ref-cycles", HARDWARE(REF_CPU_CYCLES),
     "Unhalted cycles at the nominal clock rate, whatever the real one."},

    {"L1-dcache-loads", CACHE(L1D, READ, ACCESS), "Loads from the L1 data cache."},
    {"L1-dcache-load-misses", CACHE(L1D, READ, MISS), "Loads that missed the L1 data cache."},
    {"L1-dcache-stores", CACHE(L1D, WRITE, ACCESS), "Stores to the L1 data cache."},
    {"L1-dcache-store-misses", CACHE(L1D, WRITE, MISS), "Stores that missed the L1 data cache."},
    {"L1-dcache-prefetches", CACHE(L1D, PREFETCH, ACCESS), "Prefetches into the L1 data cache."},
    {"L1-dcache-prefetch-misses", CACHE(L1D, PREFETCH, MISS), "Prefetches that missed the L1 data cache."},
    {"L1-icache-loads", CACHE(L1I, READ, ACCESS), "Fetches from the L1 instruction cache."},
    {"L1-icache-load-misses", CACHE(L1I, READ, MISS), "Fetches that missed the L1 instruction cache."},
    {"L1-icache-prefetches", CACHE(L1I, PREFETCH, ACCESS), "Prefetches into the L1 instruction cache."},
    {"L1-icache-prefetch-misses", CACHE(L1I, PREFETCH, MISS),
     "Prefetches that missed the L1 instruction cache."},
    {"LLC-loads", CACHE(LL, READ, ACCESS), "Loads that reached the last-level cache."},
    {"LLC-load-misses", CACHE(LL, READ, MISS), "Loads that missed the last-level cache."},
    {"LLC-stores", CACHE(LL, WRITE, ACCESS), "Stores that reached the last-level cache."},
    {"LLC-store-misses", CACHE(LL, WRITE, MISS), "Stores that missed the last-level cache."},
    {"LLC-prefetches", CACHE(LL, PREFETCH, ACCESS), "Prefetches that reached the last-level cache."},
    {"LLC-prefetch-misses", CACHE(LL, PREFETCH, MISS), "Prefetches that missed the last-level cache."},
    {"dTLB-loads", CACHE(DTLB, READ, ACCESS), "Loads that looked up the data TLB."},
    {"dTLB-load-misses", CACHE(DTLB, READ, MISS), "Loads that missed the data TLB."},
    {"dTLB-stores", CACHE(DTLB, WRITE, ACCESS), "Stores that looked up the data TLB."},
    {"dTLB-store-misses", CACHE(DTLB, WRITE, MISS), "Stores that missed the data TLB."},
    {"dTLB-prefetches", CACHE(DTLB, PREFETCH, ACCESS), "Prefetches that looked up the data TLB."},
    {"dTLB-prefetch-misses", CACHE(DTLB, PREFETCH, MISS), "Prefetches that missed the data TLB."},
    {"iTLB-loads", CACHE(ITLB, READ, ACCESS), "Fetches that looked up the instruction TLB."},
    {"iTLB-load-misses", CACHE(ITLB, READ, MISS), "Fetches that missed the instruction TLB."},
    {"branch-loads", CACHE(BPU, READ, ACCESS), "Look-ups in the branch predictor."},
    {"branch-load-misses", CACHE(BPU, READ, MISS), "Look-ups in the branch predictor that were wrong."},
    {"node-loads", CACHE(NODE, READ, ACCESS), "Loads from main memory."},
    {"node-load-misses", CACHE(NODE, READ, MISS), "Loads from another NUMA node's memory."},
    {"node-stores", CACHE(NODE, WRITE, ACCESS), "Stores to main memory."},
    {"node-store-misses", CACHE(NODE, WRITE, MISS), "Stores to another NUMA node's memory."},
    {"node-prefetches", CACHE(NODE, PREFETCH, ACCESS), "Prefetches from main memory."},
    {"node-prefetch-misses", CACHE(NODE, PREFETCH, MISS), "Prefetches from another NUMA node's memory."},

    {"cpu-clock", SOFTWARE(CPU_CLOCK), "Nanoseconds on a CPU, by a timer."},
    {"task-clock", SOFTWARE(TASK_CLOCK), "Nanoseconds on a CPU, by the scheduler's account of the task."},
    {"page-faults", SOFTWARE(PAGE_FAULTS), "Accesses to a page that the kernel first had to map."},
    {"minor-faults", SOFTWARE(PAGE_FAULTS_MIN), "Page faults served without reading from storage."},
    {"major-faults", SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for storage."},
    {"context-switches", SOFTWARE(CONTEXT_SWITCHES), "Times that a thread left its CPU."},
    {"cpu-migrations", SOFTWARE(CPU_MIGRATIONS), "Times that a thread moved to another CPU."},
    {"alignment-faults", SOFTWARE(ALIGNMENT_FAULTS),
     "Unaligned accesses that the kernel had to repair; never on x86."},
    {"emulation-faults", SOFTWARE(EMULATION_FAULTS), "Instructions that the kernel had to emulate."},
    {"cgroup-switches", SOFTWARE(CGROUP_SWITCHES), "Context switches to a task of another cgroup."},
    {"dummy", SOFTWARE(DUMMY), "Counts nothing."},
    {"bpf-output", SOFTWARE(BPF_OUTPUT), "Records that a BPF program writes."},
    {0},
};

static const struct {
    const char *other;
    const char *name;
} other_names[] = {
    {"cpu-cycles", "cycles"},
    {"branch-instructions", "branches"},
    {"idle-cycles-frontend", "stalled-cycles-frontend"},
    {"idle-cycles-backend", "stalled-cycles-backend"},
    {"faults", "page-faults"},
    {"cs", "context-switches"},
    {"migrations", "cpu-migrations"},
    /* VTune's. */
    {"Clockticks", "cycles"},
    {"CPU_CYCLES", "cycles"},
    {"CPU_CLK_UNHALTED.THREAD", "cycles"},
    {"CPU_CLK_UNHALTED.CORE", "cycles"},
    {"Instructions Retired", "instructions"},
    {"INSTRUCTIONS_RETIRED", "instructions"},
    {"IA64_INST_RETIRED", "instructions"},
    {"INST_RETIRED.ANY", "instructions"},
};

/* perf builds a cache event's name from three parts, each with several spellings, longest first. They stand
 * in the order of the kernel's numbers. */
static const char *const caches[] = {
    "L1-dcache|L1-data|L1-d|L1d", "L1-icache|L1-instruction|L1-i|L1i", "LLC|L2", "dTLB|d-tlb|Data-TLB",
    "iTLB|i-tlb|Instruction-TLB", "branches|branch|bpu|btb|bpc",       "node",   NULL,
};
static const char *const operations[] = {"loads|load|read", "stores|store|write",
                                         "prefetches|prefetch|speculative-read|speculative-load", NULL};
static const char *const results[] = {"refs|Reference|ops|access", "misses|miss", NULL};

/* Steps over the part that `text` starts with, and its dash. Gives its number, or `absent`. */
static int take_part(const char **text, const char *const *parts, int absent)
{
    for (int part = 0; parts[part]; part++) {
        size_t length;
        for (const char *spelling = parts[part]; *spelling; spelling += length + (spelling[length] == '|')) {
            length = strcspn(spelling, "|");
            if (g_ascii_strncasecmp(*text, spelling, length) != 0)
                continue;
            const char *end = *text + length;
            if (!*end || (end[0] == '-' && end[1])) {
                *text = end + (*end == '-');
                return part;
            }
        }
    }
    return absent;
}

static const CtGenericEvent *find_cache_event(const char *name)
{
    int cache = take_part(&name, caches, -1);
    if (cache < 0)
        return NULL;
    int operation = take_part(&name, operations, -1);
    int result = take_part(&name, results, PERF_COUNT_HW_CACHE_RESULT_ACCESS);
    if (operation < 0)
        operation = take_part(&name, operations, PERF_COUNT_HW_CACHE_OP_READ);
    for (const CtGenericEvent *event = events; !*name && event->name; event++)
        if (event->type == PERF_TYPE_HW_CACHE &&
            event->config == (uint64_t)CACHE_CONFIG(cache, operation, result))
            return event;
    return NULL;
}

const CtGenericEvent *ct_generic_events(void)
{
    return events;
}

const CtGenericEvent *ct_generic_find(const char *name)
{
    g_autofree char *dotted = g_strdelimit(g_strdup(name), ":", '.');
    for (size_t i = 0; i < G_N_ELEMENTS(other_names); i++)
        if (g_ascii_strcasecmp(dotted, other_names[i].other) == 0)
            name = other_names[i].name;
    for (const CtGenericEvent *event = events; event->name; event++)
        if (g_ascii_strcasecmp(name, event->name) == 0)
            return event;
    return find_cache_event(name);
}

void ct_generic_offer_other_names(CtSuggestion *suggestion)
{
    for (size_t i = 0; i < G_N_ELEMENTS(other_names); i++)
        ct_suggestion_offer(suggestion, other_names[i].other);
}

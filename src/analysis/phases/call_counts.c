#include "analysis/phases/call_counts.h"

#include <string.h>

#include "analysis/code/block.h"
#include "analysis/code/code_cache.h"
#include "base/numbering.h"

typedef struct {
    CtSourcePosition position;
    GArray *calls; /* of its callee */
    bool is_to_library;
    bool is_last; /* of its block */
} Site;

/* Of one block. */
typedef struct {
    guint sites; /* the first one's index plus one */
    guint phase;
    double executions;
} Runs;

struct CtCallCounts {
    CtResult *result;
    CtBlockReader reader;
    GArray *sites;
    CtNumbering *runs;
    GHashTable *by_name;  /* an array of CtCallCount for each callee */
    GArray **by_function; /* the same; NULL until asked for */
    GPtrArray *filled;    /* those that are not empty */
    GArray *to_libraries;
};

bool ct_function_is_in_library(const CtResult *result, CtId function)
{
    return strstr(ct_position_module_name(result, &(CtSourcePosition){function}), ".so") ||
           ct_result_module(result, ct_result_function(result, function)->module)->kind != CT_MODULE_FILE;
}

/* The function whose start the instruction goes straight to, or 0. */
static CtId callee_of(CtResult *result, CtId caller, uint64_t address)
{
    const CtFunction *function = ct_result_function(result, caller);
    const CtBody *body = ct_result_body(result, caller);
    size_t offset = address - function->start;
    CtInstruction instruction;
    if (offset >= body->code_size ||
        !ct_instruction_decode(ct_result_module(result, function->module)->arch, body->code + offset,
                               body->code_size - offset, address, &instruction) ||
        instruction.operand_kind != CT_OPERAND_TARGET || instruction.flow == CT_FLOW_BRANCH)
        return 0;
    CtId callee = ct_code_function_at(ct_code_cache_of(result), caller, instruction.operand);
    return ct_result_function(result, callee)->start == instruction.operand ? callee : 0;
}

static CtNumbering *no_runs(void)
{
    return ct_numbering_new(sizeof(Runs), offsetof(Runs, executions));
}

CtCallCounts *ct_call_counts_new(CtResult *result)
{
    CtCallCounts *counts = g_new(CtCallCounts, 1);
    *counts = (CtCallCounts){
        .result = result,
        .reader = ct_block_reader(),
        .sites = g_array_new(FALSE, FALSE, sizeof(Site)),
        .runs = no_runs(),
        .by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref),
        .by_function = g_new0(GArray *, ct_result_count(result, CT_FUNCTIONS) + 1),
        .filled = g_ptr_array_new(),
        .to_libraries = g_array_new(FALSE, FALSE, sizeof(CtCallCount)),
    };
    return counts;
}

void ct_call_counts_free(CtCallCounts *counts)
{
    ct_block_reader_clear(&counts->reader);
    g_array_unref(counts->sites);
    ct_numbering_free(counts->runs);
    g_hash_table_unref(counts->by_name);
    g_free((void *)counts->by_function);
    g_ptr_array_unref(counts->filled);
    g_array_unref(counts->to_libraries);
    g_free(counts);
}

static GArray *calls_to(const CtCallCounts *counts, CtId function)
{
    GArray **calls = &counts->by_function[function];
    const char *name = *calls ? NULL : ct_result_function(counts->result, function)->name;
    if (name && !(*calls = g_hash_table_lookup(counts->by_name, name)))
        g_hash_table_insert(counts->by_name, (void *)name,
                            *calls = g_array_new(FALSE, FALSE, sizeof(CtCallCount)));
    return *calls;
}

guint ct_call_counts_find_sites(CtCallCounts *counts, CtResult *result, CtId location, uint32_t extent)
{
    CtId caller = ct_result_location(result, location)->function;
    guint first = counts->sites->len;
    ct_block_reader_read(&counts->reader, result, location, extent);
    for (guint i = 0; i < counts->reader.instructions->len; i++) {
        const CtBlockInstruction *instruction =
            &g_array_index(counts->reader.instructions, CtBlockInstruction, i);
        CtId callee = instruction->decoded && instruction->work.branch
                          ? callee_of(result, caller, instruction->address)
                          : 0;
        const CtFunction *function = ct_result_function(result, callee);
        if (!callee || g_str_equal(function->name, ct_result_function(result, caller)->name))
            continue;
        Site site = {ct_position_at(result, caller, instruction->address, false), calls_to(counts, callee),
                     function->kind == CT_FUNCTION_STUB};
        g_array_append_val(counts->sites, site);
    }
    if (counts->sites->len == first)
        return 0;
    g_array_index(counts->sites, Site, counts->sites->len - 1).is_last = true;
    return first + 1;
}

void ct_call_counts_add(CtCallCounts *counts, guint sites, guint phase, double executions)
{
    ((Runs *)ct_numbered(counts->runs, ct_number(counts->runs, &(Runs){sites, phase})))->executions +=
        executions;
}

void ct_call_counts_end_run(CtCallCounts *counts)
{
    while (counts->filled->len > 0)
        g_array_set_size(g_ptr_array_steal_index(counts->filled, counts->filled->len - 1), 0);
    g_array_set_size(counts->to_libraries, 0);
    g_autoptr(CtNumbering) all = counts->runs;
    counts->runs = no_runs();
    for (uint32_t i = 0; i < ct_numbering_count(all); i++) {
        const Runs *runs = ct_numbered(all, i);
        for (const Site *site = &g_array_index(counts->sites, Site, runs->sites - 1); runs->executions > 0;
             site++) {
            CtCallCount call = {site->position, runs->phase, runs->executions};
            if (g_array_append_val(site->calls, call)->len == 1)
                g_ptr_array_add(counts->filled, site->calls);
            if (site->is_to_library)
                g_array_append_val(counts->to_libraries, call);
            if (site->is_last)
                break;
        }
    }
}

const GArray *ct_calls_to(const CtCallCounts *counts, CtId function)
{
    return calls_to(counts, function);
}

const GArray *ct_calls_to_libraries(const CtCallCounts *counts)
{
    return counts->to_libraries;
}

#include "analysis/phases/call_counts.h"

#include <string.h>

#include "analysis/code/block.h"
#include "analysis/code/code_cache.h"

struct CtCallCounts {
    CtResult *result;
    GHashTable *by_name; /* of the callee */
    GArray *to_libraries;
};

bool ct_function_is_in_library(const CtResult *result, CtId function)
{
    return strstr(ct_position_module_name(result, &(CtSourcePosition){function}), ".so") ||
           ct_result_module(result, ct_result_function(result, function)->module)->kind != CT_MODULE_FILE;
}

/* The function whose start the instruction goes straight to, or 0. */
static CtId callee_of(CtCodeCache *cache, CtId caller, uint64_t address)
{
    CtResult *result = ct_code_cache_result(cache);
    const CtFunction *function = ct_result_function(result, caller);
    const CtBody *body = ct_result_body(result, caller);
    size_t offset = address - function->start;
    CtInstruction instruction;
    if (offset >= body->code_size ||
        !ct_instruction_decode(ct_result_module(result, function->module)->arch, body->code + offset,
                               body->code_size - offset, address, &instruction) ||
        instruction.operand_kind != CT_OPERAND_TARGET || instruction.flow == CT_FLOW_BRANCH)
        return 0;
    CtId callee = ct_code_function_at(cache, caller, instruction.operand);
    return ct_result_function(result, callee)->start == instruction.operand ? callee : 0;
}

static void add_call(CtCallCounts *counts, CtId callee, const CtCallCount *call)
{
    const CtFunction *function = ct_result_function(counts->result, callee);
    if (g_str_equal(function->name, ct_result_function(counts->result, call->position.function)->name))
        return;
    GArray *calls = g_hash_table_lookup(counts->by_name, function->name);
    if (!calls) {
        calls = g_array_new(FALSE, FALSE, sizeof(CtCallCount));
        g_hash_table_insert(counts->by_name, (void *)function->name, calls);
    }
    g_array_append_vals(calls, call, 1);
    if (function->kind == CT_FUNCTION_STUB)
        g_array_append_vals(counts->to_libraries, call, 1);
}

CtCallCounts *ct_call_counts_new(CtResult *result, const GPtrArray *blocks)
{
    CtCallCounts *counts = g_new(CtCallCounts, 1);
    *counts = (CtCallCounts){
        result, g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref),
        g_array_new(FALSE, FALSE, sizeof(CtCallCount))};
    g_autoptr(CtCodeCache) cache = ct_code_cache_new(result);
    g_auto(CtBlockReader) reader = ct_block_reader();
    for (guint b = 0; b < blocks->len; b++) {
        const CtTallyEntry *block = blocks->pdata[b];
        CtId caller = ct_result_location(result, block->key.location)->function;
        if (block->value <= 0 || ct_function_is_in_library(result, caller))
            continue;
        ct_block_reader_read(&reader, result, block->key.location, block->key.extent);
        for (guint i = 0; i < reader.instructions->len; i++) {
            const CtBlockInstruction *instruction =
                &g_array_index(reader.instructions, CtBlockInstruction, i);
            CtId callee = instruction->decoded && instruction->work.branch
                              ? callee_of(cache, caller, instruction->address)
                              : 0;
            if (callee)
                add_call(counts, callee,
                         &(CtCallCount){ct_position_at(result, caller, instruction->address, false),
                                        block->key.phase, block->value});
        }
    }
    return counts;
}

void ct_call_counts_free(CtCallCounts *counts)
{
    g_hash_table_unref(counts->by_name);
    g_array_unref(counts->to_libraries);
    g_free(counts);
}

const GArray *ct_calls_to(const CtCallCounts *counts, CtId function)
{
    return g_hash_table_lookup(counts->by_name, ct_result_function(counts->result, function)->name);
}

const GArray *ct_calls_to_libraries(const CtCallCounts *counts)
{
    return counts->to_libraries;
}

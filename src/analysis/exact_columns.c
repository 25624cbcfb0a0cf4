#include "analysis/exact_columns.h"

#include <string.h>

#include "phases/spin.h"

const CtExactColumn ct_exact_columns[CT_BLOCK_COLUMN_COUNT] = {
    {"instructions", "events"},
    {"flops", "events"},
    {"fma", "events", true},
    {"masked", "events", true},
    {"loads", "events", true},
    {"stores", "events", true},
    {"load-bytes", "bytes", true},
    {"store-bytes", "bytes", true},
    {"branches", "events", true},
    {"calls", "events", true},
    [CT_EXACT_COLUMN_COUNT + CT_CLASS_INTEGER] = {"integer", "events", true},
    [CT_EXACT_COLUMN_COUNT + CT_CLASS_BRANCH] = {"branch", "events", true},
    [CT_EXACT_COLUMN_COUNT + CT_CLASS_SCALAR_FP] = {"scalar-fp", "events", true},
    [CT_EXACT_COLUMN_COUNT + CT_CLASS_VECTOR_128] = {"vector-128", "events", true},
    [CT_EXACT_COLUMN_COUNT + CT_CLASS_VECTOR_256] = {"vector-256", "events", true},
    [CT_EXACT_COLUMN_COUNT + CT_CLASS_VECTOR_512] = {"vector-512", "events", true},
    [CT_EXACT_COLUMN_COUNT + CT_CLASS_OTHER] = {"other", "events", true},
    [CT_SPIN_COLUMN] = {CT_SPIN_LABEL, "events", true},
    [CT_VECTOR_FLOPS_COLUMN] = {"vector-flops", "events", true},
};

bool ct_event_counts_blocks(const CtEvent *event)
{
    return event->method == CT_METHOD_EXACT && g_str_equal(event->name, ct_exact_columns[0].name);
}

bool ct_result_is_exact(const CtResult *result)
{
    for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++)
        if (ct_event_counts_blocks(ct_result_event(result, id)))
            return true;
    return false;
}

void ct_exact_amounts(const CtWork *work, uint32_t amounts[CT_EXACT_COLUMN_COUNT])
{
    const uint32_t each[CT_EXACT_COLUMN_COUNT] = {
        1,
        work->flops,
        work->fma,
        work->masked,
        work->loads,
        work->stores,
        work->load_bytes,
        work->store_bytes,
        work->branch,
        work->call,
    };
    memcpy(amounts, each, sizeof each);
}

void ct_mix_amounts(const CtWork *work, bool spins, uint32_t amounts[CT_BLOCK_COLUMN_COUNT])
{
    amounts[spins ? CT_SPIN_COLUMN : CT_EXACT_COLUMN_COUNT + work->class] = 1;
    amounts[CT_VECTOR_FLOPS_COLUMN] = work->class == CT_CLASS_SCALAR_FP ? 0 : work->flops;
}

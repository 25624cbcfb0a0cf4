#include "analysis/code/exact_columns.h"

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

/* In the order of ct_exact_columns. */
static const char *const meanings[CT_EXACT_COLUMN_COUNT] = {
    "Instructions that ran to their end in user mode. A rep instruction counts once.",
    ("Floating-point adds, subtracts, multiplies, divides, square roots, minima and maxima: one for each "
     "lane, and two for a fused multiply-add. Masked-off lanes count."),
    "Fused multiply-add instructions.",
    "Instructions that had a mask.",
    "Instructions that read memory. Returns and pops do; lea and prefetches do not.",
    "Instructions that write memory. Calls and pushes do.",
    "Bytes that instructions read, whether from a cache or from memory.",
    "Bytes that instructions wrote, whether to a cache or to memory.",
    "Jumps, calls and returns.",
    "Calls.",
};

const char *ct_exact_meaning(const char *name)
{
    for (int i = 0; i < CT_EXACT_COLUMN_COUNT; i++)
        if (g_ascii_strcasecmp(name, ct_exact_columns[i].name) == 0)
            return meanings[i];
    return NULL;
}

bool ct_result_is_exact(const CtResult *result)
{
    for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++)
        if (ct_result_event(result, id)->kind == CT_EVENT_BLOCKS)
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

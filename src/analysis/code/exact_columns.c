#include "analysis/code/exact_columns.h"

#include <string.h>

#include "phases/spin.h"

const CtExactColumn ct_exact_columns[CT_EXACT_COLUMN_COUNT] = {
    [CT_EXACT_INSTRUCTIONS] =
        {"instructions", "events",
         "Instructions that ran to their end in user mode. A rep instruction counts once.",
         .is_in_text = true},
    [CT_EXACT_FLOPS] =
        {"flops", "events",
         "Floating-point adds, subtracts, multiplies, divides, square roots, minima and maxima: one for each "
         "active lane, and two for a fused multiply-add.",
         .is_in_text = true},
    [CT_EXACT_FMA] = {"fma", "events", "Fused multiply-add instructions."},
    [CT_EXACT_MASKED] = {"masked", "events", "Instructions that had a mask."},
    [CT_EXACT_LOADS] = {"loads", "events",
                        "Instructions that read memory. Returns and pops do; lea and prefetches do not."},
    [CT_EXACT_STORES] = {"stores", "events", "Instructions that write memory. Calls and pushes do."},
    [CT_EXACT_LOAD_BYTES] = {"load-bytes", "bytes",
                             "Bytes that instructions read, whether from a cache or from memory."},
    [CT_EXACT_STORE_BYTES] = {"store-bytes", "bytes",
                              "Bytes that instructions wrote, whether to a cache or to memory."},
    [CT_EXACT_BRANCHES] = {"branches", "events", "Jumps, calls and returns."},
    [CT_EXACT_CALLS] = {"calls", "events", "Calls."},
    [CT_EXACT_MIX +
        CT_CLASS_INTEGER] = {"integer", "events",
                             "Instructions of no other class: integer arithmetic, logic and moves."},
    [CT_EXACT_MIX + CT_CLASS_BRANCH] = {"branch", "events"},
    [CT_EXACT_MIX + CT_CLASS_SCALAR_FP] =
        {"scalar-fp", "events",
         "x87 instructions, and scalar SSE and AVX ones with their moves and conversions."},
    [CT_EXACT_MIX +
        CT_CLASS_VECTOR_128] = {"vector-128", "events",
                                "Packed instructions, integer ones too, whose widest register has 128 bits."},
    [CT_EXACT_MIX +
        CT_CLASS_VECTOR_256] = {"vector-256", "events",
                                "Packed instructions, integer ones too, whose widest register has 256 bits."},
    [CT_EXACT_MIX +
        CT_CLASS_VECTOR_512] = {"vector-512", "events",
                                "Packed instructions, integer ones too, whose widest register has 512 bits."},
    [CT_EXACT_MIX + CT_CLASS_OTHER] = {"other", "events", "Mask, tile and system instructions."},
    [CT_EXACT_SPIN] =
        {CT_SPIN_LABEL, "events",
         "Instructions that ran while a thread was spin-waiting. The classes of the mix leave them out."},
    [CT_EXACT_VECTOR_FLOPS] = {"vector-flops", "events", "The flops that packed instructions did."},
    [CT_EXACT_USES + CT_USE_ARITHMETIC] = {"arithmetic-scalar", "events",
                                           "Floating-point arithmetic and divisions on one number."},
    [CT_EXACT_USES + CT_USE_ARITHMETIC + 1] = {"arithmetic-128", "events",
                                               "Floating-point arithmetic and divisions on 128-bit vectors."},
    [CT_EXACT_USES + CT_USE_ARITHMETIC + 2] = {"arithmetic-256", "events",
                                               "Floating-point arithmetic and divisions on 256-bit vectors."},
    [CT_EXACT_USES + CT_USE_ARITHMETIC + 3] = {"arithmetic-512", "events",
                                               "Floating-point arithmetic and divisions on 512-bit vectors."},
    [CT_EXACT_USES +
        CT_USE_MOVE] = {"move-scalar", "events",
                        "Loads and stores of one number, to or from a floating-point or vector register."},
    [CT_EXACT_USES + CT_USE_MOVE + 1] = {"move-128", "events", "Loads and stores of 128-bit vectors."},
    [CT_EXACT_USES + CT_USE_MOVE + 2] = {"move-256", "events", "Loads and stores of 256-bit vectors."},
    [CT_EXACT_USES + CT_USE_MOVE + 3] = {"move-512", "events", "Loads and stores of 512-bit vectors."},
    [CT_EXACT_USES + CT_USE_SHUFFLE] = {"shuffle", "events",
                                        "Shuffles, and copies between floating-point or vector registers."},
    [CT_EXACT_USES + CT_USE_OTHER] =
        {"other-simd", "events",
         "Logic, comparisons, conversions and integer arithmetic in floating-point or vector registers."},
    [CT_EXACT_ENTRIES] =
        {"entries", "events",
         "How often a loop or a region was entered, or a function by a call or a tail call. Inlined "
         "copies are not entered. With --callers, the calls from that caller.",
         .is_in_text = true},
    [CT_EXACT_ITERATIONS] =
        {"iterations", "events",
         "Passes through a loop's body, as compiled. One pass of a vector loop does several elements."},
};

const char *ct_exact_meaning(const char *name)
{
    for (int i = 0; i < CT_EXACT_COLUMN_COUNT; i++)
        if (g_ascii_strcasecmp(name, ct_exact_columns[i].name) == 0)
            return ct_exact_columns[i].meaning;
    return NULL;
}

bool ct_result_is_exact(const CtResult *result)
{
    for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++)
        if (ct_result_event(result, id)->kind == CT_EVENT_BLOCKS)
            return true;
    return false;
}

CtExactColumnId ct_exact_mix_column(const CtWork *work)
{
    if (work->class < CT_CLASS_SCALAR_FP || work->class > CT_CLASS_VECTOR_512)
        return CT_EXACT_MIX + work->class;
    int width = (int)work->class - CT_CLASS_SCALAR_FP;
    bool moves = work->operation == CT_OPERATION_MOVE;
    if (work->precision &&
        (work->operation == CT_OPERATION_ARITHMETIC || work->operation == CT_OPERATION_DIVIDE))
        return CT_EXACT_USES + CT_USE_ARITHMETIC + width;
    if (moves && (work->loads || work->stores)) {
        uint32_t bytes = work->load_bytes + work->store_bytes;
        return CT_EXACT_USES + CT_USE_MOVE + (bytes > 0 && bytes <= sizeof(double) ? 0 : width);
    }
    return CT_EXACT_USES + (moves || work->operation == CT_OPERATION_SHUFFLE ? CT_USE_SHUFFLE : CT_USE_OTHER);
}

void ct_exact_amounts(const CtWork *work, bool spins, uint32_t amounts[CT_EXACT_COLUMN_COUNT])
{
    memset(amounts, 0, CT_EXACT_COLUMN_COUNT * sizeof *amounts);
    amounts[CT_EXACT_INSTRUCTIONS] = 1;
    if (!work)
        return;
    amounts[CT_EXACT_FLOPS] = work->flops;
    amounts[CT_EXACT_FMA] = work->fma;
    amounts[CT_EXACT_MASKED] = work->masked;
    amounts[CT_EXACT_LOADS] = work->loads;
    amounts[CT_EXACT_STORES] = work->stores;
    amounts[CT_EXACT_LOAD_BYTES] = work->load_bytes;
    amounts[CT_EXACT_STORE_BYTES] = work->store_bytes;
    amounts[CT_EXACT_BRANCHES] = work->branch;
    amounts[CT_EXACT_CALLS] = work->call;
    amounts[spins ? CT_EXACT_SPIN : CT_EXACT_MIX + work->class] = 1;
    amounts[spins ? CT_EXACT_SPIN : ct_exact_mix_column(work)] = 1;
    amounts[CT_EXACT_VECTOR_FLOPS] = work->class == CT_CLASS_SCALAR_FP ? 0 : work->flops;
}

/* The machine code of a result's functions, decoded on first use and kept. One thread at a time may call.
 * Whatever these functions return belongs to the cache. */
#pragma once

#include "result/reader.h"

enum {
    CT_CODE_NOWHERE = -1, /* in place of an instruction's index */
};

/* A byte that the decoder does not know stands as a one-byte instruction with CT_FLOW_STOP. */
typedef struct {
    CtId function;
    CtArch arch;
    const uint8_t *bytes;              /* from the first instruction on */
    const CtInstruction *instructions; /* by address */
    int count;                         /* 0 if the result has no code for the function */
    bool is_past_limit;                /* too much to decode, so it has no instructions */
} CtCode;

typedef struct CtCodeCache CtCodeCache;

/* `result` must outlive it. */
CtCodeCache *ct_code_cache_new(CtResult *result);
void ct_code_cache_free(CtCodeCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtCodeCache, ct_code_cache_free)

CtResult *ct_code_cache_result(const CtCodeCache *cache);

/* Never NULL. */
const CtCode *ct_code_of(CtCodeCache *cache, CtId function);

/* The index of the instruction that `address` lies in, or CT_CODE_NOWHERE. */
int ct_code_containing(const CtCode *code, uint64_t address);

/* The index of the instruction that starts at `address`, or CT_CODE_NOWHERE. */
int ct_code_find(const CtCode *code, uint64_t address);

static inline const uint8_t *ct_code_bytes(const CtCode *code, int index)
{
    return code->bytes + (code->instructions[index].address - code->instructions[0].address);
}

/* The function that holds `address` in the module of the function `beside`, or 0 if the result has none. */
CtId ct_code_function_at(CtCodeCache *cache, CtId beside, uint64_t address);

/* The ids of a function's cold parts, or of a cold part's parent. NULL for none. */
const GArray *ct_code_relatives(CtCodeCache *cache, CtId function);

/* How control moves within one function. */
typedef struct CtFlowGraph CtFlowGraph;

/* See analysis/code/flow_graph.h. */
const CtFlowGraph *ct_code_graph(CtCodeCache *cache, CtId function);

/* Chooses what translated code writes to the trace (cache/trace.h), and where. Callers hold the lock. `code`
 * is the bytes of the first step, or a copy of them. */
#pragma once

#include "exact/runtime/plan/fragment.h"
#include "exact/runtime/plan/values.h"

/* The registers that can be spilled, and so used for writing. */
#define CT_SPARE_REGISTERS ((0xffU & ~(1U << CT_RSP)) | 1U << CT_R11)

/* An address as `lea` takes it. */
typedef struct {
    int8_t base, index; /* or -1 */
    uint8_t scale;      /* as a shift */
} CtAddressing;

/* False if it has no such form. A constant has one, however large. */
bool ct_addressing_of(CtLinear address, CtAddressing *addressing);

/* As a set of bits, for one that has. */
static inline unsigned ct_address_registers(CtLinear address)
{
    return (address.factors[0] ? 1U << address.inputs[0] : 0) |
           (address.factors[1] ? 1U << address.inputs[1] : 0);
}

/* References are written in batches, each before the first of its instructions, so addresses are in terms of
 * the registers there. */
typedef struct {
    size_t count;
    struct {
        const CtDecoded *before;
        CtMemoryReference reference;
    } items[CT_STEP_REFERENCES * CT_FRAGMENT_LIMIT];
} CtBlockTrace;

/* Hot code's constants and the slots of its frame stay in L1, so with `is_hot` they are left out. */
void ct_plan_block_trace(const uint8_t *code, const CtDecoded *first, const CtDecoded *end, uint32_t block,
                         bool is_hot, CtBlockTrace *trace);

typedef struct {
    uint32_t number;                     /* of its CtAffineLoop */
    const CtDecoded *advanced_by;        /* the last step to write input 0 */
    uint8_t inputs[CT_LOOP_INPUT_LIMIT]; /* as CtValues numbers them */
    struct {
        int64_t address;
        int8_t base; /* or -1 */
    } slots[CT_SLOT_INPUT_LIMIT];
} CtLoopTrace;

/* For a block that branches to its own start. False unless it touches memory, all at constant strides. */
bool ct_plan_loop_trace(const CtDecoded *first, const CtDecoded *end, uint32_t block, CtLoopTrace *trace);

/* For a `rep` instruction. Its progress is that of rdi, so `lods` shows none. */
void ct_plan_repeat_trace(const CtDecoded *step, uint32_t instruction, CtLoopTrace *trace);

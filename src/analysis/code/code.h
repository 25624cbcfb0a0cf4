/* The decoded instructions of one function. */
#pragma once

#include "isa/classify.h"
#include "result/model.h"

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

/* The index of the instruction that `address` lies in, or CT_CODE_NOWHERE. */
int ct_code_containing(const CtCode *code, uint64_t address);

/* The index of the instruction that starts at `address`, or CT_CODE_NOWHERE. */
int ct_code_find(const CtCode *code, uint64_t address);

static inline const uint8_t *ct_code_bytes(const CtCode *code, int index)
{
    return code->bytes + (code->instructions[index].address - code->instructions[0].address);
}

/* All zeros for an instruction that does not decode. */
static inline CtWork ct_code_work(const CtCode *code, int index)
{
    CtWork work = {0};
    ct_instruction_classify(code->arch, ct_code_bytes(code, index), code->instructions[index].length, &work);
    return work;
}

/* Which registers an instruction computes from which. Stateless; any thread may call. */
#pragma once

#include "isa/instruction.h"

/* Registers are numbered: the general ones, the vector ones, and then the memory operand. */
enum {
    CT_REGISTER_NONE = -1,
    CT_REGISTER_VECTORS = 16,
    CT_REGISTER_MEMORY = 48,
    CT_REGISTER_COUNT,
};

typedef uint64_t CtRegisterSet;

static inline CtRegisterSet ct_register_set(int reg)
{
    return reg == CT_REGISTER_NONE ? 0 : (CtRegisterSet)1 << reg;
}

/* A constant, plus two registers that each have a factor. */
typedef struct {
    int registers[2];
    int64_t factors[2];
    int64_t constant;
} CtLinearSum;

typedef struct {
    CtRegisterSet reads; /* without those that only make the address */
    CtRegisterSet writes;
    CtRegisterSet addends; /* of `reads`, those that are only added to the result */
    int last_operand;      /* the divisor of a division */
    CtLinearSum address;   /* of the memory operand; a gather's has a vector register */
    bool is_product;       /* of the integers that it reads */
    bool is_linear;        /* it writes `result` to a general register */
    CtLinearSum result;
} CtDataflow;

/* False if the instruction is not known, and for every one but x86-64's. */
bool ct_instruction_dataflow(CtArch arch, const uint8_t *code, size_t size, CtDataflow *flow);

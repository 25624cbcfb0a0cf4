/* The work that one execution of an instruction does. Stateless; any thread may call. */
#pragma once

#include "isa/instruction.h"

typedef enum {
    CT_CLASS_INTEGER,
    CT_CLASS_BRANCH,     /* jumps, calls and returns */
    CT_CLASS_SCALAR_FP,  /* x87, and scalar SSE and AVX with their moves and conversions */
    CT_CLASS_VECTOR_128, /* packed, integer too, by the widest register; MMX counts as the narrowest */
    CT_CLASS_VECTOR_256,
    CT_CLASS_VECTOR_512,
    CT_CLASS_OTHER, /* mask, tile and system */
    CT_CLASS_COUNT,
} CtClass;

typedef enum {
    CT_OPERATION_OTHER,
    CT_OPERATION_ARITHMETIC, /* integer too, and fused multiply-adds */
    CT_OPERATION_DIVIDE,     /* square roots too */
    CT_OPERATION_MOVE,       /* loads, stores and copies */
    CT_OPERATION_SHUFFLE,
    CT_OPERATION_LOGIC, /* shifts and sign masks too */
    CT_OPERATION_COMPARE,
    CT_OPERATION_CONVERT,
    CT_OPERATION_BRANCH,
    CT_OPERATION_COUNT,
} CtOperation;

typedef enum {
    CT_FLOAT_NONE,
    CT_FLOAT_DOUBLE,
    CT_FLOAT_SINGLE,
    CT_FLOAT_HALF,
    CT_FLOAT_BFLOAT16,
    CT_FLOAT_EXTENDED,
    CT_FLOAT_COUNT,
} CtFloatType;

/* FLOPs and bytes are those with every lane active. The strings are static. */
typedef struct {
    CtClass class;
    CtOperation operation;
    CtFloatType precision; /* of a conversion, the type that it makes, or else the one that it reads */
    const char *extension; /* the ISA set that it needs: "x86-64", "SSE4.1", "AVX-512F" */
    const char *mnemonic;  /* without prefixes: "jne", "vaddpd" */
    uint32_t flops;        /* add, subtract, multiply, divide, square root, minimum and maximum, by lane */
    uint32_t load_bytes; /* both 0 for a `rep` instruction, whose bytes have to be measured, and on AArch64 */
    uint32_t store_bytes;
    bool fma;
    bool masked;       /* by k1 to k7, or by a vector as in vmaskmovpd and the AVX2 gathers */
    bool masks_memory; /* on x86-64: a lane that is masked off moves none of its bytes */
    bool scalable; /* SVE, whose length is the processor's choice: classed and counted as the shortest, 128
                      bits */
    bool loads;
    bool stores;
    bool branch;
    bool call;
} CtWork;

/* False if `code` does not start with an instruction that the decoder knows. */
bool ct_instruction_classify(CtArch arch, const uint8_t *code, size_t size, CtWork *work);

/* As users type it: "scalar-fp", "vector-256". */
const char *ct_class_name(CtClass class);
const char *ct_operation_name(CtOperation operation);

/* NULL for none. */
const char *ct_precision_name(CtFloatType precision);

/* 0 unless it is a class of vectors. */
static inline unsigned ct_class_bits(CtClass class)
{
    return class >= CT_CLASS_VECTOR_128 && class <= CT_CLASS_VECTOR_512
               ? 128U << (class - CT_CLASS_VECTOR_128)
               : 0;
}

/* Only these have a precision. The others work on bits, and compilers use movaps and xorps for doubles too.
 */
static inline bool ct_operation_reads_numbers(CtOperation operation)
{
    return operation == CT_OPERATION_ARITHMETIC || operation == CT_OPERATION_DIVIDE ||
           operation == CT_OPERATION_COMPARE || operation == CT_OPERATION_CONVERT;
}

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

/* Masked-off lanes count, in FLOPs and in bytes. The strings are static. */
typedef struct {
    CtClass class;
    const char *extension; /* the ISA set that it needs: "x86-64", "SSE4.1", "AVX-512F" */
    const char *mnemonic;  /* without prefixes: "jne", "vaddpd" */
    uint32_t flops;        /* add, subtract, multiply, divide, square root, minimum and maximum, by lane */
    uint32_t load_bytes; /* both 0 for a `rep` instruction, whose bytes have to be measured, and on AArch64 */
    uint32_t store_bytes;
    bool fma;
    bool masked;   /* by k1 to k7, or by a vector as in vmaskmovpd and the AVX2 gathers */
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

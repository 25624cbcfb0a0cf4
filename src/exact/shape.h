/* The shape of an x86-64 instruction: just enough to move it. It needs no library, so it can live in the
 * target, and it reads the encoding alone, so it also measures instructions that are newer than it is. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    CT_LONGEST_INSTRUCTION = 15,
};

typedef enum {
    CT_SHAPE_PLAIN,
    CT_SHAPE_GS_BASE, /* rdgsbase or wrgsbase */
    /* The rest end a block. */
    CT_SHAPE_REPEAT,
    CT_SHAPE_BRANCH,
    CT_SHAPE_LOOP, /* loop, loope, loopne and jrcxz, which reach only 128 bytes */
    CT_SHAPE_CALL,
    CT_SHAPE_CALL_INDIRECT,
    /* The rest seldom or never go on to the next instruction. */
    CT_SHAPE_JUMP,
    CT_SHAPE_JUMP_INDIRECT,
    CT_SHAPE_RETURN,
    CT_SHAPE_SYSCALL,
    CT_SHAPE_TRAP,
    /* The rest cannot be translated. */
    CT_SHAPE_32_BIT, /* far transfers, and the 32-bit ways into the kernel */
    CT_SHAPE_UNKNOWN,
    CT_SHAPE_TRUNCATED,
} CtShapeKind;

/* What it does to the flags that `inc` writes: all the arithmetic ones but the carry. */
typedef enum {
    CT_FLAGS_IGNORED, /* or only partly or sometimes written */
    CT_FLAGS_READ,
    CT_FLAGS_REPLACED,
} CtFlagUse;

typedef enum {
    CT_ENCODING_LEGACY,
    CT_ENCODING_VEX2,
    CT_ENCODING_VEX3, /* XOP too */
    CT_ENCODING_EVEX,
} CtEncoding;

enum {
    CT_REX_B = 1 << 0,
    CT_REX_X = 1 << 1,
    CT_REX_R = 1 << 2,
    CT_REX_W = 1 << 3,
    CT_REX = 0x40,
    CT_PREFIX_FS = 0x64,
    CT_PREFIX_GS = 0x65,
    CT_PREFIX_OPERAND_SIZE = 0x66,
    CT_PREFIX_ADDRESS_SIZE = 0x67,
    CT_PREFIX_REPNE = 0xf2,
    CT_PREFIX_REP = 0xf3,
};

typedef struct {
    int32_t immediate; /* a branch's distance, or what a return pops */
    uint8_t length;
    uint8_t kind;
    uint8_t flag_use;
    uint8_t all_flags_use; /* likewise, but with the carry */
    uint8_t encoding;
    uint8_t map; /* 0 for one-byte opcodes, 1 after 0f, and so on */
    uint8_t opcode;
    uint8_t rex;         /* from a VEX or EVEX prefix too, but then only X and B */
    uint8_t third;       /* the register that a VEX or EVEX prefix names, modulo 8 */
    uint8_t segment;     /* the fs or gs prefix, or 0 */
    uint8_t repeat;      /* the rep or repne prefix, or 0 */
    uint8_t prefix_end;  /* where the escape, opcode, VEX or EVEX bytes start */
    uint8_t modrm_at;    /* or 0 */
    uint8_t operand_end; /* past ModRM, SIB and displacement */
    bool short_operand;
    bool short_address;
    bool in_memory; /* ModRM names memory */
    bool rip_relative;
} CtShape;

void ct_shape_decode(const uint8_t *code, size_t size, CtShape *shape);

/* False only if it cannot write to memory, the top of the stack aside. */
bool ct_shape_may_store(const uint8_t *code, const CtShape *shape);

typedef struct {
    int64_t moved; /* added to the stack pointer */
    bool stores;
    int64_t stored_end; /* from the stack pointer as it was before */
} CtStackEffect;

/* For an instruction that is no branch. False if it may store elsewhere than at a constant distance from the
 * stack pointer, or move that by anything but a constant. */
bool ct_shape_stack_effect(const uint8_t *code, const CtShape *shape, CtStackEffect *effect);

/* What one iteration of a CT_SHAPE_REPEAT instruction reads and writes. */
void ct_shape_repeat_bytes(const CtShape *shape, unsigned *loaded, unsigned *stored);

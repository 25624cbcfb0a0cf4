/* What an x86-64 opcode does with its memory operand and the general registers, whichever ones it names. The
 * type needs no library, so that the translator's runtime can use a table of them. Any thread may call. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    CT_ACCESS_LOAD,
    CT_ACCESS_STORE,       /* whether or not it loads too */
    CT_ACCESS_NONTEMPORAL, /* a store that passes the caches by */
    CT_ACCESS_WHOLE_LINES, /* a store that need not read what it replaces */
} CtAccessKind;

/* The fields of an instruction that may name a general register which it writes. */
enum {
    CT_WRITES_REG = 1 << 0,
    CT_WRITES_RM = 1 << 1,
    CT_WRITES_VVVV = 1 << 2,
    CT_WRITES_OPCODE = 1 << 3,
    CT_WRITES_BYTE = 1 << 4, /* so without a REX prefix, 4 to 7 stand for parts of 0 to 3 */
};

typedef struct {
    uint8_t size; /* of the memory that ModRM names, or of an element of a gather; 0 if it is not touched */
    uint8_t kind;
    uint8_t displacement_unit; /* of a displacement of one byte, which EVEX scales */
    uint8_t writes;
    uint16_t unnamed_writes; /* a bit for each general register */
} CtOperandForm;

/* Adds what this instruction shows to `form`. If it has a memory operand, its displacement must be a byte
 * that holds 1. False if it is not known. */
bool ct_operand_form_add(const uint8_t *code, size_t size, CtOperandForm *form);

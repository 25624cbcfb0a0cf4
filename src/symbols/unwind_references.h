/* Everything in an image that refers to its code, found by decoding all of that code and scanning its data.
 */
#pragma once

#include "symbols/image.h"
#include "symbols/ranges.h"

typedef enum {
    CT_REFERENCE_CALL,
    CT_REFERENCE_JUMP,
    CT_REFERENCE_TAKEN,  /* an instruction takes the address */
    CT_REFERENCE_STORED, /* data holds it: a pointer, a relocation, an exported symbol or the entry point */
} CtCodeReferenceKind;

/* The target that calls through a pointer are filed under. */
#define CT_UNKNOWN_TARGET UINT64_MAX

typedef struct {
    CtRange target;  /* only its start is set */
    uint64_t source; /* the instruction's last byte; 0 for data */
    CtCodeReferenceKind kind;
} CtCodeReference;

/* An array of CtCodeReference, by target. It errs towards too many: a number that only looks like an address
 * is there too. NULL if the code cannot be read, or is so large that this would hold up the recording. */
GArray *ct_code_references_find(CtImage *image);

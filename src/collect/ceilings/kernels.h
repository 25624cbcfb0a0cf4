/* The loops that reach the ceilings. They are in assembly, so that no compiler or option changes them. */
#pragma once

#include <stddef.h>

#include "result/ceilings.h"

enum {
    CT_KERNEL_BLOCK = 512, /* the bytes of each array that one pass covers */
};

typedef struct {
    char *data;    /* aligned to a block, and filled with ordinary numbers */
    size_t bytes;  /* of each array: whole blocks, and at least one */
    size_t apart;  /* from one array to the next */
    size_t sweeps; /* at least one */
} CtSweep;

typedef void CtKernel(const CtSweep *sweep);

typedef enum {
    CT_ACCESS_LOAD,      /* reads one array */
    CT_ACCESS_LOAD_FOUR, /* reads four at once */
    CT_ACCESS_UPDATE,    /* reads one, and writes it back */
    CT_ACCESS_TRIAD,     /* reads two, and writes a third */
    CT_ACCESS_COUNT,
} CtAccessPattern;

/* With this CPU's widest vectors. NULL if the pattern's traffic is not certain on it. */
CtKernel *ct_kernel_of_access(CtAccessPattern pattern);

/* It touches only the first block, and does `flops` for each block of the sweep. NULL if this CPU lacks the
 * width. */
CtKernel *ct_kernel_of_arithmetic(CtWidth width, bool is_double, unsigned *flops);

/* Likewise, for CT_CEILING_UNFUSED. */
CtKernel *ct_kernel_without_fusing(unsigned *flops);

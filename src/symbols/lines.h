/* Which source line, and which inlined call, each byte of a function came from. */
#pragma once

#include "symbols/image.h"
#include "symbols/units.h"

/* As in a CtBody, but each file is a number, from 1, into `files`. */
typedef struct {
    char *name; /* the function's, as it was written, or NULL if its symbol has to do */
    GArray *spans;
    GArray *inlines;
    GPtrArray *files;        /* paths, absolute unless the compiler was told to leave them relative */
    const char *compiled_in; /* the compiler's working directory, or NULL. The image owns it */
} CtLines;

/* `image` may be NULL, which gives no lines. */
CtLines *ct_lines_read(CtImage *image, const CtSymbol *function);
void ct_lines_free(CtLines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtLines, ct_lines_free)

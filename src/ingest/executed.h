/* Gives locations to code whose bytes are known as they ran, for exact counts. The function of such a
 * location always holds those bytes: where no file vouches for them, because they were generated, patched or
 * nameless, it is a function of their own. */
#pragma once

#include "ingest/locations.h"

typedef struct CtExecuted CtExecuted;

/* Where a process has put an image. The image's own addresses are the process's less `bias`. */
typedef struct {
    CtImage *image;
    uint64_t bias;
} CtLoadedImage;

typedef struct {
    CtLoadedImage origin;
    uint64_t address; /* in the process */
    const uint8_t *bytes;
    size_t size;
    CtPlace leads_to; /* for a trampoline; its image is otherwise NULL */
} CtExecutedCode;

/* The arguments must outlive it. */
CtExecuted *ct_executed_new(CtWriter *writer, CtImages *images, CtLocations *locations);
void ct_executed_free(CtExecuted *executed);

/* Its image is NULL if the memory has no real file behind it. */
CtLoadedImage ct_executed_file(CtExecuted *executed, const CtRawMapping *mapping);

/* A new image for the code that a process generates. */
CtLoadedImage ct_executed_generated(CtExecuted *executed, int32_t pid);

/* For code in memory that has no file: true if it is a copy of `file`'s code, or a trampoline into that, and
 * then `code` is changed to say so. */
bool ct_executed_trace_to(CtExecutedCode *code, const CtLoadedImage *file);

/* The location of the instruction of `length` bytes at `offset`. Its function holds `code` up to `*end`. */
CtId ct_executed_locate(CtExecuted *executed, const CtExecutedCode *code, size_t offset, size_t length,
                        size_t *end);

/* That of a later instruction, at `inner`, in the same function as the one at `offset`. It must lie before
 * the `*end` of that. */
CtId ct_executed_locate_after(CtExecuted *executed, const CtExecutedCode *code, size_t offset, size_t length,
                              size_t inner);

/* The instructions or nanoseconds that were spent there, which decide how fully its function is stored. */
void ct_executed_add_cost(CtExecuted *executed, CtId location, int64_t cost);

/* Names the generated code that was announced after it had run. */
void ct_executed_flush(CtExecuted *executed);

/* Stands for the time that the translator takes. */
CtId ct_executed_translator(CtExecuted *executed);

/* Stands for all the kernel's time. Reading its symbols would cost more than counting a short program. */
CtId ct_executed_kernel(CtExecuted *executed);

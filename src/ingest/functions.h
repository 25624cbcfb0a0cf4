/* Stores modules and their functions in the result, each once, with all that is needed to show them. */
#pragma once

#include "ingest/stored_function.h"

typedef struct CtFunctions CtFunctions;

CtFunctions *ct_functions_new(CtWriter *writer, const CtIngestOptions *options);
void ct_functions_free(CtFunctions *functions);

/* The function round `address`, or one that stands for unknown code. It lasts as long as `functions`. */
CtStoredFunction *ct_functions_at(CtFunctions *functions, CtImage *image, uint64_t address);

/* The same for exact counts, which meet thousands of the system's functions that hardly run. Such a one is
 * stored briefly until its cost matters. */
CtStoredFunction *ct_functions_counted_at(CtFunctions *functions, CtImage *image, uint64_t address);

/* `cost` is in instructions or nanoseconds, which are much alike. */
void ct_functions_add_cost(CtFunctions *functions, CtStoredFunction *function, int64_t cost);

/* Stores it in full, if it is brief. */
void ct_functions_complete(CtFunctions *functions, CtStoredFunction *function);

CtId ct_functions_module(CtFunctions *functions, CtImage *image);

/* Completes the functions that have come to matter, names the generated code that was announced after it had
 * run, and brings the modules' notes up to date. */
void ct_functions_flush(CtFunctions *functions);

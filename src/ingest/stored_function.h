/* Writes one function to the result, with its code, its lines and the names of what it refers to. */
#pragma once

#include "ingest/sources.h"
#include "symbols/symbol.h"

/* A call, or a jump out of the function. */
typedef struct {
    CtRange range;   /* of the instruction */
    uint64_t target; /* or 0 if it is indirect */
    bool is_call;
} CtExit;

typedef struct {
    CtImage *image;
    CtSymbol symbol; /* without its name, for a JIT's function */
    CtId module;
    CtId id;
    bool is_brief; /* as in CtFunction. It has no `exits` either */
    bool has_lines;
    GArray *exits; /* CtExit, sorted */
    uint64_t samples;
    uint64_t cost; /* see ct_functions_add_cost */
} CtStoredFunction;

/* Sets its `id`, or else replaces what was stored under that. */
void ct_function_store(CtStoredFunction *function, CtWriter *writer, CtSources *sources);

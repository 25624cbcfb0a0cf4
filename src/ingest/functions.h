/* Stores modules and their functions in the result, each once, with all that is needed to show them. */
#pragma once

#include "ingest/raw.h"
#include "result/writer.h"
#include "symbols/image.h"
#include "symbols/symbol.h"

typedef struct CtFunctions CtFunctions;

/* A call, or a jump out of the function. */
typedef struct {
    CtRange range;   /* of the instruction */
    uint64_t target; /* or 0 if it is indirect */
    bool is_call;
} CtExit;

typedef struct {
    CtImage *image;
    CtSymbol symbol; /* without its name, for a JIT's function */
    CtId id;
    bool has_lines;
    GArray *exits; /* CtExit, sorted */
    uint64_t samples;
} CtStoredFunction;

CtFunctions *ct_functions_new(CtWriter *writer, const CtIngestOptions *options);
void ct_functions_free(CtFunctions *functions);

/* The function round `address`, or one that stands for unknown code. It lasts as long as `functions`. */
CtStoredFunction *ct_functions_at(CtFunctions *functions, CtImage *image, uint64_t address);

CtId ct_functions_module(CtFunctions *functions, CtImage *image);

/* Names the generated code that was announced after it had run, and brings the modules' notes up to date. */
void ct_functions_flush(CtFunctions *functions);

/* A place in the program as its author sees it: a line of a function, which may have been inlined. */
#pragma once

#include "result/reader.h"

typedef struct {
    CtId function; /* the real one, which holds the code */
    uint64_t address;
    uint32_t inlined; /* as in CtSpan */
    CtId file;
    uint32_t line;
} CtSourcePosition;

/* The innermost inlined function at the address; with `no_inline`, the real function and its own line. */
CtSourcePosition ct_position_at(CtResult *result, CtId function, uint64_t address, bool no_inline);

/* Moves to where the position's function was inlined. False if it was not. */
bool ct_position_step_out(CtResult *result, CtSourcePosition *position);

const char *ct_position_name(CtResult *result, const CtSourcePosition *position);

/* The base name of the module's file. */
const char *ct_position_module_name(const CtResult *result, const CtSourcePosition *position);

/* A place in the program as its author sees it: a line of a function, which may have been inlined. */
#pragma once

#include "result/reader.h"

typedef struct {
    CtId function; /* the real one, which holds the code */
    uint64_t address;
    uint32_t inlined; /* as in CtSpan */
    CtId file;
    uint32_t line;
} CtSite;

/* The innermost inlined function at the address; with `no_inline`, the real function and its own line. */
CtSite ct_site_at(CtResult *result, CtId function, uint64_t address, bool no_inline);

/* Moves to where the site's function was inlined. False if it was not. */
bool ct_site_step_out(CtResult *result, CtSite *site);

const char *ct_site_name(CtResult *result, const CtSite *site);

/* The base name of the module's file. */
const char *ct_site_module_name(const CtResult *result, const CtSite *site);

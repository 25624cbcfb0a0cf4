/* Loads a shared library when it is first needed. libpfm4, libarchive and Capstone take milliseconds to link,
 * which every command would otherwise pay as it starts. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *name;
    void *pointer; /* the address of a function pointer */
} CtLazySymbol;

/* For a list macro of function names: a struct's members, and the symbols that fill a struct called `api`. */
#define CT_LAZY_MEMBER(function) __typeof__(function) *(function);
#define CT_LAZY_SYMBOL(function) {#function, &api.function},

/* `symbols` ends with {0}. `package` is named in the error. */
bool ct_lazy_load(const char *library, const char *package, const CtLazySymbol *symbols, GError **error);

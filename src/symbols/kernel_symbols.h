/* The kernel's functions. Every rank on a host holds all hundred thousand, so they are kept small, and
 * aliases and namesakes are settled only for those that are asked about. */
#pragma once

#include <stdio.h>

#include "symbols/symtab.h"

typedef struct CtKernelSymbols CtKernelSymbols;

/* From the text of /proc/kallsyms. There are none if `kallsyms` is NULL or hides the addresses. */
CtKernelSymbols *ct_kernel_symbols_read(FILE *kallsyms);
void ct_kernel_symbols_free(CtKernelSymbols *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtKernelSymbols, ct_kernel_symbols_free)

bool ct_kernel_symbols_are_empty(const CtKernelSymbols *symbols);

/* The function that holds the address. Its name belongs to the symbols. */
bool ct_kernel_symbols_find(const CtKernelSymbols *symbols, uint64_t address, CtSymtabEntry *entry);

/* How many functions of the same name lie before the one that holds the address. */
guint ct_kernel_symbols_count_namesakes(const CtKernelSymbols *symbols, uint64_t address);

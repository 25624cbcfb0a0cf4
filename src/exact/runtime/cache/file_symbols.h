/* Reads the symbols of a file that the program is mapping. */
#pragma once

#include <elf.h>

#include "exact/runtime/base/system.h"

/* `file_offset` is where the symbol's section would have its bytes. The name lasts only for the call. */
typedef void CtSymbolVisitor(const char *name, const Elf64_Sym *symbol, uint64_t file_offset, void *data);

/* Visits those that it defines: all, or the exported ones if it is stripped. `size` is the file's. */
void ct_file_symbols_each(int descriptor, uint64_t size, CtSymbolVisitor *visit, void *data);

/* What the files behind image.h share. */
#pragma once

#include "symbols/jit.h"
#include "symbols/kernel_symbols.h"
#include "symbols/namer.h"
#include "symbols/namesakes.h"
#include "symbols/symtab.h"

struct CtImage {
    CtModuleKind kind;
    CtArch arch;
    char *path;
    char *root;
    CtRights rights;
    char *problem;
    CtBinary *binary;
    CtJit *jit;

    /* The rest is read on first use. */
    bool sought_debug, sought_dwarf, sought_eh_frame;
    bool lacks_memory; /* for its DWARF, or for the kernel's symbols */
    CtBinary *debug, *shared_debug;
    char *debug_path; /* as ct_debug_file_find sets it */
    Dwarf *dwarf, *shared_dwarf;
    Dwarf_CFI *eh_frame;
    CtUnits *units;
    CtNamer *namer;
    GArray *symtabs[CT_SYMTAB_KIND_COUNT];
    GArray *extents;
    GArray *slots;
    GHashTable *cold_parents;
    CtSymbolsByName *namesakes; /* as ct_namesakes_among_symbols gives */
    GHashTable *variants;       /* from the address of each function that an ifunc may choose, to its name */
    GHashTable *operand_names[CT_OPERAND_PAGE + 1]; /* for each kind, by operand; NULL if it has no name */
    guint latest_rank; /* among the symbols of code, of the address that was last looked up */
    char *kallsyms;
    CtKernelSymbols *kernel_symbols;
};

/* The separate debug file of an image that has a binary, or NULL. The image owns it. */
CtBinary *ct_image_debug_file(struct CtImage *image);

/* The CtSymtabEntry array of the kernel, or of an image that has a binary. The image owns it. */
GArray *ct_image_symtab(struct CtImage *image, CtSymtabKind kind); /* of one with a binary */
const CtKernelSymbols *ct_image_kernel_symbols(struct CtImage *image);

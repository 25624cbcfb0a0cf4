/* A piece of code that processes map: an ELF file, the vdso, the kernel or a JIT's memory. A result calls it
 * a module. Addresses are the image's own, as objdump shows them.
 *
 * Everything is read on first use and lasts as long as the image. One thread at a time may call. */
#pragma once

#include <elfutils/libdw.h>

#include "result/model.h"
#include "symbols/binary.h"
#include "symbols/jit.h"
#include "symbols/namer.h"
#include "symbols/units.h"

#define CT_STACK_MODULE "[stack]"

typedef struct CtImage CtImage;

/* What an image is made from. It takes `binary` and `jit`, and copies the strings. */
typedef struct {
    CtModuleKind kind;
    CtArch arch;
    const char *path;
    const char *root;     /* as for ct_file_open; NULL for "" */
    CtBinary *binary;     /* or NULL */
    CtJit *jit;           /* or NULL */
    const char *problem;  /* why nothing in it can be named, as a note for the user; or NULL */
    const char *kallsyms; /* for a kernel other than the running one */
    CtRights rights;      /* for its debug files and sources */
} CtImageSource;

CtImage *ct_image_new(const CtImageSource *source);
void ct_image_free(CtImage *image);

CtModuleKind ct_image_kind(const CtImage *image);
const char *ct_image_path(const CtImage *image);
CtArch ct_image_arch(const CtImage *image);
const char *ct_image_root(const CtImage *image);
const CtUser *ct_image_user(CtImage *image);

/* Each may be NULL. */
CtBinary *ct_image_binary(const CtImage *image);
CtJit *ct_image_jit(const CtImage *image);
CtUnits *ct_image_units(CtImage *image);
bool ct_image_has_dwarf(CtImage *image); /* of one with a binary; this does not read it */
CtNamer *ct_image_namer(CtImage *image);

/* NULL if it has no file, or the right file could not be read. */
Elf *ct_image_elf(CtImage *image);

/* The rules in .eh_frame, or NULL. */
Dwarf_CFI *ct_image_eh_frame(CtImage *image);

/* The rules in .debug_frame, here or in a debug file, or NULL. Costly at first: try .eh_frame before it. */
Dwarf_CFI *ct_image_debug_frame(CtImage *image);

/* The file's bytes from `address` to the end of their segment, or NULL. */
const uint8_t *ct_image_bytes(CtImage *image, uint64_t address, size_t *size);

/* The function, PLT stub or nameless extent round `address`. False if nothing describes it. */
bool ct_image_find_function(CtImage *image, uint64_t address, CtSymbol *function);

/* The function that the cold part `fragment` was split from. False for any other kind of function. */
bool ct_image_find_parent(CtImage *image, const CtSymbol *fragment, CtSymbol *parent);

/* What an instruction's operand refers to, as in "exp@plt" or "grid+0x40", or NULL. The caller frees it. */
char *ct_image_name_operand(CtImage *image, const CtInstruction *instruction);

/* What views call a function that DWARF does not describe. The caller frees it. */
char *ct_image_name_function(CtImage *image, const CtSymbol *function);

/* The same, without what tells it from its namesakes. */
char *ct_symbol_name(const CtSymbol *function);

/* True, once, if the file turns out to have been overwritten in place. Nothing more is then taken from it. */
bool ct_image_drop_if_overwritten(CtImage *image);

/* What is missing from the image and how to get it, or NULL. The caller frees it. */
char *ct_image_note(CtImage *image);

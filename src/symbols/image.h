/* A piece of code that processes map: an ELF file, the vdso, the kernel or a JIT's memory. A result calls it
 * a module. Addresses are the image's own, as objdump shows them.
 *
 * Everything is read on first use and lasts as long as the image. One thread at a time may call. */
#pragma once

#include <elfutils/libdw.h>

#include "result/model.h"

typedef struct CtImage CtImage;

typedef struct {
    uint64_t start;
    uint64_t size;
    const char *name; /* as the linker knows it, or NULL */
    CtFunctionKind kind;
    uint32_t generation;
} CtSymbol;

CtModuleKind ct_image_kind(const CtImage *image);
const char *ct_image_path(const CtImage *image);
CtArch ct_image_arch(const CtImage *image);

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

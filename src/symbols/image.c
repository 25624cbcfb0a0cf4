#include "symbols/image.h"

#include "base/memory.h"
#include "symbols/debug_file.h"
#include "symbols/image_parts.h"
#include "symbols/jit.h"

/* Under a limit on memory, samples matter more than source lines and the kernel's names. */
enum {
    ROOM_BEYOND_DWARF = 12 << 20,
    ROOM_FOR_KERNEL_SYMBOLS = 40 << 20,
};

CtImage *ct_image_new(const CtImageSource *source)
{
    CtImage *image = g_new0(CtImage, 1);
    image->kind = source->kind;
    image->arch = source->binary ? source->binary->arch : source->arch;
    image->path = g_strdup(source->path);
    image->root = g_strdup(source->root ?: "");
    image->rights = source->rights;
    image->problem = g_strdup(source->problem);
    image->binary = source->binary;
    image->jit = source->jit;
    image->kallsyms = g_strdup(source->kallsyms);
    return image;
}

void ct_image_free(CtImage *image)
{
    for (size_t i = 0; i < CT_SYMTAB_KIND_COUNT; i++)
        g_clear_pointer(&image->symtabs[i], g_array_unref);
    for (size_t i = 0; i < G_N_ELEMENTS(image->operand_names); i++)
        g_clear_pointer(&image->operand_names[i], g_hash_table_unref);
    g_clear_pointer(&image->extents, g_array_unref);
    g_clear_pointer(&image->slots, g_array_unref);
    g_clear_pointer(&image->cold_parents, g_hash_table_unref);
    g_free(image->namesakes);
    g_clear_pointer(&image->variants, g_hash_table_unref);
    g_clear_pointer(&image->namer, ct_namer_free);
    g_clear_pointer(&image->units, ct_units_free);
    g_clear_pointer(&image->jit, ct_jit_free);
    dwarf_cfi_end(image->eh_frame);
    dwarf_end(image->dwarf);
    dwarf_end(image->shared_dwarf);
    ct_binary_free(image->shared_debug);
    ct_binary_free(image->debug);
    ct_binary_free(image->binary);
    g_free(image->debug_path);
    g_free(image->kallsyms);
    g_clear_pointer(&image->kernel_symbols, ct_kernel_symbols_free);
    g_free(image->problem);
    g_free(image->root);
    g_free(image->path);
    g_free(image);
}

CtModuleKind ct_image_kind(const CtImage *image)
{
    return image->kind;
}

const char *ct_image_path(const CtImage *image)
{
    return image->path;
}

CtArch ct_image_arch(const CtImage *image)
{
    return image->arch;
}

const char *ct_image_root(const CtImage *image)
{
    return image->root;
}

const CtUser *ct_image_user(CtImage *image)
{
    return ct_rights_user(&image->rights);
}

CtBinary *ct_image_binary(const CtImage *image)
{
    return image->problem ? NULL : image->binary;
}

CtJit *ct_image_jit(const CtImage *image)
{
    return image->jit;
}

Elf *ct_image_elf(CtImage *image)
{
    return ct_image_binary(image) ? image->binary->elf : NULL;
}

const uint8_t *ct_image_bytes(CtImage *image, uint64_t address, size_t *size)
{
    *size = 0;
    return ct_image_binary(image) ? ct_binary_bytes(image->binary, address, size) : NULL;
}

CtBinary *ct_image_debug_file(CtImage *image)
{
    if (!image->sought_debug && !ct_binary_has_dwarf(image->binary))
        image->debug = ct_debug_file_find(image->binary, ct_image_user(image), image->root, image->path,
                                          &image->debug_path);
    image->sought_debug = true;
    return image->debug;
}

bool ct_image_has_dwarf(CtImage *image)
{
    return ct_binary_has_dwarf(ct_image_debug_file(image) ?: image->binary);
}

static Dwarf *dwarf(CtImage *image)
{
    if (!ct_image_binary(image))
        return NULL;
    if (image->sought_dwarf)
        return image->dwarf;
    image->sought_dwarf = true;
    CtBinary *holder = ct_image_debug_file(image) ?: image->binary;
    image->shared_debug = ct_debug_file_find_shared(holder, ct_image_user(image), image->root,
                                                    image->debug_path ?: image->path);
    size_t shared_size = image->shared_debug ? ct_binary_inflated_size(image->shared_debug) : 0;
    image->lacks_memory =
        !ct_memory_has_room(ct_binary_inflated_size(holder) + shared_size + ROOM_BEYOND_DWARF);
    image->dwarf = image->lacks_memory ? NULL : ct_binary_begin_dwarf(holder);
    if (image->dwarf && image->shared_debug)
        image->shared_dwarf = ct_binary_begin_dwarf(image->shared_debug);
    if (image->shared_dwarf)
        dwarf_setalt(image->dwarf, image->shared_dwarf);
    return image->dwarf;
}

CtUnits *ct_image_units(CtImage *image)
{
    if (!dwarf(image))
        return NULL;
    if (!image->units)
        image->units = ct_units_new(image->debug ?: image->binary, image->dwarf,
                                    &(CtSplitSearch){&image->rights, image->root, image->path,
                                                     image->debug ? image->debug_path : NULL});
    return image->units;
}

CtNamer *ct_image_namer(CtImage *image)
{
    if (!image->namer && ct_image_units(image))
        image->namer = ct_namer_new(image->units);
    return image->namer;
}

Dwarf_CFI *ct_image_eh_frame(CtImage *image)
{
    if (!ct_image_binary(image))
        return NULL;
    if (!image->sought_eh_frame)
        image->eh_frame = dwarf_getcfi_elf(image->binary->elf);
    image->sought_eh_frame = true;
    return image->eh_frame;
}

Dwarf_CFI *ct_image_debug_frame(CtImage *image)
{
    return dwarf_getcfi(dwarf(image));
}

const CtKernelSymbols *ct_image_kernel_symbols(CtImage *image)
{
    if (image->kernel_symbols)
        return image->kernel_symbols;
    image->lacks_memory = !image->kallsyms && !ct_memory_has_room(ROOM_FOR_KERNEL_SYMBOLS);
    FILE *text = image->kallsyms       ? fmemopen(image->kallsyms, strlen(image->kallsyms), "r")
                 : image->lacks_memory ? NULL
                                       : fopen("/proc/kallsyms", "re");
    image->kernel_symbols = ct_kernel_symbols_read(text);
    if (text)
        fclose(text);
    return image->kernel_symbols;
}

GArray *ct_image_symtab(CtImage *image, CtSymtabKind kind)
{
    if (!image->symtabs[kind])
        image->symtabs[kind] = ct_symtab_from_elf(image->binary, ct_image_debug_file(image), kind);
    return image->symtabs[kind];
}

#include "symbols/image.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "symbols/debug_file.h"
#include "symbols/extents.h"
#include "symbols/files.h"
#include "symbols/jit.h"
#include "symbols/linkage.h"
#include "symbols/names.h"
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
    CtBinary *debug, *shared_debug;
    char *debug_path; /* as ct_debug_file_find sets it */
    Dwarf *dwarf, *shared_dwarf;
    Dwarf_CFI *eh_frame;
    CtUnits *units;
    GArray *symtabs[CT_SYMTAB_KIND_COUNT];
    GArray *extents;
    GArray *slots;
    GHashTable *cold_parents;
    char *kallsyms;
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
    g_clear_pointer(&image->extents, g_array_unref);
    g_clear_pointer(&image->slots, g_array_unref);
    g_clear_pointer(&image->cold_parents, g_hash_table_unref);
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

static CtBinary *debug_file(CtImage *image)
{
    if (!image->sought_debug && !ct_binary_has_dwarf(image->binary))
        image->debug = ct_debug_file_find(image->binary, ct_image_user(image), image->root, image->path,
                                          &image->debug_path);
    image->sought_debug = true;
    return image->debug;
}

static Dwarf *dwarf(CtImage *image)
{
    if (!ct_image_binary(image))
        return NULL;
    if (image->sought_dwarf)
        return image->dwarf;
    image->sought_dwarf = true;
    CtBinary *holder = debug_file(image) ?: image->binary;
    image->shared_debug = ct_debug_file_find_shared(holder, ct_image_user(image), image->root,
                                                    image->debug_path ?: image->path);
    image->dwarf = ct_binary_begin_dwarf(holder);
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
        image->units = ct_units_new(image->debug ?: image->binary, image->dwarf, &image->rights);
    return image->units;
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

static GArray *read_kernel_symbols(CtImage *image)
{
    if (!image->kallsyms && !g_file_get_contents("/proc/kallsyms", &image->kallsyms, NULL, NULL))
        image->kallsyms = g_strdup("");
    return ct_symtab_from_kallsyms(image->kallsyms);
}

static GArray *symtab(CtImage *image, CtSymtabKind kind)
{
    if (!image->symtabs[kind])
        image->symtabs[kind] = image->kind == CT_MODULE_KERNEL
                                   ? read_kernel_symbols(image)
                                   : ct_symtab_from_elf(image->binary, debug_file(image), kind);
    return image->symtabs[kind];
}

static GArray *extents(CtImage *image)
{
    if (!image->extents)
        image->extents = ct_extents_read(image->binary);
    return image->extents;
}

static const CtSlot *slot_at(CtImage *image, uint64_t address)
{
    if (!image->slots)
        image->slots = ct_linkage_read_slots(image->binary);
    return ct_ranges_find(image->slots, address);
}

static const char *symbol_at(CtImage *image, CtSymtabKind kind, uint64_t address)
{
    const CtSymtabEntry *entry = ct_ranges_find(symtab(image, kind), address);
    return entry ? entry->name : NULL;
}

/* The symbol whose address, or thread-local offset, the loader puts in a GOT slot. */
static const char *slot_symbol(CtImage *image, const CtSlot *slot)
{
    if (slot->symbol)
        return slot->symbol;
    if (slot->kind == CT_SLOT_THREAD_MODULE)
        return NULL;
    if (slot->kind == CT_SLOT_THREAD_OFFSET)
        return symbol_at(image, CT_SYMTAB_THREAD_LOCAL, slot->target);
    return symbol_at(image, CT_SYMTAB_CODE, slot->target) ?: symbol_at(image, CT_SYMTAB_DATA, slot->target);
}

static bool find_stub(CtImage *image, uint64_t address, CtSymbol *function)
{
    CtRange stub;
    uint64_t slot_address;
    if (!ct_linkage_find_stub(image->binary, address, &stub, &slot_address))
        return false;
    const CtSlot *slot = slot_at(image, slot_address);
    *function = (CtSymbol){stub.start, stub.size, slot ? slot_symbol(image, slot) : NULL, CT_FUNCTION_STUB};
    return true;
}

static CtSymbol function_of(const CtSymtabEntry *entry)
{
    g_autofree char *parent = ct_name_cold_parent(entry->name);
    return (CtSymbol){entry->range.start, entry->range.size, entry->name,
                      parent ? CT_FUNCTION_FRAGMENT : CT_FUNCTION_SYMBOL};
}

/* The vdso exports some functions that are only a jump to nameless code, which may as well bear their name.
 */
static const char *name_of_jumper(CtImage *image, uint64_t target)
{
    GArray *symbols = symtab(image, CT_SYMTAB_CODE);
    for (guint i = 0; i < symbols->len; i++) {
        const CtSymtabEntry *entry = &g_array_index(symbols, CtSymtabEntry, i);
        size_t size;
        const uint8_t *code = ct_image_bytes(image, entry->range.start, &size);
        size = MIN(size, entry->range.size);
        CtInstruction last = {0};
        for (size_t at = 0; at < size && last.flow == CT_FLOW_NEXT; at += last.length)
            if (!ct_instruction_decode(image->arch, code + at, size - at, entry->range.start + at, &last))
                break;
        if (last.flow == CT_FLOW_JUMP && last.operand_kind == CT_OPERAND_TARGET && last.operand == target)
            return entry->name;
    }
    return NULL;
}

/* For an address outside every symbol with a size: a label from assembly source, which reaches up to whatever
 * comes next, or else an extent from the unwind tables. */
static bool find_unsized(CtImage *image, uint64_t address, CtSymbol *function)
{
    GArray *symbols = symtab(image, CT_SYMTAB_CODE);
    guint rank = ct_ranges_rank(symbols, address);
    const CtSymtabEntry *before = rank > 0 ? &g_array_index(symbols, CtSymtabEntry, rank - 1) : NULL;
    uint64_t end = rank < symbols->len ? g_array_index(symbols, CtSymtabEntry, rank).range.start : UINT64_MAX;
    const CtSection *section = ct_binary_section_at(image->binary, address);
    if (before && before->range.size == 0 && section && before->range.start >= section->range.start) {
        uint64_t label_end = MIN(end, section->range.start + section->range.size);
        guint next = ct_ranges_rank(extents(image), before->range.start);
        if (next < image->extents->len)
            label_end = MIN(label_end, g_array_index(image->extents, CtRange, next).start);
        if (address < label_end) {
            *function = function_of(before);
            function->size = label_end - function->start;
            return true;
        }
    }
    const CtRange *extent = ct_ranges_find(extents(image), address);
    if (!extent)
        return false;
    uint64_t start = MAX(extent->start, before ? before->range.start + before->range.size : 0);
    *function = (CtSymbol){start, MIN(end, extent->start + extent->size) - start, NULL, CT_FUNCTION_EXTENT};
    if (image->kind == CT_MODULE_VDSO)
        function->name = name_of_jumper(image, start);
    return true;
}

bool ct_image_find_function(CtImage *image, uint64_t address, CtSymbol *function)
{
    if (image->jit)
        return ct_jit_find(image->jit, address, function);
    if (image->problem || (!image->binary && image->kind != CT_MODULE_KERNEL))
        return false;
    if (image->binary && find_stub(image, address, function))
        return true;
    const CtSymtabEntry *entry = ct_ranges_find(symtab(image, CT_SYMTAB_CODE), address);
    if (!entry)
        return image->binary && find_unsized(image, address, function);
    *function = function_of(entry);
    return true;
}

bool ct_image_find_parent(CtImage *image, const CtSymbol *fragment, CtSymbol *parent)
{
    if (fragment->kind != CT_FUNCTION_FRAGMENT || !ct_image_binary(image))
        return false;
    if (!image->cold_parents)
        image->cold_parents = ct_symtab_cold_parents(debug_file(image) ?: image->binary);
    uint64_t address =
        GPOINTER_TO_SIZE(g_hash_table_lookup(image->cold_parents, GSIZE_TO_POINTER(fragment->start)));
    return address && ct_image_find_function(image, address, parent);
}

static char *with_suffix(const char *symbol, const char *suffix)
{
    g_autofree char *name = ct_name_readable(symbol);
    return g_strconcat(name, suffix, NULL);
}

static char *with_offset(const char *name, uint64_t offset)
{
    return offset ? g_strdup_printf("%s+0x%" PRIx64, name, offset) : g_strdup(name);
}

char *ct_symbol_name(const CtSymbol *function)
{
    if (function->kind == CT_FUNCTION_UNKNOWN)
        return g_strdup("[unknown]");
    if (!function->name)
        return g_strdup_printf("%s@0x%" PRIx64, function->kind == CT_FUNCTION_STUB ? "plt" : "func",
                               function->start);
    if (function->generation > 0) /* a JIT's names are not mangled */
        return g_strdup(function->name);
    return with_suffix(function->name, function->kind == CT_FUNCTION_STUB ? "@plt" : "");
}

static char *name_variable(CtImage *image, CtSymtabKind kind, uint64_t address)
{
    const CtSymtabEntry *entry = ct_ranges_find(symtab(image, kind), address);
    if (!entry)
        return NULL;
    g_autofree char *name = ct_name_readable(entry->name);
    return with_offset(name, address - entry->range.start);
}

static char *name_code(CtImage *image, uint64_t address)
{
    CtSymbol function;
    if (!ct_image_find_function(image, address, &function))
        return NULL;
    g_autofree char *name = ct_symbol_name(&function);
    g_autofree char *part = g_strconcat(name, function.kind == CT_FUNCTION_FRAGMENT ? ".cold" : "", NULL);
    return with_offset(part, address - function.start);
}

static char *name_data(CtImage *image, uint64_t address)
{
    static const char *const slot_suffixes[] = {[CT_SLOT_ADDRESS] = "@got",
                                                [CT_SLOT_THREAD_OFFSET] = "@gottpoff",
                                                [CT_SLOT_THREAD_MODULE] = "@tlsgd"};
    const CtSection *section = ct_binary_section_at(image->binary, address);
    if (!section)
        return NULL;
    const CtSlot *slot = g_str_has_prefix(section->name, ".got") ? slot_at(image, address) : NULL;
    const char *symbol = slot ? slot_symbol(image, slot) : NULL;
    if (symbol)
        return with_suffix(symbol, slot_suffixes[slot->kind]);
    char *name =
        section->executable ? name_code(image, address) : name_variable(image, CT_SYMTAB_DATA, address);
    return name ?: with_offset(section->name, address - section->range.start);
}

char *ct_image_name_operand(CtImage *image, const CtInstruction *instruction)
{
    if (instruction->operand_kind == CT_OPERAND_TARGET)
        return name_code(image, instruction->operand);
    if (!ct_image_binary(image))
        return NULL;
    if (instruction->operand_kind == CT_OPERAND_DATA)
        return name_data(image, instruction->operand);
    /* On x86-64 the executable's thread-locals end at the thread pointer. */
    if (instruction->operand_kind == CT_OPERAND_THREAD && (int64_t)instruction->operand < 0)
        return name_variable(image, CT_SYMTAB_THREAD_LOCAL, image->binary->tls_size + instruction->operand);
    return NULL;
}

bool ct_image_drop_if_overwritten(CtImage *image)
{
    const CtBinary *binary = ct_image_binary(image);
    struct stat now;
    int fd = binary && binary->is_mapped ? ct_file_open(image->root, image->path, &now) : -1;
    if (fd < 0)
        return false;
    close(fd);
    if (now.st_dev != binary->status.st_dev || now.st_ino != binary->status.st_ino ||
        ct_file_time(&now) == ct_file_time(&binary->status))
        return false;
    /* `touch` changes the time alone. */
    g_autoptr(CtBinary) fresh = ct_binary_open(image->root, image->path);
    if (fresh && *fresh->build_id && strcmp(fresh->build_id, binary->build_id) == 0 &&
        now.st_size == binary->status.st_size)
        image->binary->status = now;
    else
        image->problem =
            g_strdup_printf("%s was overwritten during the recording, so some of its code has no "
                            "names. Delete a binary before copying another to its place.",
                            image->path);
    return image->problem != NULL;
}

static char *note_missing_dwarf(CtImage *image)
{
    g_autofree char *name = g_path_get_basename(image->path);
    GElf_Shdr header;
    const char *lack = ct_binary_section(image->debug ?: image->binary, ".symtab", &header)
                           ? "has no debug information, so it has no source lines or inlined functions"
                           : "is stripped, so it has no source lines, and its private functions are shown as "
                             "func@ADDRESS";
    if (image->debug_path && !image->debug)
        return g_strdup_printf("%s %s. %s was not used, because it comes from another build.", name, lack,
                               image->debug_path);
    if (image->rights.user && !ct_file_is_packaged(image->path))
        return g_strdup_printf("%s %s. Build it with -g, or keep its debug file where user %u, whose program "
                               "it is, may read it.",
                               name, lack, ct_user_id(image->rights.user));
    if (ct_file_is_packaged(image->path))
        return g_strdup_printf("%s %s. Install its debug package (-dbgsym or -dbg on Debian and Ubuntu, "
                               "-debuginfo elsewhere) and record again.",
                               name, lack);
    return g_strdup_printf("%s %s. Build it with -g (-O2 -g is fine), do not strip it, and record again.",
                           name, lack);
}

char *ct_image_note(CtImage *image)
{
    if (image->problem)
        return g_strdup(image->problem);
    if (image->jit)
        return ct_jit_note(image->jit);
    if (image->kind == CT_MODULE_KERNEL && symtab(image, CT_SYMTAB_CODE)->len == 0)
        return g_strdup(
            "Kernel functions have no names, because /proc/kallsyms hides their addresses from this "
            "user. Allow it with: sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1");
    if (image->kind != CT_MODULE_FILE)
        return NULL;
    if (!ct_binary_has_dwarf(debug_file(image) ?: image->binary))
        return note_missing_dwarf(image);
    if (image->sought_dwarf && !image->dwarf)
        return g_strdup_printf(
            "The debug information of %s is damaged, so it has no source lines. Build it again.",
            image->path);
    return NULL;
}

/* Finds and names what is at an address of an image. */
#include <inttypes.h>
#include <string.h>

#include "symbols/extents.h"
#include "symbols/image.h"
#include "symbols/image_parts.h"
#include "symbols/jit.h"
#include "symbols/linkage.h"
#include "symbols/names.h"
#include "symbols/namesakes.h"

static GArray *extents(CtImage *image)
{
    if (!image->extents)
        image->extents = ct_extents_read(image->binary);
    return image->extents;
}

static const CtGotSlot *slot_at(CtImage *image, uint64_t address)
{
    if (!image->slots)
        image->slots = ct_linkage_read_slots(image->binary);
    return ct_ranges_find(image->slots, address);
}

static const char *symbol_at(CtImage *image, CtSymtabKind kind, uint64_t address)
{
    const CtSymtabEntry *entry = ct_ranges_find(ct_image_symtab(image, kind), address);
    return entry ? entry->name : NULL;
}

/* The symbol whose address, or thread-local offset, the loader puts in a GOT slot. */
static const char *slot_symbol(CtImage *image, const CtGotSlot *slot)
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
    const CtGotSlot *slot = slot_at(image, slot_address);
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
    GArray *symbols = ct_image_symtab(image, CT_SYMTAB_CODE);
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

static void add_variants(CtImage *image, const CtSymtabEntry *resolver)
{
    size_t size;
    const uint8_t *code = ct_image_bytes(image, resolver->range.start, &size);
    size = MIN(size, resolver->range.size);
    CtInstruction step;
    for (size_t at = 0; at < size && ct_instruction_decode(image->arch, code + at, size - at,
                                                           resolver->range.start + at, &step);
         at += step.length) {
        void *variant = GSIZE_TO_POINTER(step.operand);
        const char *rival = g_hash_table_lookup(image->variants, variant);
        if (step.operand_kind == CT_OPERAND_DATA && (!rival || strcmp(resolver->name, rival) < 0))
            g_hash_table_insert(image->variants, variant, (void *)resolver->name);
    }
}

/* A stripped library exports only the resolver of an ifunc, which takes the address of each variant. */
static const char *name_of_resolver(CtImage *image, uint64_t variant)
{
    if (!image->variants) {
        image->variants = g_hash_table_new(NULL, NULL);
        GArray *symbols = ct_image_symtab(image, CT_SYMTAB_CODE);
        for (guint i = 0; i < symbols->len; i++)
            if (g_array_index(symbols, CtSymtabEntry, i).is_resolver)
                add_variants(image, &g_array_index(symbols, CtSymtabEntry, i));
    }
    return g_hash_table_lookup(image->variants, GSIZE_TO_POINTER(variant));
}

/* For an address outside every symbol with a size: a label from assembly source, which reaches up to whatever
 * comes next, or else an extent from the unwind tables. */
static bool find_unsized(CtImage *image, const GArray *symbols, guint rank, uint64_t address,
                         CtSymbol *function)
{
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
    else if ((function->name = name_of_resolver(image, start)))
        function->kind = CT_FUNCTION_SYMBOL;
    return true;
}

bool ct_image_find_function(CtImage *image, uint64_t address, CtSymbol *function)
{
    if (image->jit)
        return ct_jit_find(image->jit, address, function);
    CtSymtabEntry in_kernel;
    if (!image->problem && image->kind == CT_MODULE_KERNEL &&
        ct_kernel_symbols_find(ct_image_kernel_symbols(image), address, &in_kernel)) {
        *function = function_of(&in_kernel);
        return true;
    }
    if (image->problem || !image->binary)
        return false;
    if (find_stub(image, address, function))
        return true;
    GArray *symbols = ct_image_symtab(image, CT_SYMTAB_CODE);
    guint rank = image->latest_rank = ct_ranges_rank_near(symbols, address, image->latest_rank);
    const CtSymtabEntry *entry = rank > 0 ? &g_array_index(symbols, CtSymtabEntry, rank - 1) : NULL;
    if (!entry || !ct_range_holds(&entry->range, address))
        return find_unsized(image, symbols, rank, address, function);
    *function = function_of(entry);
    return true;
}

bool ct_image_find_parent(CtImage *image, const CtSymbol *fragment, CtSymbol *parent)
{
    if (fragment->kind != CT_FUNCTION_FRAGMENT || !ct_image_binary(image))
        return false;
    if (!image->cold_parents)
        image->cold_parents = ct_symtab_cold_parents(ct_image_debug_file(image) ?: image->binary);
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

char *ct_image_name_function(CtImage *image, const CtSymbol *function)
{
    if (g_str_equal(image->path, CT_STACK_MODULE))
        return g_strdup("[trampoline]");
    g_autofree char *name = ct_symbol_name(function);
    bool is_kernel = image->kind == CT_MODULE_KERNEL;
    if (!function->name || function->kind == CT_FUNCTION_STUB || (!is_kernel && !ct_image_binary(image)))
        return g_steal_pointer(&name);
    if (is_kernel) {
        guint earlier = ct_kernel_symbols_count_namesakes(ct_image_kernel_symbols(image), function->start);
        return earlier ? g_strdup_printf("%s [#%u]", name, earlier + 1) : g_steal_pointer(&name);
    }
    GArray *symbols = ct_image_symtab(image, CT_SYMTAB_CODE);
    const CtSymtabEntry *entry = ct_ranges_find(symbols, function->start);
    if (!entry)
        return g_steal_pointer(&name);
    if (!image->namesakes)
        image->namesakes = ct_namesakes_among_symbols(symbols);
    return ct_namesakes_qualify_symbol(image->namesakes, entry, name);
}

static char *name_variable(CtImage *image, CtSymtabKind kind, uint64_t address)
{
    const CtSymtabEntry *entry = ct_ranges_find(ct_image_symtab(image, kind), address);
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
    g_autofree char *part =
        g_strconcat(name, function.kind == CT_FUNCTION_FRAGMENT ? ".cold" : "",
                    function.name && ct_name_is_simd_clone(function.name) ? " [simd]" : "", NULL);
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
    const CtGotSlot *slot = g_str_has_prefix(section->name, ".got") ? slot_at(image, address) : NULL;
    const char *symbol = slot ? slot_symbol(image, slot) : NULL;
    if (symbol)
        return with_suffix(symbol, slot_suffixes[slot->kind]);
    char *name =
        section->executable ? name_code(image, address) : name_variable(image, CT_SYMTAB_DATA, address);
    return name ?: with_offset(section->name, address - section->range.start);
}

static char *name_operand(CtImage *image, const CtInstruction *instruction)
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

char *ct_image_name_operand(CtImage *image, const CtInstruction *instruction)
{
    if (instruction->operand_kind == CT_OPERAND_NONE)
        return NULL;
    if (!ct_image_binary(image)) /* a JIT's names change */
        return name_operand(image, instruction);
    GHashTable **names = &image->operand_names[instruction->operand_kind];
    if (!*names)
        *names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    void *key = GSIZE_TO_POINTER(instruction->operand), *name;
    if (!g_hash_table_lookup_extended(*names, key, NULL, &name))
        g_hash_table_insert(*names, key, name = name_operand(image, instruction));
    return g_strdup(name);
}

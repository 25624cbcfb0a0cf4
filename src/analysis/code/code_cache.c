#include "analysis/code/code_cache.h"

#include "analysis/code/flow_graph.h"
#include "base/order.h"

enum {
    /* Decoded, a byte of code can take forty. */
    FUNCTION_LIMIT = 8 << 20,
    TOTAL_LIMIT = 64 << 20,
};

typedef struct {
    bool is_decoded;
    CtCode code;
    CtFlowGraph *graph;
    GArray *relatives;
    bool knows_jump_partners;
} Entry;

typedef struct {
    CtId module;
    uint64_t start;
    uint32_t generation;
    CtId function;
    bool is_brief;
} Extent;

struct CtCodeCache {
    CtResult *result;
    CtId function_count;
    Entry *entries;  /* by function id */
    GArray *extents; /* Extent, in order; NULL until needed */
    GArray *scratch; /* decoded into, so that each function keeps only the memory it needs */
    size_t decoded;  /* bytes of code */
    bool knows_namesakes;
};

CtCodeCache *ct_code_cache_new(CtResult *result)
{
    CtCodeCache *cache = g_new0(CtCodeCache, 1);
    cache->result = result;
    cache->function_count = ct_result_count(result, CT_FUNCTIONS);
    cache->entries = g_new0(Entry, cache->function_count + 1);
    cache->scratch = g_array_new(false, false, sizeof(CtInstruction));
    return cache;
}

void ct_code_cache_free(CtCodeCache *cache)
{
    if (!cache)
        return;
    for (CtId id = 0; id <= cache->function_count; id++) {
        Entry *entry = &cache->entries[id];
        g_free((void *)entry->code.instructions);
        ct_flow_graph_free(entry->graph);
        g_clear_pointer(&entry->relatives, g_array_unref);
    }
    g_free(cache->entries);
    g_array_unref(cache->scratch);
    g_clear_pointer(&cache->extents, g_array_unref);
    g_free(cache);
}

CtCodeCache *ct_code_cache_of(CtResult *result)
{
    GData **derived = ct_result_derived_from_code(result);
    CtCodeCache *cache = g_datalist_get_data(derived, "code");
    if (!cache)
        g_datalist_set_data_full(derived, "code", cache = ct_code_cache_new(result),
                                 (GDestroyNotify)ct_code_cache_free);
    cache->result = result;
    return cache;
}

CtResult *ct_code_cache_result(const CtCodeCache *cache)
{
    return cache->result;
}

static CtCode decode(CtCodeCache *cache, CtId id)
{
    CtResult *result = cache->result;
    GArray *instructions = cache->scratch;
    const CtFunction *function = ct_result_function(result, id);
    const CtBody *body = ct_result_body(result, id);
    CtCode code = {
        .function = id, .arch = ct_result_module(result, function->module)->arch, .bytes = body->code};
    code.is_past_limit = body->code_size > MIN(FUNCTION_LIMIT, TOTAL_LIMIT - cache->decoded);
    if (code.is_past_limit)
        return code;
    cache->decoded += body->code_size;
    g_array_set_size(instructions, 0);
    bool knows_any = false;
    CtInstruction instruction;
    for (size_t offset = 0; offset < body->code_size; offset += instruction.length) {
        uint64_t address = function->start + offset;
        if (ct_instruction_decode(code.arch, body->code + offset, body->code_size - offset, address,
                                  &instruction))
            knows_any = true;
        else
            instruction = (CtInstruction){.address = address, .length = 1, .flow = CT_FLOW_STOP};
        g_array_append_val(instructions, instruction);
    }
    code.count = knows_any ? instructions->len : 0;
    code.instructions = g_memdup2(instructions->data, code.count * sizeof(CtInstruction));
    return code;
}

const CtCode *ct_code_of(CtCodeCache *cache, CtId function)
{
    Entry *entry = &cache->entries[function];
    if (!entry->is_decoded) {
        entry->code = decode(cache, function);
        entry->is_decoded = true;
    }
    return &entry->code;
}

const CtFlowGraph *ct_code_graph(CtCodeCache *cache, CtId function)
{
    Entry *entry = &cache->entries[function];
    if (!entry->graph)
        entry->graph = ct_flow_graph_new(ct_code_of(cache, function));
    return entry->graph;
}

static int compare_extents(const void *left, const void *right)
{
    const Extent *a = left, *b = right;
    if (a->module != b->module)
        return a->module < b->module ? -1 : 1;
    if (a->generation != b->generation)
        return a->generation < b->generation ? -1 : 1;
    /* Of a function that some ranks have in brief, the copy that can have samples comes last, and is found.
     */
    return CT_COMPARE(a->start, b->start) ?: CT_COMPARE(b->is_brief, a->is_brief);
}

static GArray *sort_extents(const CtCodeCache *cache)
{
    GArray *extents = g_array_new(false, false, sizeof(Extent));
    for (CtId id = 1; id <= cache->function_count; id++) {
        const CtFunction *function = ct_result_function(cache->result, id);
        Extent extent = {function->module, function->start, function->generation, id, function->is_brief};
        if (function->kind != CT_FUNCTION_UNKNOWN)
            g_array_append_val(extents, extent);
    }
    g_array_sort(extents, compare_extents);
    return extents;
}

static CtId function_at(CtCodeCache *cache, CtId beside, uint64_t address, bool of_any_result)
{
    if (!cache->extents)
        cache->extents = sort_extents(cache);
    const CtFunction *neighbour = ct_result_function(cache->result, beside);
    Extent wanted = {neighbour->module, address, neighbour->generation};
    size_t low = CT_PARTITION_POINT(i, cache->extents->len,
                                    compare_extents(&g_array_index(cache->extents, Extent, i), &wanted) <= 0);
    while (low-- > 0) {
        CtId id = g_array_index(cache->extents, Extent, low).function;
        const CtFunction *found = ct_result_function(cache->result, id);
        if (found->module != wanted.module || found->generation != wanted.generation)
            return 0;
        if (of_any_result || ct_result_has_function(cache->result, id))
            return address - found->start < found->size ? id : 0;
    }
    return 0;
}

CtId ct_code_function_at(CtCodeCache *cache, CtId beside, uint64_t address)
{
    return function_at(cache, beside, address, false);
}

static void add_relative(CtCodeCache *cache, CtId function, CtId relative)
{
    GArray **relatives = &cache->entries[function].relatives;
    if (!*relatives)
        *relatives = g_array_new(false, false, sizeof(CtId));
    for (unsigned i = 0; i < (*relatives)->len; i++)
        if (g_array_index(*relatives, CtId, i) == relative)
            return;
    g_array_append_val(*relatives, relative);
}

/* A fragment bears its parent's name. */
static char *family_name(const CtFunction *function)
{
    return g_strdup_printf("%u %s", function->module, function->name);
}

static void find_namesakes(CtCodeCache *cache)
{
    g_autoptr(GHashTable) fragments =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    for (CtId id = 1; id <= cache->function_count; id++) {
        const CtFunction *function = ct_result_function(cache->result, id);
        if (function->kind != CT_FUNCTION_FRAGMENT)
            continue;
        g_autofree char *name = family_name(function);
        GArray *ids = g_hash_table_lookup(fragments, name);
        if (!ids) {
            ids = g_array_new(false, false, sizeof(CtId));
            g_hash_table_insert(fragments, g_steal_pointer(&name), ids);
        }
        g_array_append_val(ids, id);
    }
    for (CtId id = 1; id <= cache->function_count && g_hash_table_size(fragments) > 0; id++) {
        const CtFunction *function = ct_result_function(cache->result, id);
        g_autofree char *name = family_name(function);
        const GArray *ids =
            function->kind == CT_FUNCTION_FRAGMENT ? NULL : g_hash_table_lookup(fragments, name);
        for (unsigned i = 0; ids && i < ids->len; i++) {
            add_relative(cache, id, g_array_index(ids, CtId, i));
            add_relative(cache, g_array_index(ids, CtId, i), id);
        }
    }
    cache->knows_namesakes = true;
}

/* Stripped code has no names to go by, but a tail call never lands in the middle of a function, and is
 * rarely conditional. */
static void find_jump_partners(CtCodeCache *cache, CtId function)
{
    const CtFlowGraph *graph = ct_code_graph(cache, function);
    for (unsigned i = 0; i < graph->exits->len; i++) {
        const CtInstruction *exit = &graph->code->instructions[g_array_index(graph->exits, int, i)];
        CtId other = exit->flow == CT_FLOW_RETURN ? 0 : function_at(cache, function, exit->operand, true);
        if (other && other != function &&
            (exit->flow == CT_FLOW_BRANCH ||
             exit->operand != ct_result_function(cache->result, other)->start))
            add_relative(cache, function, other);
    }
    cache->entries[function].knows_jump_partners = true;
}

const GArray *ct_code_relatives(CtCodeCache *cache, CtId function)
{
    if (!cache->knows_namesakes)
        find_namesakes(cache);
    if (!cache->entries[function].knows_jump_partners)
        find_jump_partners(cache, function);
    return cache->entries[function].relatives;
}

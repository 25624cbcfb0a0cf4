#include "symbols/unwind_callers.h"

#include "symbols/unwind_references.h"

/* What compilers call to run a parallel region: GCC's, then LLVM's and Intel's. */
static const char *const fork_prefixes[] = {"GOMP_parallel", "__kmpc_fork_call"};

typedef struct {
    GArray *references; /* or NULL */
    GPtrArray *pointer_calls;
} Index;

struct CtCallGraph {
    CtUnwinder *unwinder;
    GHashTable *indexes; /* CtImage to Index */
    GHashTable *callers; /* CtRoutine to CtCallers */
};

static void free_index(void *data)
{
    Index *index = data;
    g_clear_pointer(&index->references, g_array_unref);
    g_clear_pointer(&index->pointer_calls, g_ptr_array_unref);
    g_free(index);
}

static void free_callers(void *data)
{
    CtCallers *callers = data;
    g_ptr_array_unref(callers->sites);
    g_ptr_array_unref(callers->entries);
    g_ptr_array_unref(callers->forks);
    g_free(callers);
}

CtCallGraph *ct_call_graph_new(CtUnwinder *unwinder)
{
    CtCallGraph *graph = g_new(CtCallGraph, 1);
    graph->unwinder = unwinder;
    graph->indexes = g_hash_table_new_full(NULL, NULL, NULL, free_index);
    graph->callers = g_hash_table_new_full(NULL, NULL, NULL, free_callers);
    return graph;
}

void ct_call_graph_free(CtCallGraph *graph)
{
    g_hash_table_unref(graph->indexes);
    g_hash_table_unref(graph->callers);
    g_free(graph);
}

static Index *index_of(CtCallGraph *graph, CtImage *image)
{
    Index *index = g_hash_table_lookup(graph->indexes, image);
    if (!index) {
        index = g_new0(Index, 1);
        index->references = ct_code_references_find(image);
        g_hash_table_insert(graph->indexes, image, index);
    }
    return index;
}

/* The index of the first whose target is `target` or higher. */
static size_t first_reference(GArray *references, uint64_t target)
{
    return target > 0 ? ct_ranges_rank(references, target - 1) : 0;
}

static CtSite *site_at(CtCallGraph *graph, CtImage *image, uint64_t address)
{
    return ct_unwinder_site(graph->unwinder, &(CtPlace){image, address});
}

const CtRoutine *ct_call_graph_target(CtCallGraph *graph, const CtSite *site)
{
    CtInstruction call;
    if (!ct_site_call(site, &call) || call.operand_kind != CT_OPERAND_TARGET)
        return NULL;
    return site_at(graph, site->place.image, call.operand)->routine;
}

static bool is_fork(const CtRoutine *routine)
{
    if (!routine || routine->symbol.kind != CT_FUNCTION_STUB || !routine->symbol.name)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(fork_prefixes); i++)
        if (g_str_has_prefix(routine->symbol.name, fork_prefixes[i]))
            return true;
    return false;
}

static void find_forks(CtCallGraph *graph, const CtRoutine *routine, GPtrArray *forks)
{
    CtImage *image = routine->image;
    size_t size = 0;
    const uint8_t *code = ct_image_bytes(image, routine->symbol.start, &size);
    size = code ? MIN(size, routine->symbol.size) : 0;
    CtInstruction instruction;
    for (size_t offset = 0; offset < size; offset += instruction.length) {
        uint64_t address = routine->symbol.start + offset;
        if (!ct_instruction_decode(ct_image_arch(image), code + offset, size - offset, address, &instruction))
            return;
        if (instruction.flow == CT_FLOW_CALL && instruction.operand_kind == CT_OPERAND_TARGET &&
            is_fork(site_at(graph, image, instruction.operand)->routine))
            g_ptr_array_add(forks, site_at(graph, image, address + instruction.length - 1));
    }
}

static void add_once(GPtrArray *array, const void *item)
{
    if (!g_ptr_array_find(array, item, NULL))
        g_ptr_array_add(array, (void *)item);
}

/* Follows one reference to `entry`. `takers` gains the function that takes its address, or NULL for data. */
static void follow(CtCallGraph *graph, const CtRoutine *entry, const CtCodeReference *reference,
                   CtCallers *callers, GPtrArray *takers)
{
    bool is_to_start = reference->target.start == entry->symbol.start;
    bool is_internal = reference->source - entry->symbol.start < entry->symbol.size;
    if (reference->kind == CT_REFERENCE_CALL) {
        g_ptr_array_add(callers->sites, site_at(graph, entry->image, reference->source));
    } else if (reference->kind == CT_REFERENCE_JUMP && !is_internal) {
        const CtSite *jump = site_at(graph, entry->image, reference->source);
        const CtRoutine *jumper = jump->routine;
        callers->is_main |= jump->is_outermost; /* AArch64's _start, unless position-independent */
        add_once(jumper ? callers->entries : takers, jumper);
    } else if (reference->kind == CT_REFERENCE_TAKEN && is_to_start) {
        const CtSite *taker = site_at(graph, entry->image, reference->source);
        callers->is_main |= taker->is_outermost;
        add_once(takers, taker->routine);
    } else if (reference->kind == CT_REFERENCE_STORED && is_to_start) {
        add_once(takers, NULL);
    }
}

static void find_callers(CtCallGraph *graph, GArray *references, CtCallers *callers)
{
    g_autoptr(GPtrArray) takers = g_ptr_array_new();
    for (size_t e = 0; e < callers->entries->len; e++) { /* which grows as jumps are found */
        const CtRoutine *entry = callers->entries->pdata[e];
        size_t end = first_reference(references, entry->symbol.start + MAX(entry->symbol.size, 1));
        for (size_t i = first_reference(references, entry->symbol.start); i < end; i++)
            follow(graph, entry, &g_array_index(references, CtCodeReference, i), callers, takers);
    }
    /* Code that runs with no reference to it is reached in a way that was not seen. */
    callers->is_open = takers->len > 0 || callers->sites->len == 0;
    if (callers->sites->len == 0 && takers->len == 1 && takers->pdata[0]) {
        find_forks(graph, takers->pdata[0], callers->forks);
        callers->forker = callers->forks->len > 0 ? takers->pdata[0] : NULL;
    }
}

const CtCallers *ct_call_graph_callers(CtCallGraph *graph, const CtRoutine *routine)
{
    CtCallers *callers = g_hash_table_lookup(graph->callers, routine);
    if (callers)
        return callers;
    callers = g_new(CtCallers, 1);
    *callers = (CtCallers){
        .sites = g_ptr_array_new(),
        .entries = g_ptr_array_new(),
        .is_open = true,
        .forks = g_ptr_array_new(),
    };
    g_ptr_array_add(callers->entries, (void *)routine);
    GArray *references = index_of(graph, routine->image)->references;
    if (references)
        find_callers(graph, references, callers);
    g_hash_table_insert(graph->callers, (void *)routine, callers);
    return callers;
}

const GPtrArray *ct_call_graph_pointer_calls(CtCallGraph *graph, CtImage *image)
{
    Index *index = index_of(graph, image);
    GArray *references = index->references;
    if (references && !index->pointer_calls) {
        index->pointer_calls = g_ptr_array_new();
        for (size_t i = first_reference(references, CT_UNKNOWN_TARGET); i < references->len; i++) {
            CtSite *site = site_at(graph, image, g_array_index(references, CtCodeReference, i).source);
            if (site->rule) /* which leaves out the start-up code in .init */
                g_ptr_array_add(index->pointer_calls, site);
        }
    }
    return index->pointer_calls;
}

#include "ingest/functions.h"

#include <string.h>

#include "symbols/files.h"
#include "symbols/jit.h"
#include "symbols/known_names.h"

enum {
    NOTED_PERCENT = 10, /* of a module's samples, from which code without lines or names is worth a note */
    NOTED_SAMPLES = 10, /* and so many at least */
    /* A brief function is completed when it has cost this much, and this part of everything so far. */
    BRIEF_COST = 4000000,
    BRIEF_PART = 1000,
};

typedef struct {
    CtId id;
    CtImage *image;
    char *build_id;
    char *note;
    bool is_system_library;
    bool is_packaged_without_dwarf;
    bool has_newly_counted; /* functions, since the last flush */
    GHashTable *functions;  /* a set of CtStoredFunction */
    GPtrArray *unnamed;     /* those of a JIT that its map may yet name */
    uint32_t announced;     /* how many the map had when those were last looked up */
} Module;

struct CtFunctions {
    CtWriter *writer;
    CtSources *sources;
    GHashTable *modules; /* by image */
    GPtrArray *costly;   /* the brief functions that have reached BRIEF_COST */
    uint64_t cost;
};

static guint hash_function(const void *function)
{
    const CtSymbol *symbol = &((const CtStoredFunction *)function)->symbol;
    return symbol->start + symbol->generation;
}

static gboolean same_function(const void *left, const void *right)
{
    const CtSymbol *a = &((const CtStoredFunction *)left)->symbol;
    const CtSymbol *b = &((const CtStoredFunction *)right)->symbol;
    return a->start == b->start && a->size == b->size && a->generation == b->generation;
}

static void free_function(void *function)
{
    g_array_unref(((CtStoredFunction *)function)->exits);
    g_free(function);
}

static void free_module(void *data)
{
    Module *module = data;
    g_hash_table_unref(module->functions);
    g_ptr_array_unref(module->unnamed);
    g_free(module->build_id);
    g_free(module->note);
    g_free(module);
}

CtFunctions *ct_functions_new(CtWriter *writer, const CtIngestOptions *options)
{
    CtFunctions *functions = g_new(CtFunctions, 1);
    *functions = (CtFunctions){writer, ct_sources_new(writer, options),
                               g_hash_table_new_full(NULL, NULL, NULL, free_module), g_ptr_array_new()};
    return functions;
}

void ct_functions_free(CtFunctions *functions)
{
    g_hash_table_unref(functions->modules);
    g_ptr_array_unref(functions->costly);
    ct_sources_free(functions->sources);
    g_free(functions);
}

static CtModule describe_module(const Module *module)
{
    return (CtModule){ct_image_path(module->image), module->build_id, ct_image_kind(module->image),
                      ct_image_arch(module->image), module->note ?: ""};
}

static Module *module_of(CtFunctions *functions, CtImage *image)
{
    Module *module = g_hash_table_lookup(functions->modules, image);
    if (module)
        return module;
    const CtBinary *binary = ct_image_binary(image);
    module = g_new(Module, 1);
    *module = (Module){.image = image,
                       .build_id = g_strdup(binary ? binary->build_id : ""),
                       .note = ct_image_note(image),
                       .functions = g_hash_table_new_full(hash_function, same_function, free_function, NULL),
                       .unnamed = g_ptr_array_new()};
    if (binary && ct_image_kind(image) == CT_MODULE_FILE) {
        module->is_system_library = ct_is_system_library(ct_image_path(image));
        module->is_packaged_without_dwarf =
            ct_file_is_packaged(ct_image_path(image)) && !ct_image_has_dwarf(image);
    }
    CtModule description = describe_module(module);
    module->id = ct_writer_add_module(functions->writer, &description);
    g_hash_table_insert(functions->modules, image, module);
    return module;
}

CtId ct_functions_module(CtFunctions *functions, CtImage *image)
{
    return module_of(functions, image)->id;
}

/* Only if debug information would neither rename it nor give its code to inlined functions. Of a system
 * library's names, only Fortran's come from there. */
static bool may_be_brief(const Module *module, const CtSymbol *symbol)
{
    bool may_be_fortran =
        symbol->name && (g_str_has_suffix(symbol->name, "_") || strstr(symbol->name, "_MOD_"));
    return module->is_packaged_without_dwarf || (module->is_system_library && !may_be_fortran);
}

static CtStoredFunction *find_or_store(CtFunctions *functions, CtImage *image, uint64_t address,
                                       bool is_counted)
{
    Module *module = module_of(functions, image);
    CtStoredFunction key = {.image = image, .module = module->id};
    bool is_jit = ct_image_jit(image) != NULL;
    /* Generated code may be named later, so each of its unknown addresses is kept apart until then. */
    if (!ct_image_find_function(image, address, &key.symbol))
        key.symbol = (CtSymbol){.start = is_jit ? address : 0, .size = is_jit, .kind = CT_FUNCTION_UNKNOWN};
    CtStoredFunction *function = g_hash_table_lookup(module->functions, &key);
    if (function)
        return function;
    if (ct_image_drop_if_overwritten(image))
        return find_or_store(functions, image, address, is_counted);

    function = g_memdup2(&key, sizeof key);
    function->exits = g_array_new(FALSE, FALSE, sizeof(CtExit));
    function->is_brief = is_counted && may_be_brief(module, &function->symbol);
    ct_function_store(function, functions->writer, functions->sources);
    g_hash_table_add(module->functions, function);
    module->has_newly_counted |= is_counted;
    if (is_jit)
        function->symbol.name = NULL;
    if (is_jit && function->symbol.kind == CT_FUNCTION_UNKNOWN)
        g_ptr_array_add(module->unnamed, function);
    return function;
}

void ct_functions_complete(CtFunctions *functions, CtStoredFunction *function)
{
    if (!function->is_brief || ct_image_drop_if_overwritten(function->image) ||
        !ct_image_binary(function->image))
        return;
    function->is_brief = false;
    ct_function_store(function, functions->writer, functions->sources);
}

CtStoredFunction *ct_functions_at(CtFunctions *functions, CtImage *image, uint64_t address)
{
    CtStoredFunction *function = find_or_store(functions, image, address, false);
    ct_functions_complete(functions, function);
    return function;
}

CtStoredFunction *ct_functions_counted_at(CtFunctions *functions, CtImage *image, uint64_t address)
{
    return find_or_store(functions, image, address, true);
}

void ct_functions_add_cost(CtFunctions *functions, CtStoredFunction *function, int64_t cost)
{
    if (cost <= 0)
        return;
    if (function->is_brief && function->cost < BRIEF_COST && function->cost + cost >= BRIEF_COST)
        g_ptr_array_add(functions->costly, function);
    function->cost += cost;
    functions->cost += cost;
}

static void complete_costly(CtFunctions *functions)
{
    for (guint i = functions->costly->len; i-- > 0;) {
        const CtStoredFunction *function = functions->costly->pdata[i];
        if (function->cost >= functions->cost / BRIEF_PART)
            ct_functions_complete(functions, g_ptr_array_remove_index_fast(functions->costly, i));
    }
}

static void name_late_arrivals(CtFunctions *functions, Module *module)
{
    CtJit *jit = ct_image_jit(module->image);
    uint32_t announced = ct_jit_read(jit);
    if (announced == module->announced)
        return;
    module->announced = announced;
    for (guint i = module->unnamed->len; i-- > 0;) {
        const CtStoredFunction *function = module->unnamed->pdata[i];
        CtSymbol found;
        if (!ct_jit_find(jit, function->symbol.start, &found))
            continue;
        CtFunction named = {module->id, found.generation, found.name, found.kind, found.start, found.size};
        ct_writer_update_function(functions->writer, function->id, &named, NULL);
        g_ptr_array_remove_index_fast(module->unnamed, i);
    }
}

static bool is_worth_a_note(const Module *module, uint64_t samples)
{
    if (samples < NOTED_SAMPLES)
        return false;
    uint64_t total = 0;
    const CtStoredFunction *function;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, module->functions);
    while (g_hash_table_iter_next(&iterator, (void **)&function, NULL))
        total += function->samples;
    return samples * 100 >= total * NOTED_PERCENT;
}

/* For a module that has debug information, but not for the code where its time goes. */
static char *note_missing_lines(const Module *module)
{
    if (ct_image_kind(module->image) != CT_MODULE_FILE)
        return NULL;
    uint64_t lineless = 0;
    const CtStoredFunction *hottest = NULL, *function;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, module->functions);
    while (g_hash_table_iter_next(&iterator, (void **)&function, NULL)) {
        if (function->has_lines || function->is_brief || function->symbol.kind != CT_FUNCTION_SYMBOL)
            continue;
        lineless += function->samples;
        if (!hottest || function->samples > hottest->samples)
            hottest = function;
    }
    if (!hottest || !is_worth_a_note(module, lineless))
        return NULL;
    g_autofree char *module_name = g_path_get_basename(ct_image_path(module->image));
    g_autofree char *name = ct_symbol_name(&hottest->symbol);
    return g_strdup_printf(
        "Part of %s, such as %s, has no debug information, so it has no source lines. Build "
        "every file and static library in it with -g (-O2 -g is fine) and record again.",
        module_name, name);
}

/* For a JIT that announces some of its code, but not that where its time goes. */
static char *note_unannounced_code(const Module *module)
{
    uint64_t unnamed = 0;
    for (guint i = 0; i < module->unnamed->len; i++)
        unnamed += ((const CtStoredFunction *)module->unnamed->pdata[i])->samples;
    if (!is_worth_a_note(module, unnamed))
        return NULL;
    return g_strdup(
        "Some code that was generated at run time has no names, because the runtime had not listed it "
        "when the recording ended. A JVM lists only the code that it has at exit, or when it is told "
        "to by 'jcmd PID Compiler.perfmap'.");
}

void ct_functions_flush(CtFunctions *functions)
{
    complete_costly(functions);
    Module *module;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, functions->modules);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&module)) {
        if (module->unnamed->len > 0)
            name_late_arrivals(functions, module);
        /* Counting reads code and tables from all over a file, and most of them only once. */
        if (module->has_newly_counted && ct_image_binary(module->image))
            ct_binary_release_segments(ct_image_binary(module->image));
        module->has_newly_counted = false;
        g_autofree char *earlier = module->note;
        module->note = ct_image_note(module->image) ?: note_missing_lines(module) ?: note_unannounced_code(module);
        if (g_strcmp0(module->note, earlier) != 0) {
            CtModule description = describe_module(module);
            ct_writer_update_module(functions->writer, module->id, &description);
        }
    }
}

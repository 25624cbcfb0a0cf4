#include "ingest/functions.h"

#include <string.h>

#include "ingest/sources.h"
#include "symbols/jit.h"
#include "symbols/lines.h"

enum {
    BODY_LIMIT = 64 << 20, /* a larger function is a damaged symbol, and is stored by name alone */
    NOTED_PERCENT = 10,    /* of a module's samples, from which code without lines or names is worth a note */
    NOTED_SAMPLES = 10,    /* and so many at least */
};

typedef struct {
    CtId id;
    CtImage *image;
    char *build_id;
    char *note;
    GHashTable *functions; /* a set of CtStoredFunction */
    GPtrArray *unnamed;    /* those of a JIT that its map may yet name */
    uint32_t announced;    /* how many the map had when those were last looked up */
} Module;

struct CtFunctions {
    CtWriter *writer;
    CtSources *sources;
    GHashTable *modules; /* by image */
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
                               g_hash_table_new_full(NULL, NULL, NULL, free_module)};
    return functions;
}

void ct_functions_free(CtFunctions *functions)
{
    g_hash_table_unref(functions->modules);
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
    CtModule description = describe_module(module);
    module->id = ct_writer_add_module(functions->writer, &description);
    g_hash_table_insert(functions->modules, image, module);
    return module;
}

CtId ct_functions_module(CtFunctions *functions, CtImage *image)
{
    return module_of(functions, image)->id;
}

static GBytes *code_of(CtImage *image, const CtSymbol *symbol)
{
    if (ct_image_jit(image))
        return ct_jit_code(ct_image_jit(image), symbol);
    size_t size;
    const uint8_t *code = ct_image_bytes(image, symbol->start, &size);
    return code ? g_bytes_new_static(code, MIN(size, symbol->size)) : NULL;
}

static void clear_reference(void *reference)
{
    g_free((char *)((CtReference *)reference)->name);
}

/* Finds the function's exits, and names what it refers to. */
static GArray *scan_code(CtStoredFunction *function, const uint8_t *code, size_t size)
{
    GArray *references = g_array_new(FALSE, FALSE, sizeof(CtReference));
    g_array_set_clear_func(references, clear_reference);
    CtRange whole = {function->symbol.start, function->symbol.size};
    CtInstruction instruction;
    for (size_t at = 0; at < size; at += instruction.length) {
        if (!ct_instruction_decode(ct_image_arch(function->image), code + at, size - at, whole.start + at,
                                   &instruction)) {
            instruction.length = 1;
            continue;
        }
        bool is_call = instruction.flow == CT_FLOW_CALL;
        bool direct = instruction.operand_kind == CT_OPERAND_TARGET;
        if (direct && !is_call && ct_range_holds(&whole, instruction.operand))
            continue;
        if (direct || is_call) {
            CtExit way_out = {
                {instruction.address, instruction.length}, direct ? instruction.operand : 0, is_call};
            g_array_append_val(function->exits, way_out);
        }
        CtReference reference = {at, ct_image_name_operand(function->image, &instruction)};
        if (reference.name)
            g_array_append_val(references, reference);
    }
    return references;
}

/* Replaces the numbers of the files with their ids in the result. */
static void store_files(CtFunctions *functions, CtImage *image, CtLines *lines)
{
    g_autofree CtId *ids = g_new0(CtId, lines->files->len + 1);
    for (guint i = 0; i < lines->files->len; i++)
        ids[i + 1] = ct_sources_add(functions->sources, image, lines->files->pdata[i], lines->compiled_in);
    for (guint i = 0; i < lines->spans->len; i++) {
        CtSpan *span = &g_array_index(lines->spans, CtSpan, i);
        span->file = ids[span->file];
    }
    for (guint i = 0; i < lines->inlines->len; i++) {
        CtInline *inlined = &g_array_index(lines->inlines, CtInline, i);
        inlined->call_file = ids[inlined->call_file];
    }
}

static void store(CtFunctions *functions, const Module *module, CtStoredFunction *function)
{
    const CtSymbol *symbol = &function->symbol;
    bool has_body = symbol->kind != CT_FUNCTION_UNKNOWN && symbol->size <= BODY_LIMIT;
    bool has_source = has_body && symbol->kind != CT_FUNCTION_STUB;
    /* A cold part goes by its parent's name, which may be another alias than the one in its own. */
    CtSymbol named = *symbol, parent;
    if (!ct_image_find_parent(function->image, symbol, &parent))
        parent = *symbol;
    named.name = parent.name;
    g_autoptr(CtLines) lines = ct_lines_read(has_source ? function->image : NULL, &named);
    store_files(functions, function->image, lines);
    function->has_lines = lines->spans->len > 0;

    g_autoptr(GBytes) code = has_body ? code_of(function->image, symbol) : NULL;
    CtBody body = {.spans = (CtSpan *)lines->spans->data,
                   .span_count = lines->spans->len,
                   .inlines = (CtInline *)lines->inlines->data,
                   .inline_count = lines->inlines->len};
    body.code = code ? g_bytes_get_data(code, &body.code_size) : NULL;
    g_autoptr(GArray) references = scan_code(function, body.code, body.code_size);
    body.references = (CtReference *)references->data;
    body.reference_count = references->len;

    g_autofree char *name = g_steal_pointer(&lines->name) ?: ct_image_name_function(function->image, &parent);
    CtFunction description = {module->id,   symbol->generation, name,
                              symbol->kind, symbol->start,      symbol->size};
    function->id = ct_writer_add_function(functions->writer, &description, &body);
}

CtStoredFunction *ct_functions_at(CtFunctions *functions, CtImage *image, uint64_t address)
{
    Module *module = module_of(functions, image);
    CtStoredFunction key = {.image = image};
    bool is_jit = ct_image_jit(image) != NULL;
    /* Generated code may be named later, so each of its unknown addresses is kept apart until then. */
    if (!ct_image_find_function(image, address, &key.symbol))
        key.symbol = (CtSymbol){.start = is_jit ? address : 0, .size = is_jit, .kind = CT_FUNCTION_UNKNOWN};
    CtStoredFunction *function = g_hash_table_lookup(module->functions, &key);
    if (function)
        return function;
    if (ct_image_drop_if_overwritten(image))
        return ct_functions_at(functions, image, address);

    function = g_memdup2(&key, sizeof key);
    function->exits = g_array_new(FALSE, FALSE, sizeof(CtExit));
    store(functions, module, function);
    g_hash_table_add(module->functions, function);
    if (is_jit)
        function->symbol.name = NULL;
    if (is_jit && function->symbol.kind == CT_FUNCTION_UNKNOWN)
        g_ptr_array_add(module->unnamed, function);
    return function;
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
        if (function->has_lines || function->symbol.kind != CT_FUNCTION_SYMBOL)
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
    Module *module;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, functions->modules);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&module)) {
        if (module->unnamed->len > 0)
            name_late_arrivals(functions, module);
        g_autofree char *earlier = module->note;
        module->note = ct_image_note(module->image) ?: note_missing_lines(module) ?: note_unannounced_code(module);
        if (g_strcmp0(module->note, earlier) != 0) {
            CtModule description = describe_module(module);
            ct_writer_update_module(functions->writer, module->id, &description);
        }
    }
}

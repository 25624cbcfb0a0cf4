#include "ingest/stored_function.h"

#include "symbols/jit.h"
#include "symbols/lines.h"

enum {
    BODY_LIMIT = 64 << 20, /* a larger function is a damaged symbol, and is stored by name alone */
};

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
static void store_files(CtSources *sources, CtImage *image, CtLines *lines)
{
    g_autofree CtId *ids = g_new0(CtId, lines->files->len + 1);
    for (guint i = 0; i < lines->files->len; i++)
        ids[i + 1] = ct_sources_add(sources, image, lines->files->pdata[i], lines->compiled_in);
    for (guint i = 0; i < lines->spans->len; i++) {
        CtSpan *span = &g_array_index(lines->spans, CtSpan, i);
        span->file = ids[span->file];
    }
    for (guint i = 0; i < lines->inlines->len; i++) {
        CtInline *inlined = &g_array_index(lines->inlines, CtInline, i);
        inlined->call_file = ids[inlined->call_file];
    }
}

void ct_function_store(CtStoredFunction *function, CtWriter *writer, CtSources *sources)
{
    const CtSymbol *symbol = &function->symbol;
    bool has_body = symbol->kind != CT_FUNCTION_UNKNOWN && symbol->size <= BODY_LIMIT;
    bool has_source = has_body && symbol->kind != CT_FUNCTION_STUB && !function->is_brief;
    /* A cold part goes by its parent's name, which may be another alias than the one in its own. */
    CtSymbol named = *symbol, parent;
    if (!ct_image_find_parent(function->image, symbol, &parent))
        parent = *symbol;
    named.name = parent.name;
    g_autoptr(CtLines) lines = ct_lines_read(has_source ? function->image : NULL, &named);
    store_files(sources, function->image, lines);
    function->has_lines = lines->spans->len > 0;

    g_autoptr(GBytes) code = has_body ? code_of(function->image, symbol) : NULL;
    CtBody body = {.spans = (CtSpan *)lines->spans->data,
                   .span_count = lines->spans->len,
                   .inlines = (CtInline *)lines->inlines->data,
                   .inline_count = lines->inlines->len};
    body.code = code ? g_bytes_get_data(code, &body.code_size) : NULL;
    g_autoptr(GArray) references = scan_code(function, body.code, function->is_brief ? 0 : body.code_size);
    body.references = (CtReference *)references->data;
    body.reference_count = references->len;

    g_autofree char *name = g_steal_pointer(&lines->name) ?: ct_image_name_function(function->image, &parent);
    CtFunction description = {function->module, symbol->generation, name, symbol->kind, symbol->start,
                              symbol->size,     function->is_brief};
    if (function->id)
        ct_writer_update_function(writer, function->id, &description, &body);
    else
        function->id = ct_writer_add_function(writer, &description, &body);
}

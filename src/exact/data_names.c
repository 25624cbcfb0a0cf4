#include "exact/data_names.h"

#include <inttypes.h>

#include "base/numbering.h"
#include "exact/translated_code_private.h"
#include "symbols/lines.h"

typedef struct {
    CtImage *image;
    uint64_t address; /* in that */
    uint32_t kind;
    CtId name;
} Known;

struct CtDataNames {
    CtWriter *writer;
    CtNumbering *known;
};

CtDataNames *ct_data_names_new(CtWriter *writer)
{
    CtDataNames *names = g_new(CtDataNames, 1);
    *names = (CtDataNames){writer, ct_numbering_new(sizeof(Known), offsetof(Known, name))};
    return names;
}

void ct_data_names_free(CtDataNames *names)
{
    ct_numbering_free(names->known);
    g_free(names);
}

static const char *last_part(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static char *name_function(CtImage *image, uint64_t address)
{
    CtSymbol function;
    if (!ct_image_find_function(image, address, &function))
        return g_strdup(last_part(ct_image_path(image)));
    g_autoptr(CtLines) lines = function.name && !g_str_has_prefix(ct_image_path(image), "/usr/lib")
                                   ? ct_lines_read(image, &function)
                                   : NULL;
    return lines && lines->name ? g_strdup(lines->name) : ct_image_name_function(image, &function);
}

/* Fortran's compilers give a common block's symbol one underscore at its end, and the blank one a name. */
static char *name_variable(CtImage *image, uint64_t address)
{
    char *name =
        ct_image_name_operand(image, &(CtInstruction){.operand_kind = CT_OPERAND_DATA, .operand = address});
    if (!name)
        return g_strdup_printf("0x%" PRIx64 " in %s", address, last_part(ct_image_path(image)));
    bool is_blank = g_str_equal(name, "__BLNK__") || g_str_equal(name, "_BLNK__");
    if (!is_blank && !g_regex_match_simple("^[a-z][a-z0-9_]*_$", name, G_REGEX_RAW, 0))
        return name;
    g_autofree char *symbol = name;
    return g_strdup_printf("/%.*s/", is_blank ? 0 : (int)strlen(symbol) - 1, symbol);
}

static const char *file_of(const CtLines *lines, CtId file)
{
    return file > 0 && file <= lines->files->len ? lines->files->pdata[file - 1] : NULL;
}

/* A container's allocation is inlined from the system's headers, into the line that is wanted. */
static char *name_allocation(CtImage *image, uint64_t address)
{
    CtSymbol function;
    g_autoptr(CtLines) lines =
        ct_image_find_function(image, address, &function) ? ct_lines_read(image, &function) : NULL;
    CtSpan at = {0};
    for (guint i = 0; lines && i < lines->spans->len; i++)
        if (g_array_index(lines->spans, CtSpan, i).offset <= address - function.start)
            at = g_array_index(lines->spans, CtSpan, i);
    while (at.inlined && strstr(file_of(lines, at.file) ?: "", "/include/c++/")) {
        const CtInline *call = &g_array_index(lines->inlines, CtInline, at.inlined - 1);
        at = (CtSpan){0, call->call_file, call->call_line, call->parent};
    }
    if (at.line && file_of(lines, at.file))
        return g_strdup_printf("%s:%u", last_part(file_of(lines, at.file)), at.line);
    g_autofree char *caller = name_function(image, address);
    return g_strdup_printf("[heap] from %s", caller);
}

static char *name_of(const Known *data)
{
    if (data->kind == CT_DATA_STRIDE)
        return g_strdup_printf("%" PRId64, (int64_t)data->address);
    if (data->kind == CT_DATA_STATIC)
        return name_variable(data->image, data->address);
    if (data->kind == CT_DATA_SMALL_STATIC)
        return g_strdup_printf("[other statics] of %s", last_part(ct_image_path(data->image)));
    if (data->kind == CT_DATA_HEAP)
        return name_allocation(data->image, data->address - 1);
    if (data->kind != CT_DATA_STACK)
        return g_strdup("[unknown]");
    g_autofree char *function = name_function(data->image, data->address);
    return g_strdup_printf("[stack] of %s", function);
}

static Known find(CtTranslatedCode *code, uint32_t block, CtDataOrigin origin)
{
    const CtFragmentRecord *fragment =
        origin.kind == CT_DATA_STACK ? ct_translated_code_fragment(code, block) : NULL;
    if (fragment) {
        origin.module = fragment->module;
        origin.address = fragment->address +
                         ct_fragment_blocks(fragment)[block - fragment->translation.first_counter].offset;
    }
    if (origin.kind == CT_DATA_UNKNOWN || origin.kind >= CT_DATA_STRIDE)
        return (Known){NULL, origin.address, origin.kind};
    CtLoadedImage loaded = ct_translated_code_origin(code, origin.module);
    Known data = {loaded.image, origin.kind == CT_DATA_SMALL_STATIC ? 0 : origin.address - loaded.bias,
                  origin.kind};
    CtSymbol function;
    if (fragment && ct_image_find_function(data.image, data.address, &function))
        data.address = function.start;
    return data;
}

CtId ct_data_name(CtDataNames *names, CtTranslatedCode *code, uint32_t block, CtDataOrigin origin)
{
    Known wanted = find(code, block, origin);
    Known *data = ct_numbered(names->known, ct_number(names->known, &wanted));
    if (!data->name) {
        g_autofree char *name = name_of(data);
        data->name = ct_writer_add_name(names->writer, name);
    }
    return data->name;
}

/* Two parts of DWARF meet here. The tree of inlined calls says whose code each byte is, and the line table
 * says which line it came from. The tree is painted onto the function's bytes, inner calls over outer ones,
 * and a span starts wherever the paint or the line changes. */
#include "symbols/lines.h"

#include <dwarf.h>
#include <string.h>

#include "symbols/known_names.h"
#include "symbols/names.h"

enum {
    NESTING_LIMIT = 1024,
};

/* What the bytes of an inlined call are credited to. A call that is folded into its caller, such as an
 * intrinsic, also overrides their line with its own. */
typedef struct {
    uint32_t inlined;
    bool folded;
    CtId file;
    uint32_t line;
} Credit;

typedef struct {
    CtUnits *units;
    CtNamer *namer;
    bool is_system_library;
    const CtSymbol *function;
    Dwarf_Die unit;
    CtLines *lines;
    CtLineTable *table;
    CtId *file_numbers; /* in `lines`, for each file of the table; 0 until it is used */
    GArray *credits;
    uint32_t *paint; /* for each byte, an index into `credits` */
} Reader;

static CtId file_at(Reader *reader, uint64_t index)
{
    if (index < reader->table->files->len && reader->file_numbers[index])
        return reader->file_numbers[index];
    char *path = ct_units_file(reader->units, &reader->unit, index);
    if (!path)
        return 0;
    g_ptr_array_add(reader->lines->files, path);
    return reader->file_numbers[index] = reader->lines->files->len;
}

static Credit call_site(Reader *reader, Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    Dwarf_Word line = 0, index;
    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line);
    Credit point = {.line = line};
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &index) == 0)
        point.file = file_at(reader, index);
    return point;
}

/* One function of a system header, such as std::sort, has inlined another. */
static bool is_system_internal(Reader *reader, Dwarf_Die *call, CtId calling_file)
{
    if (!calling_file || !ct_is_system_header(reader->lines->files->pdata[calling_file - 1]))
        return false;
    g_autofree char *path = ct_units_declaring_file(reader->units, call);
    return path && ct_is_system_header(path);
}

/* False if none of the call's code is in this function, as when it is all in a cold part. */
static bool paint_call(Reader *reader, Dwarf_Die *call, uint32_t credit)
{
    const CtSymbol *function = reader->function;
    bool painted = false;
    g_autoptr(GArray) ranges = ct_units_ranges(reader->units, call);
    for (guint i = 0; i < ranges->len; i++) {
        const CtRange *range = &g_array_index(ranges, CtRange, i);
        uint64_t end = MIN(range->start + range->size, function->start + function->size);
        for (uint64_t address = MAX(range->start, function->start); address < end; address++) {
            reader->paint[address - function->start] = credit;
            painted = true;
        }
    }
    return painted;
}

static const char *name_credited(const Reader *reader, Credit credit)
{
    return credit.inlined ? g_array_index(reader->lines->inlines, CtInline, credit.inlined - 1).name
                          : reader->lines->name;
}

static Credit credit_call(Reader *reader, Dwarf_Die *call, Credit caller)
{
    Credit point = call_site(reader, call), credit = caller.folded ? caller : point;
    credit.inlined = caller.inlined;
    bool is_part = ct_die_is_part(call);
    bool is_hidden = reader->is_system_library || is_system_internal(reader, call, point.file) ||
                     (ct_die_flag(call, DW_AT_artificial) && !is_part && !ct_die_is_call_operator(call));
    g_autofree char *name = is_hidden ? NULL : ct_namer_name(reader->namer, call, NULL);
    credit.folded = name == NULL;
    if (name && !(is_part && g_strcmp0(name, name_credited(reader, caller)) == 0)) {
        CtInline inlined = {g_steal_pointer(&name), caller.inlined, credit.file, credit.line};
        g_array_append_val(reader->lines->inlines, inlined);
        credit.inlined = reader->lines->inlines->len;
    }
    return credit;
}

static void paint_calls(Reader *reader, Dwarf_Die *parent, Credit caller, unsigned depth)
{
    Dwarf_Die die;
    if (depth > NESTING_LIMIT || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine && paint_call(reader, &die, reader->credits->len)) {
            Credit credit = credit_call(reader, &die, caller);
            g_array_append_val(reader->credits, credit);
            paint_calls(reader, &die, credit, depth + 1);
        } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block) {
            paint_calls(reader, &die, caller, depth + 1);
        }
    } while (dwarf_siblingof(&die, &die) == 0);
}

static void add_span(GArray *spans, CtSpan span)
{
    CtSpan last = spans->len > 0 ? g_array_index(spans, CtSpan, spans->len - 1) : (CtSpan){0};
    if (span.file != last.file || span.line != last.line || span.inlined != last.inlined)
        g_array_append_val(spans, span);
}

static void add_spans(Reader *reader)
{
    const CtSymbol *function = reader->function;
    g_autoptr(GArray) rows = ct_line_table_rows(reader->table, (CtRange){function->start, function->size});
    CtLineRow row = {0};
    CtId row_file = 0;
    for (uint32_t offset = 0; offset < function->size; offset++) {
        if (!ct_range_holds(&row.range, function->start + offset)) {
            const CtLineRow *found = ct_ranges_find(rows, function->start + offset);
            row = found ? *found : (CtLineRow){0};
            row_file = found ? file_at(reader, row.file) : 0;
        }
        const Credit *credit = &g_array_index(reader->credits, Credit, reader->paint[offset]);
        add_span(reader->lines->spans, credit->folded
                                           ? (CtSpan){offset, credit->file, credit->line, credit->inlined}
                                           : (CtSpan){offset, row_file, row.line, credit->inlined});
    }
}

static void clear_inline(void *inlined)
{
    g_free((char *)((CtInline *)inlined)->name);
}

CtLines *ct_lines_read(CtImage *image, const CtSymbol *function)
{
    CtLines *lines = g_new0(CtLines, 1);
    lines->spans = g_array_new(FALSE, FALSE, sizeof(CtSpan));
    lines->inlines = g_array_new(FALSE, FALSE, sizeof(CtInline));
    g_array_set_clear_func(lines->inlines, clear_inline);
    lines->files = g_ptr_array_new_with_free_func(g_free);
    CtUnits *units = image ? ct_image_units(image) : NULL;
    Reader reader = {.units = units, .function = function, .lines = lines};
    if (!units || !ct_units_find(units, function->start, &reader.unit))
        return lines;

    lines->compiled_in = ct_die_string(&reader.unit, DW_AT_comp_dir);
    reader.namer = ct_image_namer(image);
    reader.is_system_library = ct_is_system_library(ct_image_path(image));
    reader.table = ct_units_line_table(units, &reader.unit);
    g_autofree CtId *file_numbers = reader.file_numbers = g_new0(CtId, reader.table->files->len);
    g_autoptr(GArray) credits = reader.credits = g_array_new(FALSE, TRUE, sizeof(Credit));
    g_autofree uint32_t *paint = reader.paint = g_new0(uint32_t, function->size);
    g_array_set_size(credits, 1);
    Dwarf_Die die;
    if (ct_units_find_function(units, &reader.unit, function->start, &die)) {
        /* A library's symbols have its public names, and are far quicker to search for namesakes. */
        if (!reader.is_system_library || ct_die_is_fortran(&die))
            lines->name = ct_namer_name(reader.namer, &die, function->name);
        paint_calls(&reader, &die, (Credit){0}, 0);
    }
    add_spans(&reader);
    return lines;
}

void ct_lines_free(CtLines *lines)
{
    g_free(lines->name);
    g_array_unref(lines->spans);
    g_array_unref(lines->inlines);
    g_ptr_array_unref(lines->files);
    g_free(lines);
}

#include "analysis/table.h"

#include <inttypes.h>
#include <math.h>

#include "base/notes.h"
#include "base/suggest.h"

static void free_row(void *data)
{
    CtRow *row = data;
    g_free(row->cells);
    g_free(row);
}

CtTable *ct_table_new(void)
{
    CtTable *table = g_new(CtTable, 1);
    *table = (CtTable){
        .headings = g_array_new(FALSE, FALSE, sizeof(CtLabelHeading)),
        .columns = g_array_new(FALSE, FALSE, sizeof(CtColumn)),
        .rows = g_ptr_array_new_with_free_func(free_row),
        .title = ct_notes_new(),
        .notes = ct_notes_new(),
        .partial = ct_notes_new(),
        .sections = g_ptr_array_new_with_free_func((GDestroyNotify)ct_table_free),
        .holders = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
        .strings = g_string_chunk_new(4096),
        .parts = g_ptr_array_new_with_free_func(g_free),
    };
    return table;
}

void ct_table_free(CtTable *table)
{
    g_array_unref(table->headings);
    g_array_unref(table->columns);
    g_ptr_array_unref(table->rows);
    g_ptr_array_unref(table->title);
    g_ptr_array_unref(table->notes);
    g_ptr_array_unref(table->partial);
    g_ptr_array_unref(table->sections);
    g_hash_table_unref(table->holders);
    g_free(table->verdict);
    g_ptr_array_unref(table->parts);
    g_string_chunk_free(table->strings);
    g_free(table);
}

static const char *keep(CtTable *table, const char *text)
{
    return text ? g_string_chunk_insert_const(table->strings, text) : NULL;
}

guint ct_table_add_heading(CtTable *table, const CtLabelHeading *heading)
{
    CtLabelHeading kept = *heading;
    kept.name = keep(table, heading->name);
    return g_array_append_val(table->headings, kept)->len - 1;
}

static void *keep_part(CtTable *table, const void *part, size_t size)
{
    void *copy = part ? g_memdup2(part, size) : NULL;
    if (copy)
        g_ptr_array_add(table->parts, copy);
    return copy;
}

void ct_table_set_column(CtTable *table, guint index, const CtColumn *column)
{
    CtColumn kept = *column;
    kept.name = keep(table, column->name);
    kept.unit = keep(table, column->unit);
    kept.part_of = keep(table, column->part_of);
    kept.geometry = keep(table, column->geometry);
    kept.sampling = keep_part(table, column->sampling, sizeof *column->sampling);
    kept.metric = keep_part(table, column->metric, sizeof *column->metric);
    kept.change = keep_part(table, column->change, sizeof *column->change);
    if (kept.metric) {
        kept.metric->formula = keep(table, kept.metric->formula);
        kept.metric->description = keep(table, kept.metric->description);
    }
    *ct_table_column(table, index) = kept;
}

guint ct_table_add_column(CtTable *table, const CtColumn *column)
{
    guint index = g_array_append_vals(table->columns, column, 1)->len - 1;
    ct_table_set_column(table, index, ct_table_column(table, index));
    return index;
}

CtRow *ct_table_add_row(CtTable *table)
{
    CtRow *row = g_malloc0(sizeof *row + table->headings->len * sizeof(CtLabel));
    row->labels = (CtLabel *)(row + 1);
    row->cells = g_new0(CtCell, table->columns->len);
    g_ptr_array_add(table->rows, row);
    return row;
}

CtLabel ct_table_text(CtTable *table, const char *text)
{
    return (CtLabel){text ? CT_LABEL_TEXT : CT_LABEL_MISSING, .text = keep(table, text)};
}

CtLabel ct_table_list(CtTable *table, const char *const *texts)
{
    static const char *const empty[] = {NULL};
    if (!*texts)
        return (CtLabel){CT_LABEL_LIST, .list = empty};
    const char **list = g_new0(const char *, g_strv_length((char **)texts) + 1);
    for (size_t i = 0; texts[i]; i++)
        list[i] = keep(table, texts[i]);
    g_ptr_array_add(table->parts, (void *)list);
    return (CtLabel){CT_LABEL_LIST, .list = list};
}

static char *join_findings(const char *const *findings)
{
    GString *text = g_string_new(NULL);
    for (; *findings; findings += 2)
        g_string_append_printf(text, "%s%s: %s", text->len ? " " : "", findings[0], findings[1]);
    return g_string_free(text, false);
}

char *ct_label_to_string(const CtLabel *label)
{
    char real[G_ASCII_DTOSTR_BUF_SIZE];
    switch (label->type) {
    case CT_LABEL_MISSING:
        break;
    case CT_LABEL_TEXT:
        return g_strdup(label->text);
    case CT_LABEL_INTEGER:
        return g_strdup_printf("%" PRId64, label->integer);
    case CT_LABEL_HEX:
        return g_strdup_printf("0x%" PRIx64, (uint64_t)label->integer);
    case CT_LABEL_REAL:
        return g_strdup(g_ascii_formatd(real, sizeof real, "%.12g", label->real));
    case CT_LABEL_FLAG:
        return g_strdup(label->integer ? "true" : "false");
    case CT_LABEL_FINDINGS:
        return join_findings(label->list);
    case CT_LABEL_LIST:
        return g_strjoinv(";", (char **)label->list);
    }
    return g_strdup("");
}

int ct_table_find_column(const CtTable *table, const char *name)
{
    int found = -1;
    for (guint i = 0; i < table->columns->len; i++) {
        if (g_str_equal(ct_table_column(table, i)->name, name))
            return i;
        if (found < 0 && g_ascii_strcasecmp(ct_table_column(table, i)->name, name) == 0)
            found = i;
    }
    return found;
}

int ct_table_find_heading(const CtTable *table, const char *name)
{
    for (guint i = 0; i < table->headings->len; i++)
        if (g_str_equal(ct_table_heading(table, i)->name, name))
            return i;
    return -1;
}

char *ct_table_suggest_column(const CtTable *table, const char *name)
{
    g_autofree const char **names = g_new0(const char *, table->columns->len + 1);
    for (guint i = 0; i < table->columns->len; i++)
        names[i] = ct_table_column(table, i)->name;
    g_autofree char *suggestion = ct_suggest(name, names);
    g_autofree char *all = g_strjoinv(", ", (char **)names);
    return g_strdup_printf("%s The columns are: %s.", suggestion, *all ? all : "none");
}

void ct_table_select_columns(CtTable *table, const GArray *indices)
{
    for (guint i = 0; i < table->rows->len; i++) {
        CtRow *row = table->rows->pdata[i];
        g_autofree CtCell *cells = g_steal_pointer(&row->cells);
        row->cells = g_new(CtCell, indices->len);
        for (guint j = 0; j < indices->len; j++)
            row->cells[j] = cells[g_array_index(indices, guint, j)];
    }
    g_autoptr(GArray) columns = g_array_copy(table->columns);
    g_array_set_size(table->columns, 0);
    for (guint j = 0; j < indices->len; j++)
        g_array_append_val(table->columns,
                           g_array_index(columns, CtColumn, g_array_index(indices, guint, j)));
    table->sort_column = 0;
}

bool ct_table_is_counted_totals(const CtTable *table)
{
    for (guint i = 0; i < table->columns->len; i++)
        if (ct_table_column(table, i)->ranks ||
            (!ct_table_column(table, i)->metric && !ct_method_is_count(ct_table_column(table, i)->method)))
            return false;
    return !table->is_comparison && table->headings->len == 1 &&
           g_str_equal(ct_table_heading(table, 0)->name, "total");
}

const char *ct_method_name(CtMethod method)
{
    static const char *const names[] = {"exact",     "counted", "scaled",   "sampled",
                                        "estimated", "derived", "simulated"};
    return names[method];
}

/* The wider side of Wilson's score interval, which stays honest for shares near 0 and 100%. */
double ct_column_margin(const CtColumn *column, double value)
{
    double n = column->method == CT_METHOD_SAMPLED ? column->sampling->effective_samples : 0;
    if (!(n > 0))
        return NAN;
    const double z = 1.96;
    double share = value / column->total;
    double centre = (share + z * z / (2 * n)) / (1 + z * z / n);
    double half_width = z * sqrt(MAX(share * (1 - share), 0) / n + z * z / (4 * n * n)) / (1 + z * z / n);
    return 100 * (fabs(centre - share) + half_width);
}

/* CSV and JSON. Both list a row's members through visit_members, so they always have the same names. */
#include "render/table.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "render/counts.h"
#include "render/json.h"
#include "render/outline.h"
#include "render/text.h"

typedef void MemberVisitor(guint index, const char *name, const CtLabel *value, FILE *out);

typedef struct {
    MemberVisitor *visit;
    FILE *out;
    guint count;
} Members;

static void add_member(Members *members, const char *name, const char *suffix, CtLabel value)
{
    g_autofree char *full_name = g_strconcat(name, suffix, NULL);
    members->visit(members->count++, full_name, &value, members->out);
}

static bool shows_percent(const CtColumn *column, const CtStyle *style)
{
    return (style->show == CT_SHOW_PERCENT || style->show == CT_SHOW_BAR) && ct_column_has_shares(column);
}

static CtLabel shown_number(const CtColumn *column, double value, double samples, const CtStyle *style)
{
    if (shows_percent(column, style))
        value = 100 * value / column->total;
    else if (ct_render_shows_samples(column, style) && !isnan(value))
        value = samples;
    return (CtLabel){isfinite(value) ? CT_LABEL_REAL : CT_LABEL_MISSING, .real = value};
}

static CtLabel flag(bool value)
{
    return (CtLabel){CT_LABEL_FLAG, .integer = value};
}

static CtLabel real(double value)
{
    return (CtLabel){isfinite(value) ? CT_LABEL_REAL : CT_LABEL_MISSING, .real = value};
}

static CtLabel significance(CtVerdict verdict)
{
    return verdict == CT_VERDICT_UNKNOWN ? (CtLabel){0} : flag(verdict == CT_VERDICT_SIGNIFICANT);
}

static void add_change(Members *members, const char *name, double before, double after, CtVerdict verdict)
{
    add_member(members, name, ":before", real(before));
    add_member(members, name, ":after", real(after));
    add_member(members, name, ":change", real(after - before));
    add_member(members, name, ":significant", significance(verdict));
}

static void add_ranks(Members *members, const CtColumn *column, const CtCell *cell, const CtStyle *style)
{
    static const char *const suffixes[] = {":min", ":mean", ":max"};
    const double values[] = {cell->min, ct_cell_mean(column, cell), cell->max};
    double samples_per_event = cell->value != 0 ? cell->samples / cell->value : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        add_member(members, column->name, suffixes[i],
                   shown_number(column, values[i], values[i] * samples_per_event, style));
    add_member(members, column->name, ":imbalance", real(ct_cell_imbalance(column, cell)));
    add_member(members, column->name, ":max-rank",
               cell->max > 0 ? ct_label_integer(cell->max_rank) : (CtLabel){0});
}

/* Function names, outermost first. The caller frees the list, but not the names. */
static const char **call_path(const CtTable *table, const CtRow *row)
{
    size_t depth = 0;
    for (const CtRow *at = row; at; at = at->parent)
        depth++;
    const char **path = g_new0(const char *, depth + 1);
    for (size_t i = 0; row; row = row->parent, i++)
        path[table->shape == CT_TABLE_TREE ? depth - 1 - i : i] = row->labels[0].text;
    return path;
}

static void visit_members(const CtTable *table, const CtRow *row, const CtStyle *style, MemberVisitor *visit,
                          FILE *out)
{
    Members members = {visit, out};
    if (table->shape != CT_TABLE_FLAT) {
        g_autofree const char **path = call_path(table, row);
        add_member(&members, "path", "", (CtLabel){CT_LABEL_LIST, .list = path});
    }
    for (guint i = 0; i < table->headings->len; i++)
        add_member(&members, ct_table_heading(table, i)->name, "", row->labels[i]);
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        const CtCell *cell = &row->cells[i];
        if (table->is_comparison)
            add_change(&members, column->name, cell->before, cell->value, cell->verdict);
        else
            add_member(&members, column->name, "", shown_number(column, cell->value, cell->samples, style));
        if (ct_column_compares_repeats(column))
            add_member(&members, column->name, ":before-stddev", real(cell->before_deviation));
        if (column->ranks)
            add_ranks(&members, column, cell, style);
        if (table->shape == CT_TABLE_TREE)
            add_member(&members, column->name, ":self",
                       shown_number(column, cell->self, cell->self_samples, style));
        if (column->runs > 1 || ct_column_compares_repeats(column))
            add_member(&members, column->name, ":stddev",
                       shown_number(column, isnan(cell->value) ? NAN : cell->deviation, 0, style));
        if (column->geometry && !table->is_comparison)
            add_member(&members, column->name, ":margin",
                       shown_number(column, isnan(cell->value) ? NAN : cell->margin, 0, style));
        if (column->geometry || (column->metric && column->samples > 0))
            add_member(&members, column->name, ":few-samples", flag(cell->few_samples));
        if (ct_column_has_impossible(column))
            add_member(&members, column->name, ":impossible", flag(cell->impossible));
    }
    if (table->shape != CT_TABLE_FLAT) {
        add_member(&members, "inlined", "", flag(row->inlined));
        add_member(&members, "inferred", "", flag(row->inferred > 0));
    }
}

static void write_csv_text(const char *text, FILE *out)
{
    g_autofree char *printable = ct_text_printable(text);
    g_autoptr(GString) field = g_string_new(printable);
    /* A spreadsheet would run these as formulas. */
    if (field->len > 0 && strchr("=+-@", field->str[0]))
        g_string_prepend_c(field, '\'');
    bool quoted = strpbrk(field->str, "\",;");
    g_string_replace(field, "\"", "\"\"", 0);
    fprintf(out, quoted ? "\"%s\"" : "%s", field->str);
}

static void write_csv_name(guint index, const char *name, const CtLabel *value G_GNUC_UNUSED, FILE *out)
{
    fputs(index ? "," : "", out);
    write_csv_text(name, out);
}

static void write_csv_value(guint index, const char *name G_GNUC_UNUSED, const CtLabel *value, FILE *out)
{
    fputs(index ? "," : "", out);
    if (value->type == CT_LABEL_REAL) {
        ct_json_number(value->real, out);
        return;
    }
    g_autofree char *text = ct_label_to_string(value);
    if (value->type == CT_LABEL_INTEGER)
        fputs(text, out);
    else
        write_csv_text(text, out);
}

static void render_csv(const CtTable *table, const CtStyle *style, FILE *out)
{
    g_autofree CtLabel *no_labels = g_new0(CtLabel, table->headings->len);
    g_autofree CtCell *no_cells = g_new0(CtCell, table->columns->len);
    if (!style->no_headings) {
        visit_members(table, &(CtRow){no_labels, no_cells}, style, write_csv_name, out);
        fputc('\n', out);
    }
    g_autoptr(GPtrArray) rows = ct_outline_rows(table, style);
    for (guint i = 0; i < rows->len; i++) {
        visit_members(table, rows->pdata[i], style, write_csv_value, out);
        fputc('\n', out);
    }
}

static void write_json_findings(const char *const *findings, FILE *out)
{
    fputc('[', out);
    for (const char *const *finding = findings; *finding; finding += 2) {
        fputs(finding == findings ? "{\"kind\": " : ", {\"kind\": ", out);
        ct_json_string(finding[0], out);
        fputs(", \"text\": ", out);
        ct_json_string(finding[1], out);
        fputc('}', out);
    }
    fputc(']', out);
}

static void write_json_member(guint index, const char *name, const CtLabel *value, FILE *out)
{
    fputs(index ? ", " : "", out);
    ct_json_string(name, out);
    fputs(": ", out);
    if (value->type == CT_LABEL_MISSING) {
        fputs("null", out);
    } else if (value->type == CT_LABEL_REAL) {
        ct_json_number(value->real, out);
    } else if (value->type == CT_LABEL_FINDINGS) {
        write_json_findings(value->list, out);
    } else if (value->type == CT_LABEL_LIST) {
        ct_json_strings(value->list, g_strv_length((char **)value->list), out);
    } else {
        g_autofree char *text = ct_label_to_string(value);
        if (value->type == CT_LABEL_TEXT || value->type == CT_LABEL_HEX)
            ct_json_string(text, out);
        else
            fputs(text, out);
    }
}

static CtLabel text_label(const char *text)
{
    return (CtLabel){CT_LABEL_TEXT, .text = text};
}

static CtLabel setting(uint64_t value)
{
    return value ? ct_label_integer(value) : (CtLabel){0};
}

static void write_json_column(const CtTable *table, const CtColumn *column, const CtStyle *style, FILE *out)
{
    const char *unit = shows_percent(column, style)             ? "%"
                       : ct_render_shows_samples(column, style) ? "samples"
                                                                : column->unit;
    Members members = {write_json_member, out};
    add_member(&members, "method", "", text_label(ct_method_name(column->method)));
    add_member(&members, "unit", "", text_label(unit));
    add_member(&members, "coverage", "", (CtLabel){CT_LABEL_REAL, .real = column->coverage});
    if (table->is_comparison)
        add_change(&members, "total", column->change->before, column->total, column->change->verdict);
    else
        add_member(&members, "total", "", shown_number(column, column->total, column->samples, style));
    if (column->ranks)
        add_member(&members, "ranks", "", ct_label_integer(column->ranks));
    if (column->metric)
        add_member(&members, "formula", "", text_label(column->metric->formula));
    if (ct_column_description(column))
        add_member(&members, "description", "", text_label(ct_column_description(column)));
    if (ct_column_compares_repeats(column)) {
        add_member(&members, "before-runs", "", ct_label_integer(column->change->before_runs));
        add_member(&members, "before-stddev", "", real(column->change->before_deviation));
    }
    if (column->runs > 1 || ct_column_compares_repeats(column)) {
        add_member(&members, "runs", "", ct_label_integer(column->runs));
        add_member(&members, "stddev", "", shown_number(column, column->deviation, 0, style));
    }
    if (column->geometry)
        add_member(&members, "geometry", "", text_label(column->geometry));
    if (column->geometry && !table->is_comparison)
        add_member(&members, "margin", "", shown_number(column, column->margin, 0, style));
    if (column->method != CT_METHOD_SAMPLED || table->is_comparison)
        return;
    bool precise = column->sampling->skid == CT_SKID_NONE ||
                   (column->samples > 0 && column->sampling->precise_samples == column->samples);
    add_member(&members, "samples", "", (CtLabel){CT_LABEL_REAL, .real = column->samples});
    add_member(&members, "period", "", setting(column->sampling->period));
    add_member(&members, "frequency", "", setting(column->sampling->frequency));
    add_member(&members, "precise", "", flag(precise));
    add_member(&members, "skid", "",
               text_label(precise                            ? "none"
                          : column->sampling->skid_corrected ? "corrected"
                                                             : "raw"));
}

static void write_json_rows(const char *name, const CtTable *table, const CtStyle *style, FILE *out)
{
    fprintf(out, "\"%s\": [", name);
    g_autoptr(GPtrArray) rows = ct_outline_rows(table, style);
    for (guint i = 0; i < rows->len; i++) {
        fputs(i ? ",\n  {" : "\n  {", out);
        visit_members(table, rows->pdata[i], style, write_json_member, out);
        fputc('}', out);
    }
    fputs("],\n ", out);
}

static void render_json(const CtTable *table, const CtStyle *style, FILE *out)
{
    fputs("{\"columns\": {", out);
    for (guint i = 0; i < table->columns->len; i++) {
        fputs(i ? ",\n  " : "\n  ", out);
        ct_json_string(ct_table_column(table, i)->name, out);
        fputs(": {", out);
        write_json_column(table, ct_table_column(table, i), style, out);
        fputc('}', out);
    }
    fputs("},\n ", out);
    write_json_rows("rows", table, style, out);
    for (guint i = 0; i < table->sections->len; i++) {
        const CtTable *section = table->sections->pdata[i];
        write_json_rows(section->name, section, style, out);
    }
    fputs("\"notes\": ", out);
    ct_json_strings((const char *const *)table->notes->pdata, table->notes->len, out);
    fputs(",\n \"partial\": ", out);
    ct_json_strings((const char *const *)table->partial->pdata, table->partial->len, out);
    if (table->verdict) {
        fputs(",\n \"verdict\": ", out);
        ct_json_string(table->verdict, out);
    }
    fputs("}\n", out);
}

void ct_render_table(const CtTable *table, const CtStyle *style, FILE *out)
{
    if (ct_style_is_for_people(style) && ct_table_is_counted_totals(table))
        ct_render_counted_totals(table, style, out);
    else if (ct_style_is_for_people(style))
        ct_render_text(table, style, out);
    else if (style->format == CT_FORMAT_CSV)
        render_csv(table, style, out);
    else
        render_json(table, style, out);
}

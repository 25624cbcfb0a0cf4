#include "analysis/parallel/parallel_analysis.h"
#include "base/error.h"
#include "base/notes.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/options/view_options.h"
#include "collect/perf/perf.h"
#include "events/analyses/select.h"
#include "render/prose.h"

#define PARALLEL_SUMMARY "How long MPI ranks and OpenMP threads wait, and for which code"

enum {
    WIDTH_OFF_TERMINAL = 100,
};

static const CtOption analyses_options[] = {
    {"cpu", 0, "MODEL", "As they are on another CPU: a name from 'events --cpus', or a CPU id"},
    {0},
};

static CtTable *table_with(const char *const *headings)
{
    CtTable *table = ct_table_new();
    for (; *headings; headings++)
        ct_table_add_heading(table, &(CtLabelHeading){*headings});
    return table;
}

static CtLabel list_of(CtTable *table, const GPtrArray *names)
{
    g_autofree const char **list = g_new0(const char *, names->len + 1);
    for (guint i = 0; i < names->len; i++)
        list[i] = names->pdata[i];
    return ct_table_list(table, list);
}

static void print_entry(const char *name, const char *text, const CtStyle *style)
{
    g_autofree char *printable = ct_text_printable(name);
    g_autofree char *lead = g_strdup_printf("  %-18s ", printable);
    ct_render_paragraph(lead, text, style, stdout);
}

static void add_analysis(const CtFitting *fitting, const CtStyle *style, CtTable *table)
{
    const CtAnalysis *analysis = fitting->analysis;
    const char *extent = fitting->columns->len == 0 ? "no" : fitting->lacking->len > 0 ? "in part" : "yes";
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    for (guint i = 0; i < fitting->columns->len; i++)
        g_ptr_array_add(columns, ((const CtFitted *)fitting->columns->pdata[i])->quantity->name);
    CtLabel *labels = ct_table_add_row(table)->labels;
    *labels++ = ct_table_text(table, analysis->name);
    *labels++ = ct_table_text(table, extent);
    *labels++ = ct_table_text(table, analysis->summary);
    *labels++ = list_of(table, columns);
    *labels++ = list_of(table, fitting->lacking);
    *labels = list_of(table, fitting->events);
    g_autofree char *start = g_strdup_printf("%-10s %s", analysis->name, extent);
    if (style->format == CT_FORMAT_TEXT)
        print_entry(start, analysis->summary, style);
}

/* It needs no event of the CPU's, so it is no part of what another CPU is said to have. */
static void add_parallel(const CtStyle *style, CtTable *table)
{
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    for (const CtParallelColumn *column = ct_parallel_columns; column->name; column++)
        g_ptr_array_add(columns, (void *)column->name);
    CtLabel *labels = ct_table_add_row(table)->labels;
    *labels++ = ct_table_text(table, CT_PARALLEL_ANALYSIS);
    *labels++ = ct_table_text(table, "yes");
    *labels++ = ct_table_text(table, PARALLEL_SUMMARY);
    *labels++ = list_of(table, columns);
    *labels++ = ct_table_list(table, (const char *[]){NULL});
    *labels = ct_table_list(table, (const char *[]){CT_WALL_CLOCK, NULL});
    if (style->format == CT_FORMAT_TEXT)
        print_entry(CT_PARALLEL_ANALYSIS "   yes", PARALLEL_SUMMARY, style);
}

static CtTable *list_analyses(CtCpuEvents *cpu_events, bool is_this_machine, const CtStyle *style)
{
    CtTable *table =
        table_with((const char *[]){"name", "available", "summary", "columns", "lacking", "events", NULL});
    if (style->format == CT_FORMAT_TEXT)
        printf("The analyses, and whether %s has their events:\n\n", ct_cpu_events_title(cpu_events));
    g_auto(GStrv) names = ct_analysis_names();
    for (char **name = names; *name; name++) {
        g_autoptr(GError) problem = NULL;
        g_autoptr(CtAnalysis) analysis = ct_analysis_load(*name, &problem);
        g_autoptr(CtFitting) fitting = analysis ? ct_cpu_events_fit(cpu_events, analysis) : NULL;
        if (fitting)
            add_analysis(fitting, style, table);
        else if (!ct_analysis_is_parallel(*name))
            ct_notes_add(table->notes, "%s", problem->message);
        else if (is_this_machine)
            add_parallel(style, table);
    }
    g_autofree char *remedy = ct_cpu_events_remedy(cpu_events);
    if (remedy)
        ct_notes_add(table->notes, "%s", remedy);
    return table;
}

static CtTable *start_description(const char *title, const CtStyle *style)
{
    if (style->format == CT_FORMAT_TEXT) {
        ct_render_paragraph("", title, style, stdout);
        putchar('\n');
    }
    return table_with((const char *[]){"name", "unit", "description", "formula", NULL});
}

/* `texts` has one for each heading. */
static void add_column(const char *const *texts, const CtStyle *style, CtTable *table)
{
    CtLabel *labels = ct_table_add_row(table)->labels;
    for (guint i = 0; i < table->headings->len; i++)
        labels[i] = ct_table_text(table, texts[i]);
    if (style->format == CT_FORMAT_TEXT)
        print_entry(texts[0], texts[2], style);
    if (style->format == CT_FORMAT_TEXT && texts[3])
        print_entry("", texts[3], style);
}

static CtTable *describe_parallel(const CtStyle *style)
{
    CtTable *table = start_description(CT_PARALLEL_ANALYSIS ": " PARALLEL_SUMMARY ".", style);
    for (const CtParallelColumn *column = ct_parallel_columns; column->name; column++)
        add_column((const char *[]){column->name, column->unit, column->meaning, column->formula}, style,
                   table);
    return table;
}

static CtTable *describe(CtCpuEvents *cpu_events, const char *name, const CtStyle *style, GError **error)
{
    if (ct_analysis_is_parallel(name))
        return describe_parallel(style);
    g_autoptr(CtAnalysis) analysis = ct_analysis_load(name, error);
    if (!analysis)
        return NULL;
    g_autoptr(CtFitting) fitting = ct_cpu_events_fit(cpu_events, analysis);
    if (fitting->columns->len == 0) {
        g_autofree char *why = ct_cpu_events_why_not(cpu_events, fitting);
        ct_fail(error, CT_ERROR_UNAVAILABLE, "%s", why);
        return NULL;
    }
    g_autofree char *title =
        g_strdup_printf("%s on %s: %s.", analysis->name, ct_cpu_events_title(cpu_events), analysis->summary);
    CtTable *table = start_description(title, style);
    for (guint i = 0; i < fitting->columns->len; i++) {
        const CtFitted *column = fitting->columns->pdata[i];
        const CtQuantity *quantity = column->quantity;
        add_column(
            (const char *[]){quantity->name, quantity->unit ?: "", quantity->description, column->formula},
            style, table);
    }
    ct_cpu_events_add_notes(cpu_events, fitting, table->notes);
    return table;
}

static int run_analyses(const CtArguments *arguments, GError **error)
{
    char *const *names = ct_arguments_operands(arguments);
    CtStyle style;
    if (names[0] && names[1])
        return ct_fail(error, CT_ERROR_USAGE, "name one analysis, or none to list them.");
    if (!ct_view_read_style(arguments, stdout, &style, error))
        return 0;
    style.top = 0;
    style.width = style.width ?: WIDTH_OFF_TERMINAL;
    g_autofree char *core_type = NULL;
    g_free(ct_analysis_split_name(names[0] ?: "", &core_type));
    const char *cpu = ct_arguments_value(arguments, "cpu", NULL);
    g_autoptr(CtCpuEvents) cpu_events = ct_cpu_events_new(cpu, core_type, false, error);
    if (cpu_events)
        ct_cpu_events_leave_out(cpu_events, ct_perf_lacks_generic);
    if (!cpu_events)
        return 0;
    g_autoptr(CtTable) table =
        names[0] ? describe(cpu_events, names[0], &style, error) : list_analyses(cpu_events, !cpu, &style);
    if (table && style.format == CT_FORMAT_TEXT)
        ct_render_text_notes(table->notes, &style, stdout);
    else if (table)
        ct_view_print(table, &style, stdout);
    return 0;
}

const CtCommand ct_analyses_command = {
    .name = "analyses",
    .topic = "analyses",
    .summary = "List the ready analyses that a CPU has the events for, or show one's formulas",
    .usage = "[NAME] [OPTIONS]",
    .examples = "  clocktick analyses\n"
                "  clocktick analyses stalls --cpu sandybridge\n"
                "  clocktick analyses ./mine.ini\n",
    .options = {analyses_options, ct_format_options},
    .run = run_analyses,
};

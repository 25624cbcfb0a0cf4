#include "base/error.h"
#include "cli/commands.h"
#include "cli/options/view_options.h"
#include "render/explanation.h"
#include "render/grid.h"
#include "render/prose.h"

static const CtOption explain_options[] = {
    {"cpu", 0, "MODEL", "As it is on another CPU: a name from 'events --cpus', or a CPU id"},
    {0},
};

/* An entry has too many members for a row, so each gets a table of them. */
static void print_upright(const CtTable *table, const CtStyle *style)
{
    for (guint r = 0; r < table->rows->len; r++) {
        const CtRow *row = table->rows->pdata[r];
        g_autoptr(CtGrid) grid = ct_grid_new();
        ct_grid_add_column(grid, ct_table_heading(table, 0)->name, CT_ALIGN_LEFT, 0);
        ct_grid_add_column(grid, row->labels[0].text, CT_ALIGN_LEFT, 2);
        for (guint i = 1; i < table->headings->len; i++) {
            g_autofree char *text = ct_label_to_string(&row->labels[i]);
            if (*text && !ct_table_heading(table, i)->not_in_text) {
                ct_grid_add_text(grid, ct_table_heading(table, i)->name);
                ct_grid_add_text(grid, text);
            }
        }
        ct_grid_print(grid, style, stdout);
    }
    ct_render_text_notes(table->notes, style, stdout);
}

static int run_explain(const CtArguments *arguments, GError **error)
{
    /* "Instructions Retired" works without its quotes. */
    g_autofree char *typed = g_strjoinv(" ", (char **)ct_arguments_operands(arguments));
    if (!*typed)
        return ct_fail(error, CT_ERROR_USAGE,
                       "name an event or a metric, as in 'clocktick explain cycles'. "
                       "'clocktick events' lists them.");
    CtStyle style;
    if (!ct_view_read_style(arguments, stdout, &style, error))
        return 0;
    g_autoptr(CtCatalogue) catalogue = ct_catalogue_open(error);
    if (!catalogue)
        return 0;
    const CtModel *model = ct_catalogue_model(catalogue, ct_arguments_value(arguments, "cpu", NULL), error);
    if (!model)
        return 0;
    g_autoptr(CtExplanation) explanation = ct_explanation_new(catalogue, model, typed, error);
    if (!explanation)
        return 0;
    if (style.format == CT_FORMAT_TEXT)
        ct_render_explanation(explanation, &style, stdout);
    else if (ct_style_is_markup(&style))
        print_upright(explanation->table, &style);
    else
        ct_view_print(explanation->table, &style, stdout);
    return 0;
}

const CtCommand ct_explain_command = {
    .name = "explain",
    .topic = "catalogue",
    .summary = "Say what an event or metric means, and which CPUs have it",
    .usage = "EVENT_OR_METRIC [OPTIONS]",
    .examples = "  clocktick explain cycles\n"
                "  clocktick explain CYCLE_ACTIVITY.STALLS_LDM_PENDING --cpu ivybridge\n"
                "  clocktick explain r60006a3 --cpu skylake\n",
    .options = {explain_options, ct_format_options},
    .run = run_explain,
};

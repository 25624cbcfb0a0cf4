#include "analysis/annotate/annotate.h"
#include "analysis/annotate/annotation.h"
#include "analysis/annotate/listing.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/options/view_options.h"
#include "render/annotation.h"

static const CtOption options[] = {
    {"function", 0, "NAME", "The function to show, which may be an inlined one (default: the hottest)"},
    {"symbol", 's', "NAME", NULL},
    {"stdio", 0, NULL, NULL},
    {"syntax", 0, "SYNTAX", "intel (default) or att"},
    {"sort", 0, "COLUMN", "The column that decides what is hot (default: the first)"},
    {"top", 0, "N", "Show the N hottest instructions in context; 0 shows all (default: 20 in text)"},
    {0},
};

/* perf takes a function where clocktick takes a file. */
static bool check_operand(const char *operand, GError **error)
{
    if (!operand || strpbrk(operand, "./") || g_file_test(operand, G_FILE_TEST_EXISTS))
        return true;
    return ct_fail(error, CT_ERROR_INPUT,
                   "there is no result file '%s'. For a function, put --function before it.", operand);
}

static int run_annotate(const CtArguments *arguments, GError **error)
{
    static const char *const syntaxes[] = {[CT_SYNTAX_INTEL] = "intel", [CT_SYNTAX_ATT] = "att", NULL};
    int syntax = CT_SYNTAX_INTEL;
    CtQuery query;
    CtStyle style;
    if (!ct_arguments_choice(arguments, "syntax", syntaxes, &syntax, error) ||
        !check_operand(ct_arguments_operands(arguments)[0], error) ||
        !ct_view_read_query(arguments, &query, error) ||
        !ct_view_read_style(arguments, stdout, &style, error))
        return 0;
    const char *function =
        ct_arguments_value(arguments, "function", ct_arguments_value(arguments, "symbol", NULL));
    g_autoptr(CtResults) results = ct_view_read_results(arguments);
    g_autoptr(CtAnnotation) annotation = ct_annotation_new(&query, results, function, syntax, error);
    if (!annotation)
        return 0;
    if (style.format == CT_FORMAT_TEXT) {
        ct_render_annotation(annotation, &style, stdout);
        return 0;
    }
    ct_listing_spell_rows(annotation);
    bool is_ranked = query.sort || (style.top_was_set && style.top > 0);
    if (!style.top_was_set)
        style.top = 0;
    if (!is_ranked || ct_table_sort(annotation->table, query.sort, error))
        ct_view_print(annotation->table, &style, stdout);
    return 0;
}

const CtCommand ct_annotate_command = {
    .name = "annotate",
    .topic = "annotate",
    .summary = "Show a function's source and assembly, with the cost of each instruction",
    .usage = "[FILE...] [OPTIONS]",
    .examples = "  clocktick annotate\n"
                "  clocktick annotate --function dynamics::advect --top 0\n"
                "  clocktick annotate --skid raw --syntax att\n",
    .options = {options, ct_filter_options, ct_column_options, ct_format_options},
    .run = run_annotate,
};

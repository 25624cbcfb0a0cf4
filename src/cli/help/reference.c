/* The manuals as man pages, and as docs/commands.md. */
#include "base/error.h"
#include "base/file.h"
#include "cli/commands.h"
#include "cli/help/manual.h"

/* clocktick's own comes first, and vtl's last. */
static GPtrArray *all_manuals(void)
{
    GPtrArray *manuals = g_ptr_array_new_with_free_func((GDestroyNotify)ct_manual_free);
    g_ptr_array_add(manuals, ct_manual_of(NULL));
    for (const CtCommand *const *command = ct_commands; *command; command++)
        g_ptr_array_add(manuals, ct_manual_of(*command));
    g_ptr_array_add(manuals, ct_manual_of_vtl());
    return manuals;
}

static GStrv lines_of(const char *text)
{
    g_autofree char *trimmed = g_strchomp(g_strdup(text));
    GStrv lines = g_strsplit(*trimmed ? trimmed : " ", "\n", -1);
    for (char **line = lines; *line; line++)
        g_strstrip(*line);
    return lines;
}

static char *escape_cell(const char *text, const char *special)
{
    GString *escaped = g_string_new(NULL);
    for (; *text; text++)
        g_string_append_printf(escaped, strchr(special, *text) ? "\\%c" : "%c", *text);
    return g_string_free(escaped, false);
}

static void print_markdown_heading(const CtManualEntry *first, FILE *out)
{
    if (*first->spelling != '-')
        fputs("\n| Command", out);
    else if (first->heading && *first->heading)
        fprintf(out, "\n| Option of %s", first->heading);
    else
        fputs("\n| Option", out);
    fputs(" | Meaning |\n|---|---|\n", out);
}

static void print_markdown_entries(const CtManual *manual, FILE *out)
{
    for (guint i = 0; i < manual->entries->len; i++) {
        const CtManualEntry *entry = &g_array_index(manual->entries, CtManualEntry, i);
        if (i == 0 || (entry->heading && *entry->heading))
            print_markdown_heading(entry, out);
        g_autofree char *value_name = escape_cell(entry->value_name ?: "", "|");
        g_autofree char *help = escape_cell(entry->help, "|*<");
        fprintf(out, "| `%s%s%s` | %s |\n", entry->spelling, *value_name ? " " : "", value_name, help);
    }
}

static void print_markdown(const CtManual *manual, FILE *out)
{
    fprintf(out, "\n## %s\n\n%s.", manual->name, manual->summary);
    if (manual->topic)
        fprintf(out, " See [%s](%s.md).", manual->topic, manual->topic);
    fputs("\n\n", out);
    g_auto(GStrv) forms = lines_of(manual->usage);
    for (char **form = forms; *form; form++)
        fprintf(out, "    %s%s%s\n", manual->name, **form ? " " : "", *form);
    print_markdown_entries(manual, out);
    fputs("\nExamples:\n\n", out);
    g_auto(GStrv) examples = lines_of(manual->examples);
    for (char **example = examples; *example; example++)
        fprintf(out, "    %s\n", *example);
    fprintf(out, "\nExit status: %s\n", manual->statuses);
}

void ct_manuals_print_markdown(FILE *out)
{
    fputs("# Command reference\n\n`make docs` writes this page from the commands' option tables, which also "
          "give `--help` and the man pages.\n",
          out);
    g_autoptr(GPtrArray) manuals = all_manuals();
    for (guint i = 0; i < manuals->len; i++)
        print_markdown(manuals->pdata[i], out);
}

/* Left alone, troff prints typographic forms of these characters, which a shell does not take. */
static void append_text(GString *page, const char *before, const char *text, const char *after)
{
    static const char *const escapes[G_MAXUINT8 + 1] = {
        ['-'] = "\\-",   ['\\'] = "\\e",  ['\''] = "\\(aq", ['"'] = "\\(dq",
        ['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti",
    };
    g_string_append(page, before);
    if (*text == '.')
        g_string_append(page, "\\&");
    for (; *text; text++)
        g_string_append_len(page, escapes[(guint8)*text] ?: text, escapes[(guint8)*text] ? -1 : 1);
    g_string_append(page, after);
}

static char *page_name(const CtManual *manual)
{
    return g_strdelimit(g_strdup(manual->name), " ", '-');
}

static void append_entries(GString *page, const CtManual *manual)
{
    for (guint i = 0; i < manual->entries->len; i++) {
        const CtManualEntry *entry = &g_array_index(manual->entries, CtManualEntry, i);
        bool is_option = *entry->spelling == '-';
        if (i == 0)
            g_string_append(page, is_option ? ".SH OPTIONS\n" : ".SH COMMANDS\n");
        if (is_option && entry->heading && *entry->heading)
            append_text(page, ".SS ", entry->heading, "\n");
        append_text(page, ".TP\n\\fB", entry->spelling, "\\fR");
        if (entry->value_name)
            append_text(page, " \\fI", entry->value_name, "\\fR");
        append_text(page, "\n", entry->help, "\n");
    }
}

static const char environment[] =
    ".SH ENVIRONMENT\n"
    ".TP\n.B CLOCKTICK_VIEW_BUDGET\nMultiplies the CPU time and memory that a view may take.\n"
    ".TP\n.B NO_COLOR\nUnless it is empty, turns off bold and colour.\n"
    ".TP\n.B TMPDIR\nWhere temporary files go.\n"
    ".TP\n.B XDG_DATA_HOME\nWhere imported event tables are kept, instead of \\(ti/.local/share.\n";

static char *man_page(const CtManual *manual, const GPtrArray *manuals)
{
    bool is_overview = manual == manuals->pdata[0];
    g_autofree char *name = page_name(manual);
    g_autofree char *title = g_ascii_strup(name, -1);
    GString *page = g_string_new(NULL);
    append_text(page, ".TH ", title,
                " 1 \"\" \"clocktick " CT_VERSION "\" \"clocktick manual\"\n.nh\n.ad l\n");
    append_text(page, ".SH NAME\n", name, " \\- ");
    g_string_append_c(page, g_ascii_tolower(*manual->summary));
    append_text(page, "", manual->summary + 1, "\n.SH SYNOPSIS\n");
    g_auto(GStrv) forms = lines_of(manual->usage);
    for (char **form = forms; *form; form++) {
        append_text(page, form == forms ? "\\fB" : ".br\n\\fB", manual->name, "\\fR");
        append_text(page, **form ? " " : "", *form, "\n");
    }
    append_text(page, ".SH DESCRIPTION\n", manual->summary, ".\n");
    append_text(page, "\\fBclocktick help ", manual->topic ?: "TOPIC",
                manual->topic ? "\\fR says more.\n" : "\\fR shows a page of the full manual.\n");
    append_entries(page, manual);
    append_text(page, ".SH EXIT STATUS\n", manual->statuses, "\n");
    g_string_append_printf(page, "%s.SH EXAMPLES\n.EX\n", is_overview ? environment : "");
    g_auto(GStrv) examples = lines_of(manual->examples);
    for (char **example = examples; *example; example++)
        append_text(page, "", *example, "\n");
    g_string_append(page, ".EE\n.SH SEE ALSO\n");
    for (guint i = is_overview, end = is_overview ? manuals->len : 1; i < end; i++) {
        g_autofree char *other = page_name(manuals->pdata[i]);
        append_text(page, ".BR ", other, i + 1 < end ? " (1),\n" : " (1)\n");
    }
    return g_string_free(page, false);
}

bool ct_manuals_write_man_pages(const char *folder, GError **error)
{
    g_autoptr(GPtrArray) manuals = all_manuals();
    for (guint i = 0; i < manuals->len; i++) {
        g_autofree char *name = page_name(manuals->pdata[i]);
        g_autofree char *path = g_strconcat(folder, "/", name, ".1", NULL);
        g_autofree char *page = man_page(manuals->pdata[i], manuals);
        char start[sizeof ".TH"] = {0};
        if (ct_file_start(path, start, sizeof start - 1) > 0 && !g_str_has_prefix(page, start))
            return ct_fail(error, CT_ERROR_USAGE, "%s is not a man page, and would be lost.", path);
        if (!g_file_set_contents(path, page, -1, error))
            return false;
    }
    return true;
}

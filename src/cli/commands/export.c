#include "cli/commands/export.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/notes.h"
#include "base/number.h"
#include "base/step.h"
#include "cli/commands.h"
#include "cli/options/earlier_export.h"
#include "cli/options/view_options.h"
#include "cli/process/job.h"
#include "cli/terminal/messages.h"
#include "render/export.h"

#define STANDARD_OUTPUT "-"

typedef enum {
    FORMAT_HTML,
    FORMAT_FOLDED,
    FORMAT_PPROF,
    FORMAT_PERFETTO,
    FORMAT_CALLGRIND,
    FORMAT_COUNT,
} Format;

static const char *const format_names[] = {"html", "folded", "pprof", "perfetto", "callgrind", NULL};

static const struct {
    CtExporter *write;
    bool (*wrote)(const char *path);
    const char *suffix;
    const char *viewer; /* what to do with the file */
    const char *refused[6];
    const char *why_refused;
} formats[FORMAT_COUNT] = {
    [FORMAT_HTML] = {ct_export_page,
                     ct_is_exported_page,
                     ".html",
                     "Open it in a browser; it needs no server or network.",
                     {"where", "time", "columns", "skid"},
                     "the page holds the whole run, and has its own controls"},
    [FORMAT_FOLDED] = {ct_export_folded,
                       ct_is_exported_folded,
                       ".folded",
                       "flamegraph.pl and speedscope read it.",
                       {"metric", "syntax", "analysis"},
                       "folded stacks hold only function names and one event"},
    [FORMAT_PPROF] = {ct_export_pprof,
                      ct_is_exported_pprof,
                      ".pb.gz",
                      "'go tool pprof' reads it.",
                      {"metric", "syntax", "analysis"},
                      "pprof holds only call stacks and events that add up"},
    [FORMAT_PERFETTO] = {ct_export_perfetto,
                         ct_is_exported_perfetto,
                         ".json",
                         "Perfetto's trace viewer opens it.",
                         {"where", "time", "skid", "syntax", "analysis"},
                         "the trace holds the phases and counters of the whole run"},
    [FORMAT_CALLGRIND] = {ct_export_callgrind,
                          ct_is_exported_callgrind,
                          ".callgrind",
                          "callgrind_annotate and KCachegrind open it.",
                          {"time", "metric", "syntax", "analysis"},
                          "its format holds the lines and calls of a whole run, and events that add up"},
};

static const CtOption export_options[] = {
    {"to", 0, "FORMAT",
     "html, folded, pprof, perfetto or callgrind (default: by the ending of OUT, or html)"},
    {"output", 'o', "OUT", "Where to write it, or - for standard output (clocktick.html, and so on)"},
    {"no-sources", 0, NULL, "Leave source text out of the page"},
    {"syntax", 0, "SYNTAX", "intel (default) or att, for the page's assembly"},
    {"columns", 0, "NAME,...", "The events to export, other than to html"},
    {"metric", 0, "NAME=FORMULA", "A further column for html and perfetto"},
    {0},
};

const CtOption ct_html_options[] = {
    {"html", 0, "FILE", "Also write a page to explore in a browser"},
    {0},
};

/* The stream that `path` is a name for, such as /dev/stdout, or NULL. */
static FILE *stream_of(const char *path)
{
    if (g_str_equal(path, STANDARD_OUTPUT) || ct_file_is_open_as(path, STDOUT_FILENO))
        return stdout;
    return ct_file_is_open_as(path, STDERR_FILENO) ? stderr : NULL;
}

static bool check_output(Format format, const char *path, GError **error)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (stream_of(path) || (exists && (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode))))
        return true;
    if (!*path || (exists && !S_ISREG(status.st_mode)))
        return ct_fail(error, CT_ERROR_USAGE,
                       "'%s' is not the name of a file. Give one, such as profile.html.", path);
    if (exists && status.st_size > 0 && !formats[format].wrote(path))
        return ct_fail(
            error, CT_ERROR_USAGE,
            "%s is not an earlier %s export, and would be lost. Remove it, or write to another file.", path,
            format_names[format]);
    g_autofree char *target = ct_file_target(path);
    g_autofree char *folder = g_path_get_dirname(target);
    return access(folder, W_OK | X_OK) == 0 || ct_fail_errno(error, "cannot write %s", path);
}

/* A file appears whole or not at all. It is private, like the result that it repeats. */
static bool save(const char *path, const char *bytes, size_t size, GError **error)
{
    FILE *stream = stream_of(path);
    if (stream) {
        fwrite(bytes, 1, size, stream);
        return true;
    }
    if (!g_file_test(path, G_FILE_TEST_EXISTS) || g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        g_autofree char *target = ct_file_target(path);
        return g_file_set_contents_full(target, bytes, (gssize)size, G_FILE_SET_CONTENTS_CONSISTENT,
                                        S_IRUSR | S_IWUSR, error);
    }
    FILE *device = fopen(path, "we");
    bool written = device && fwrite(bytes, 1, size, device) == size;
    return (device && fclose(device) == 0 && written) || ct_fail_errno(error, "cannot write %s", path);
}

/* `bytes` is all of the file. */
static bool deliver(Format format, const char *bytes, size_t size, const char *path, GError **error)
{
    /* Checked again, since a recorded program may have made a file of that name by now. */
    if (!check_output(format, path, error) || !save(path, bytes, size, error))
        return false;
    if (!stream_of(path)) {
        g_autofree char *full_path = g_canonicalize_filename(path, NULL);
        ct_say("wrote %s (%sB). %s", full_path, ct_format_number(size, CT_NUMBERS_SI).text,
               formats[format].viewer);
    }
    return true;
}

bool ct_check_page_output(const char *path, GError **error)
{
    return check_output(FORMAT_HTML, path, error);
}

bool ct_save_page(const char *page, const char *path, GError **error)
{
    return deliver(FORMAT_HTML, page, strlen(page), path, error);
}

static bool export_to(Format format, const CtExport *export, const char *path, GError **error)
{
    g_autofree char *bytes = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&bytes, &size);
    if (!memory)
        return ct_fail_errno(error, "cannot export");
    CtStep step = ct_step_begin("exporting");
    bool written = formats[format].write(export, memory, error);
    ct_step_end(&step);
    fclose(memory);
    if (written)
        ct_say_notes(export->notes);
    return written && deliver(format, bytes, size, path, error);
}

static bool check_page(const char *path, const char *result_path, GError **error)
{
    g_autofree char *page = g_canonicalize_filename(path, NULL);
    g_autofree char *result = g_canonicalize_filename(result_path, NULL);
    if (g_str_equal(page, result) || *path == '-')
        return ct_fail(error, CT_ERROR_USAGE,
                       "--html takes a file of its own, such as profile.html, not '%s'", path);
    return check_output(FORMAT_HTML, path, error);
}

static bool write_page(const CtArguments *arguments, const char *path, const char *result_path,
                       GError **error)
{
    uint64_t phases = 0;
    g_autoptr(CtResults) results = ct_results_new((const char *const[]){result_path, NULL}, NULL);
    g_autoptr(GPtrArray) notes = ct_notes_new();
    if (!ct_arguments_count(arguments, "phases", 1, G_MAXUINT, &phases, error))
        return false;
    CtExport export = {{.phases = phases, .analysis = ct_arguments_value(arguments, "analysis", NULL)},
                       results,
                       !ct_arguments_has(arguments, "no-sources"),
                       .notes = notes};
    return export_to(FORMAT_HTML, &export, path, error);
}

/* 0 if there is no such file. */
static ino_t inode_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

int ct_run_with_page(const CtCommand *command, const CtArguments *arguments, GError **error)
{
    const char *path = ct_arguments_value(arguments, "html", NULL);
    if (!path || !command->runs_program)
        return command->run(arguments, error);
    const char *result_path = ct_arguments_value(arguments, "output", ct_job_default_result());
    if (!check_page(path, result_path, error))
        return 0;
    /* A new result is renamed into place, so it is another file than one left by an earlier run. */
    ino_t earlier = inode_of(result_path);
    int status = command->run(arguments, error);
    if (*error || inode_of(result_path) == earlier || write_page(arguments, path, result_path, error))
        return status;
    g_prefix_error(error, "%s is saved, but its page is not: ", result_path);
    return 0;
}

/* Such a name promises something else than a page, so that no viewer would open one under it. */
static bool has_foreign_ending(const char *path)
{
    static const char *const endings[] = {".svg", ".png",   ".pdf", ".csv", ".txt",
                                          ".pb",  ".pprof", ".gz",  NULL};
    return g_strv_contains(endings, strrchr(path, '.') ?: "");
}

static bool read_format(const CtArguments *arguments, Format *format, GError **error)
{
    for (char *const *operand = ct_arguments_operands(arguments); *operand; operand++)
        if (g_str_has_suffix(*operand, formats[FORMAT_HTML].suffix))
            return ct_fail(error, CT_ERROR_USAGE, "'%s' is no result to read. To write it, put -o before it.",
                           *operand);
    const char *path = ct_arguments_value(arguments, "output", "");
    int chosen = FORMAT_HTML;
    for (int i = 0; i < FORMAT_COUNT; i++)
        if (g_str_has_suffix(path, formats[i].suffix))
            chosen = i;
    if (!ct_arguments_choice(arguments, "to", format_names, &chosen, error))
        return false;
    if (chosen == FORMAT_HTML && !ct_arguments_has(arguments, "to") && has_foreign_ending(path))
        return ct_fail(
            error, CT_ERROR_USAGE,
            "the ending of '%s' names no format that export writes. Give --to html, folded, pprof, "
            "perfetto or callgrind. "
            "The page holds a flame graph, and 'clocktick report --format csv' gives a table.",
            path);
    *format = chosen;
    for (const char *const *option = formats[chosen].refused; *option; option++)
        if (ct_arguments_has(arguments, *option))
            return ct_fail(error, CT_ERROR_USAGE, "--%s does not apply to %s: %s.", *option,
                           format_names[chosen], formats[chosen].why_refused);
    return true;
}

static int run_export(const CtArguments *arguments, GError **error)
{
    static const char *const syntaxes[] = {"intel", "att", NULL};
    Format format = FORMAT_HTML;
    CtQuery query;
    int syntax = CT_SYNTAX_INTEL;
    if (!read_format(arguments, &format, error) || !ct_view_read_query(arguments, &query, error) ||
        !ct_arguments_choice(arguments, "syntax", syntaxes, &syntax, error))
        return 0;
    query.omits_idle = false;
    g_autofree char *usual_path = g_strconcat("clocktick", formats[format].suffix, NULL);
    const char *path = ct_arguments_value(arguments, "output", usual_path);
    if (!check_output(format, path, error))
        return 0;
    g_autoptr(CtResults) results = ct_view_read_results(arguments);
    g_autoptr(GPtrArray) notes = ct_notes_new();
    CtExport export = {query, results, !ct_arguments_has(arguments, "no-sources"), syntax, notes};
    export_to(format, &export, path, error);
    return 0;
}

const CtCommand ct_export_command = {
    .name = "export",
    .topic = "export",
    .summary = "Write a page to explore in a browser, or a file for another viewer",
    .usage = "[FILE...] [--to FORMAT] [-o OUT] [OPTIONS]",
    .examples = "  clocktick export --to html -o profile.html\n"
                "  clocktick export --to folded --where phase=2 -o - | flamegraph.pl > flame.svg\n"
                "  clocktick export --to pprof -o profile.pb.gz\n"
                "  clocktick export --to callgrind -o model.callgrind\n"
                "  clocktick export rank-*.ctk --to perfetto -o trace.json\n",
    .options = {export_options, ct_analysis_options, ct_filter_options},
    .run = run_export,
};

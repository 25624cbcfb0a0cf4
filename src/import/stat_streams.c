#include "import/stat_streams.h"

#include <stdlib.h>
#include <string.h>

enum {
    LINE_LIMIT = 4096,
};

#define RANK "(?<rank>\\d{1,9})"
#define HOST "(?<host>[a-zA-Z][\\w.-]*)"
#define CTIME "\\w{3} \\w{3} [ \\d]\\d \\d\\d:\\d\\d:\\d\\d \\d{4}"

/* Open MPI and Hydra label whatever one read gave them, so their labels also fall inside lines. */
static const char *const patterns[CT_LABELS_NONE] = {
    [CT_LABELS_OPEN_MPI] =
        "(?:\\[?" CTIME "\\]?)?(?:\\[[\\w@.-]{1,99}," RANK "\\](?:\\[[\\w.:-]{1,99}\\])?)?<std(?:out|err)>:",
    [CT_LABELS_HYDRA] = "\\[" RANK "\\] ",
    [CT_LABELS_SLURM] = "^ *(?:" HOST " )?" RANK ":(?: |$)",
    [CT_LABELS_HOST] = "^" HOST ":(?: |$)",
    [CT_LABELS_TIME] = "^\\[?\\d{4}-\\d\\d-\\d\\d[T ]\\d\\d:\\d\\d:\\d\\d[\\d.,:+Z-]*\\]?(?: |$)",
};

typedef struct {
    CtStatStream stream;
    GString *open_line;
    guint open_number;
} Printer;

typedef struct {
    GPtrArray *printers;
    GHashTable *by_label;
    bool has_labels;
} Splitter;

static void clear_line(void *line)
{
    g_free(((CtStreamLine *)line)->text);
}

static void free_printer(void *data)
{
    Printer *printer = data;
    g_free(printer->stream.host);
    g_array_unref(printer->stream.lines);
    g_string_free(printer->open_line, TRUE);
    g_free(printer);
}

/* `label` is NULL for text that has none. */
static Printer *printer_of(Splitter *splitter, const GMatchInfo *label)
{
    g_autofree char *rank = label ? g_match_info_fetch_named(label, "rank") : NULL;
    g_autofree char *host = label ? g_match_info_fetch_named(label, "host") : NULL;
    g_autofree char *key = g_strconcat(rank ?: "", " ", host ?: "", NULL);
    Printer *printer = g_hash_table_lookup(splitter->by_label, key);
    if (printer)
        return printer;
    printer = g_new0(Printer, 1);
    printer->stream.rank = rank && *rank ? (int)strtol(rank, NULL, 10) : -1;
    printer->stream.host = host && *host ? g_strdup(host) : NULL;
    printer->stream.lines = g_array_new(FALSE, FALSE, sizeof(CtStreamLine));
    g_array_set_clear_func(printer->stream.lines, clear_line);
    printer->open_line = g_string_new(NULL);
    g_ptr_array_add(splitter->printers, printer);
    g_hash_table_insert(splitter->by_label, g_steal_pointer(&key), printer);
    return printer;
}

static void append(Printer *printer, const char *piece, gssize length, guint number)
{
    if (printer->open_line->len == 0)
        printer->open_number = number;
    g_string_append_len(printer->open_line, piece, length);
}

static void end_line(Printer *printer, bool is_unended)
{
    char *text = g_strstrip(printer->open_line->str);
    if (strlen(text) > LINE_LIMIT)
        *g_utf8_prev_char(text + LINE_LIMIT + 1) = '\0'; /* patterns need whole characters */
    if (*text) {
        CtStreamLine line = {g_strdup(text), printer->open_number, is_unended};
        g_array_append_val(printer->stream.lines, line);
    }
    g_string_truncate(printer->open_line, 0);
}

/* Gives each piece of a line to its printer, and returns the one that printed the line's end. */
static Printer *split_line(Splitter *splitter, const GRegex *pattern, const char *line, guint number)
{
    Printer *printer = NULL;
    int taken = 0;
    g_autoptr(GMatchInfo) label = NULL;
    bool found = pattern && strlen(line) <= LINE_LIMIT && g_regex_match(pattern, line, 0, &label);
    for (; found; found = g_match_info_next(label, NULL)) {
        int start, end;
        g_match_info_fetch_pos(label, 0, &start, &end);
        if (!printer && start > 0)
            break;
        if (printer)
            append(printer, line + taken, start - taken, number);
        printer = printer_of(splitter, label);
        taken = end;
        splitter->has_labels = true;
    }
    printer = printer ?: printer_of(splitter, NULL);
    append(printer, line + taken, -1, number);
    return printer;
}

GPtrArray *ct_stat_streams_split(const char *text, CtLabelStyle style)
{
    g_autoptr(GRegex) pattern = style == CT_LABELS_NONE ? NULL : g_regex_new(patterns[style], 0, 0, NULL);
    g_autoptr(GPtrArray) printers = g_ptr_array_new_with_free_func(free_printer);
    g_autoptr(GHashTable) by_label = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Splitter splitter = {printers, by_label};
    g_auto(GStrv) lines = g_strsplit_set(text, strchr(text, '\n') ? "\n" : "\r", -1);
    for (guint i = 0; lines[i]; i++) {
        Printer *printer = split_line(&splitter, pattern, lines[i], i + 1);
        if (lines[i + 1])
            end_line(printer, false);
    }
    for (guint i = 0; i < printers->len; i++)
        end_line(printers->pdata[i], true);
    return splitter.has_labels || !pattern ? g_steal_pointer(&printers) : NULL;
}

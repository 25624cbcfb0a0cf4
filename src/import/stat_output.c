/* Reads what `perf stat` printed. The program's own output may be mixed in, so each process's lines are
 * surveyed first, to learn which forms of count to expect. A count is either read or the file is refused. */
#include <math.h>

#include "base/error.h"
#include "base/text.h"
#include "import/input.h"
#include "import/stat_runs.h"
#include "import/stat_streams.h"

#define HEADING "Performance counter stats for "
#define APPENDED "# started on "

enum {
    SIZE_LIMIT_MIB = 256,
    SNIFFED_BYTES = 4096,
};

/* What a stream holds beyond doubt. */
typedef struct {
    bool has_heading;
    bool has_text;
    bool has_text_intervals;
    bool has_other_formats;
    char *separator;
} Survey;

typedef struct {
    const CtInput *input;
    CtStatParser *parser;
    CtStatRuns *runs;
    Survey survey;
    bool is_under_heading;
    bool follows_a_count;
} Reading;

static const CtStreamLine *line_at(const CtStatStream *stream, guint index)
{
    return &g_array_index(stream->lines, CtStreamLine, index);
}

/* False if the stream has nothing of perf's. The caller frees the separator. */
static bool survey_stream(CtStatParser *parser, const CtStatStream *stream, Survey *survey)
{
    *survey = (Survey){0};
    for (guint i = 0; i < stream->lines->len; i++) {
        const char *text = line_at(stream, i)->text;
        CtStatLine line;
        survey->has_heading |= g_str_has_prefix(text, HEADING);
        if (!ct_stat_parse_line(parser, text, &line) || !(line.is_certain || !isnan(line.time)))
            continue;
        survey->has_other_formats |= line.format != CT_STAT_TEXT;
        survey->has_text |= line.format == CT_STAT_TEXT;
        survey->has_text_intervals |= line.format == CT_STAT_TEXT && !isnan(line.time);
        if (*line.separator && !survey->separator)
            survey->separator = g_strdup(line.separator);
    }
    return survey->has_heading || survey->has_text || survey->has_other_formats;
}

static bool has_labelled_counts(CtStatParser *parser, const GPtrArray *streams, CtLabelStyle style)
{
    for (guint i = 0; i < streams->len; i++) {
        const CtStatStream *stream = streams->pdata[i];
        bool may_be_labelled =
            stream->rank >= 0 || stream->host || style == CT_LABELS_OPEN_MPI || style == CT_LABELS_TIME;
        Survey survey = {0};
        /* A program's "step 3: 12 cycles" looks labelled, but it has no heading. */
        bool found = may_be_labelled && survey_stream(parser, stream, &survey) &&
                     (survey.has_heading || survey.has_other_formats || survey.has_text_intervals);
        g_free(survey.separator);
        if (found)
            return true;
    }
    return false;
}

static GPtrArray *find_streams(CtStatParser *parser, GBytes *bytes)
{
    g_autofree char *valid = g_utf8_make_valid(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    const char *text = ct_text_after_mark(valid);
    for (CtLabelStyle style = 0; style < CT_LABELS_NONE; style++) {
        g_autoptr(GPtrArray) streams = ct_stat_streams_split(text, style);
        if (streams && has_labelled_counts(parser, streams, style))
            return g_steal_pointer(&streams);
    }
    return ct_stat_streams_split(text, CT_LABELS_NONE);
}

/* Lines such as "100 iterations" pass for text, so it is taken only where perf would have printed it. */
static bool expects_text(const Reading *reading)
{
    const Survey *survey = &reading->survey;
    if (survey->has_heading)
        return reading->is_under_heading;
    return survey->has_text && !survey->has_text_intervals && !survey->has_other_formats;
}

static bool is_perfs(const Reading *reading, const CtStatLine *line)
{
    if (!isnan(line->time))
        return true;
    if (line->format == CT_STAT_TEXT)
        return expects_text(reading);
    return line->is_certain || g_strcmp0(line->separator, reading->survey.separator) == 0;
}

static void take_heading(Reading *reading, const char *text)
{
    g_autofree char *command = g_strdup(text + strlen(HEADING));
    char *closing = strrchr(command, '\'');
    if (closing > command)
        *closing = '\0';
    ct_stat_runs_take_heading(reading->runs, command + (*command == '\''));
    reading->is_under_heading = true;
}

/* NULL, or why the file cannot be read. */
static const char *take_line(Reading *reading, const char *text)
{
    const Survey *survey = &reading->survey;
    CtStatContext context = {survey->separator ?: "", survey->has_text_intervals, expects_text(reading),
                             reading->follows_a_count};
    CtStatLine line;
    double seconds;
    reading->follows_a_count = false;
    if (g_str_has_prefix(text, HEADING)) {
        take_heading(reading, text);
        reading->follows_a_count = true;
    } else if (strstr(text, HEADING "'")) {
        return "what stands before perf's heading is no launcher's label that clocktick knows. Remove it "
               "from each line";
    } else if (g_str_has_prefix(text, APPENDED)) {
        ct_stat_runs_end(reading->runs);
    } else if (ct_stat_parse_elapsed(reading->parser, text, &seconds)) {
        if (survey->has_heading && !reading->is_under_heading)
            return "it ends a run that has no heading, so several processes wrote at once. Give each its own "
                   "perf stat -o FILE, or have the launcher label its lines";
        ct_stat_runs_take_elapsed(reading->runs, seconds);
        reading->is_under_heading = false;
    } else if (ct_stat_parse_line(reading->parser, text, &line)) {
        reading->follows_a_count = is_perfs(reading, &line);
        return reading->follows_a_count ? ct_stat_runs_take_count(reading->runs, &line) : NULL;
    } else if (ct_stat_looks_like_a_count(reading->parser, text, &context)) {
        return "it is not a whole count and an event, as perf prints them. Mend or delete the line";
    } else {
        bool continues_it = *text == '#' || (*context.separator && g_str_has_prefix(text, context.separator));
        reading->follows_a_count = context.follows_a_count && (continues_it || reading->is_under_heading);
    }
    return NULL;
}

static bool take_lines(Reading *reading, const CtStatStream *stream, CtWriter *writer, GError **error)
{
    const char *file = reading->input->name;
    for (guint i = 0; i < stream->lines->len; i++) {
        const CtStreamLine *line = line_at(stream, i);
        const char *problem = take_line(reading, line->text);
        if (problem) {
            g_autofree char *excerpt =
                g_utf8_substring(line->text, 0, MIN(80, g_utf8_strlen(line->text, -1)));
            return ct_fail(error, CT_ERROR_INPUT, "cannot read line %u of %s, '%s': %s.", line->number, file,
                           excerpt, problem);
        }
        if (line->is_unended && reading->follows_a_count) {
            ct_writer_add_note(writer, "%s ends in the middle of line %u, so it may be cut off.", file,
                               line->number);
            ct_stat_runs_mark_cut_off(reading->runs);
        }
    }
    ct_stat_runs_end(reading->runs);
    return true;
}

static bool refuse(const CtInput *input, const char *reason, GError **error)
{
    return ct_fail(error, CT_ERROR_INPUT,
                   "%s is not a clocktick result, a perf.data file or the output of perf stat: %s",
                   input->name, reason);
}

bool ct_stat_output_import(const CtInput *input, CtWriter *writer, GError **error)
{
    GBytes *bytes = input->parts->pdata[0];
    if (memchr(g_bytes_get_data(bytes, NULL), '\0', MIN(g_bytes_get_size(bytes), SNIFFED_BYTES)))
        return refuse(input,
                      "it does not start as perf.data does, and is not UTF-8 text. If it is compressed, "
                      "unpack it first.",
                      error);
    if (g_bytes_get_size(bytes) > (size_t)SIZE_LIMIT_MIB << 20)
        return ct_fail(error, CT_ERROR_INPUT,
                       "%s is over %d MiB, the limit for perf stat's output. Split it, or use a longer -I.",
                       input->name, SIZE_LIMIT_MIB);
    g_autoptr(CtStatParser) parser = ct_stat_parser_new();
    g_autoptr(GPtrArray) streams = find_streams(parser, bytes);
    guint events = 0;
    for (guint i = 0; i < streams->len; i++) {
        const CtStatStream *stream = streams->pdata[i];
        g_autoptr(CtStatRuns) runs =
            ct_stat_runs_new(writer, input->name, stream->host, stream->rank, &events);
        Reading reading = {input, parser, runs};
        survey_stream(parser, stream, &reading.survey);
        g_autofree char *separator = reading.survey.separator;
        if (!take_lines(&reading, stream, writer, error))
            return false;
    }
    return events > 0 ||
           refuse(input,
                  "no line holds a count and an event. perf stat writes to standard error: save "
                  "that with -o FILE, without --metric-only, and leave its numbers as they are.",
                  error);
}

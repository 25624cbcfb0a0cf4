/* Reads what `perf stat` printed. The program's own output may be mixed in, so the format is settled for the
 * whole file first, and where text has perf's heading only the lines under it are taken. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "import/perf_events.h"
#include "import/stat_line.h"

#define HEADING "Performance counter stats for "

enum {
    SIZE_LIMIT_MIB = 256,
    LINE_LIMIT = 4096,
    EVENT_LIMIT = 1 << 14,
    FRACTIONS = 100, /* perf prints Joules and MiB with two decimals */
};

typedef struct {
    CtId id;
    CtEvent event;
    double factor; /* from the number printed to the value stored */
    double coverage_sum;
    guint lines, counted_lines;
    bool is_unsupported;
} Counter;

typedef struct {
    const CtInput *input;
    CtWriter *writer;
    CtStatParser *parser;
    char **lines;
    CtStatFormat format;
    bool has_heading;
    bool has_intervals;
    CtRun run;
    CtId run_id;
    GStringChunk *strings;
    GPtrArray *counters;
    GHashTable *by_name;  /* Counter by "OCCURRENCE NAME" */
    GHashTable *names;    /* for ct_distinct_event_name */
    GHashTable *seen;     /* how often each "PLACE NAME" has come in this interval */
    GHashTable *threads;  /* ids by place */
    GArray *measurements; /* those without a time, which wait for the run's length */
    uint64_t start, end;  /* of this interval */
    guint unread, first_unread;
} Reading;

static void reading_clear(Reading *reading)
{
    ct_stat_parser_free(reading->parser);
    g_strfreev(reading->lines);
    g_string_chunk_free(reading->strings);
    g_ptr_array_unref(reading->counters);
    g_hash_table_unref(reading->by_name);
    g_hash_table_unref(reading->names);
    g_hash_table_unref(reading->seen);
    g_hash_table_unref(reading->threads);
    g_array_unref(reading->measurements);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reading, reading_clear)

static GHashTable *string_table(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static char **split_lines(GBytes *bytes)
{
    g_autofree char *text = g_utf8_make_valid(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    const char *start = ct_text_after_mark(text);
    char **lines = g_strsplit_set(start, strchr(start, '\n') ? "\n" : "\r", -1);
    for (char **line = lines; *line; line++)
        if (strlen(g_strstrip(*line)) > LINE_LIMIT)
            *g_utf8_prev_char(*line + LINE_LIMIT + 1) = '\0'; /* patterns need whole characters */
    return lines;
}

/* The strictest format that any line has. Lines such as "100 iterations" pass for text, so without perf's
 * heading or its times, text needs an event that perf is known to have. */
static bool choose_format(Reading *reading)
{
    for (char **text = reading->lines; *text; text++)
        reading->has_heading |= g_str_has_prefix(*text, HEADING);
    for (reading->format = reading->has_heading ? CT_STAT_TEXT : 0; reading->format < CT_STAT_FORMAT_COUNT;
         reading->format++) {
        CtStatLine line;
        for (char **text = reading->lines; *text; text++)
            if (ct_stat_parse_line(reading->parser, reading->format, *text, &line) &&
                (reading->has_heading || !isnan(line.time) || line.is_certain)) {
                reading->has_intervals = !isnan(line.time);
                return true;
            }
    }
    return false;
}

static Counter *add_counter(Reading *reading, const CtStatLine *line)
{
    Counter *counter = g_new0(Counter, 1);
    /* Old versions print the clocks' milliseconds without a unit. */
    bool in_ms = g_ascii_strncasecmp(line->unit, "msec", strlen("msec")) == 0 ||
                 (!*line->unit && (g_str_has_prefix(line->event, "task-clock") ||
                                   g_str_has_prefix(line->event, "cpu-clock")));
    bool has_fractions = !in_ms && *line->unit && !g_str_equal(line->unit, "ns");
    counter->factor = in_ms ? CT_NS_PER_MS : has_fractions ? FRACTIONS : 1;
    counter->event = (CtEvent){
        .run = reading->run_id,
        .name = ct_distinct_event_name(line->event, reading->names, reading->writer),
        .encoding = "",
        .unit = in_ms         ? "ns"
                : *line->unit ? g_string_chunk_insert(reading->strings, line->unit)
                              : "events",
        .scale = has_fractions ? 1.0 / FRACTIONS : 1,
        .method = CT_METHOD_COUNTED,
    };
    counter->id = ct_writer_add_event(reading->writer, &counter->event);
    g_ptr_array_add(reading->counters, counter);
    return counter;
}

/* NULL past the limit. */
static Counter *counter_for(Reading *reading, const CtStatLine *line)
{
    char *spot = g_strconcat(line->place, " ", line->event, NULL);
    guint occurrence = GPOINTER_TO_UINT(g_hash_table_lookup(reading->seen, spot)) + 1;
    g_hash_table_insert(reading->seen, spot, GUINT_TO_POINTER(occurrence));
    g_autofree char *key = g_strdup_printf("%u %s", occurrence, line->event);
    Counter *counter = g_hash_table_lookup(reading->by_name, key);
    if (!counter && reading->counters->len < EVENT_LIMIT) {
        counter = add_counter(reading, line);
        g_hash_table_insert(reading->by_name, g_steal_pointer(&key), counter);
    }
    return counter;
}

static CtId thread_for(Reading *reading, const char *place, const char *dash)
{
    CtId id = GPOINTER_TO_UINT(g_hash_table_lookup(reading->threads, place));
    if (!id) {
        g_autofree char *name = g_strndup(place, dash - place);
        CtThread thread = {reading->run_id, -1, strtol(dash + 1, NULL, 10), "[unknown]", name};
        id = ct_writer_add_thread(reading->writer, &thread);
        g_hash_table_insert(reading->threads, g_strdup(place), GUINT_TO_POINTER(id));
    }
    return id;
}

static void locate(Reading *reading, const char *place, CtMeasurement *measurement)
{
    const char *dash = strrchr(place, '-');
    if (dash && g_ascii_isdigit(dash[1]))
        measurement->thread = thread_for(reading, place, dash);
    else if (g_str_has_prefix(place, "CPU"))
        measurement->cpu = strtoul(place + strlen("CPU"), NULL, 10) + 1;
    else if (*place == 'S')
        measurement->socket = strtoul(place + 1, NULL, 10) + 1;
}

static uint64_t nanoseconds(double seconds)
{
    return llround(MIN(seconds, G_MAXINT32) * CT_NS_PER_SECOND);
}

/* False if it is past a limit. */
static bool take_count(Reading *reading, const CtStatLine *line)
{
    bool is_timed = !isnan(line->time);
    if (!is_timed && (reading->has_intervals || reading->end > 0)) /* such as --summary's sums of them */
        return true;
    if (is_timed && nanoseconds(line->time) != reading->end) {
        reading->start = MIN(reading->end, nanoseconds(line->time));
        reading->end = nanoseconds(line->time);
        g_hash_table_remove_all(reading->seen);
    }
    Counter *counter = counter_for(reading, line);
    if (!counter || line->value * counter->factor > G_MAXINT64)
        return false;
    counter->lines++;
    counter->coverage_sum += MIN(line->coverage, 1);
    counter->is_unsupported |= line->is_unsupported;
    if (isnan(line->value))
        return true;
    counter->counted_lines++;
    CtMeasurement measurement = {counter->id, reading->end, reading->end - reading->start,
                                 llroundl(line->value * counter->factor)};
    locate(reading, line->place, &measurement);
    if (is_timed)
        ct_writer_add_measurement(reading->writer, &measurement);
    else
        g_array_append_val(reading->measurements, measurement);
    if (!is_timed && !reading->run.duration && g_str_has_prefix(line->event, "duration_time"))
        reading->run.duration = measurement.value;
    return true;
}

static void take_heading(Reading *reading, const char *text)
{
    g_autofree char *command = g_strdup(text + strlen(HEADING));
    char *closing = strrchr(command, '\'');
    if (closing > command)
        *closing = '\0';
    reading->run.command = g_string_chunk_insert(reading->strings, command + (*command == '\''));
}

static void take_lines(Reading *reading)
{
    bool in_block = !reading->has_heading;
    for (char **text = reading->lines; *text; text++) {
        CtStatLine line;
        double seconds;
        bool understood = true;
        if (g_str_has_prefix(*text, HEADING)) {
            take_heading(reading, *text);
            in_block = true;
        } else if (ct_stat_parse_elapsed(reading->parser, *text, &seconds)) {
            reading->run.duration = nanoseconds(seconds);
            in_block = false;
        } else if (ct_stat_parse_line(reading->parser, reading->format, *text, &line)) {
            understood = (!in_block && isnan(line.time)) || take_count(reading, &line);
        } else {
            understood = !in_block || !ct_stat_looks_like_a_count(reading->parser, *text);
        }
        if (!understood && reading->unread++ == 0)
            reading->first_unread = text - reading->lines + 1;
        if (in_block && **text && !text[1])
            ct_writer_add_note(reading->writer, "%s ends in the middle of line %td, so it may be cut off.",
                               reading->input->name, text - reading->lines + 1);
    }
}

static void finish_counter(const Reading *reading, Counter *counter)
{
    CtEvent *event = &counter->event;
    event->coverage = counter->counted_lines ? counter->coverage_sum / counter->lines : 0;
    if (counter->counted_lines && event->coverage < 1)
        event->method = CT_METHOD_SCALED;
    ct_writer_update_event(reading->writer, counter->id, event);
    if (!counter->counted_lines)
        ct_writer_add_note(reading->writer, "%s is missing: perf says that it was %s.", event->name,
                           counter->is_unsupported ? "not supported on that machine" : "not counted");
}

static void finish(Reading *reading)
{
    CtRun *run = &reading->run;
    run->duration = reading->end ?: run->duration;
    ct_writer_update_run(reading->writer, reading->run_id, run);
    for (guint i = 0; reading->end == 0 && i < reading->measurements->len; i++) {
        CtMeasurement *measurement = &g_array_index(reading->measurements, CtMeasurement, i);
        measurement->time = measurement->span = run->duration;
        ct_writer_add_measurement(reading->writer, measurement);
    }
    for (guint i = 0; i < reading->counters->len; i++)
        finish_counter(reading, reading->counters->pdata[i]);
    if (run->duration == 0)
        ct_writer_add_note(
            reading->writer,
            "%s does not say how long the run took, so it gives no rates. With -x or -j, count "
            "duration_time too.",
            reading->input->name);
    if (reading->unread > 0)
        ct_writer_add_note(
            reading->writer, "Line %u of %s could not be read as a count, and is left out%s: %.80s",
            reading->first_unread, reading->input->name, reading->unread > 1 ? ", as are others" : "",
            reading->lines[reading->first_unread - 1]);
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
    if (memchr(g_bytes_get_data(bytes, NULL), '\0', MIN(g_bytes_get_size(bytes), LINE_LIMIT)))
        return refuse(input,
                      "it does not start as perf.data does, and is not UTF-8 text. If it is compressed, "
                      "unpack it first.",
                      error);
    if (g_bytes_get_size(bytes) > (size_t)SIZE_LIMIT_MIB << 20)
        return ct_fail(error, CT_ERROR_INPUT,
                       "%s is over %d MiB, the limit for perf stat's output. Split it, or use a longer -I.",
                       input->name, SIZE_LIMIT_MIB);
    g_auto(Reading) reading = {
        .input = input,
        .writer = writer,
        .parser = ct_stat_parser_new(),
        .lines = split_lines(bytes),
        .run = {"perf stat", "an unknown host", "", "", "", "", CT_VERSION, .rank = -1, .exit_status = -1,
                .complete = true},
        .strings = g_string_chunk_new(1024),
        .counters = g_ptr_array_new_with_free_func(g_free),
        .by_name = string_table(),
        .names = string_table(),
        .seen = string_table(),
        .threads = string_table(),
        .measurements = g_array_new(false, false, sizeof(CtMeasurement)),
    };
    reading.run_id = ct_writer_add_run(writer, &reading.run);
    if (choose_format(&reading))
        take_lines(&reading);
    if (reading.counters->len == 0)
        return refuse(input,
                      "no line holds a count and an event. perf stat writes to standard error: save "
                      "that with -o FILE, without --metric-only, and leave its numbers as they are.",
                      error);
    finish(&reading);
    return true;
}

#include "import/stat_runs.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "import/perf_events.h"

enum {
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

/* A run's first row is the first of each interval, of a summary, and of the same command run again. */
typedef struct {
    char *row; /* "PLACE NAME" */
    long double sum;
    guint lines;
    bool is_scaled;
} FirstRow;

typedef struct {
    CtId id;
    CtRun header;
    GPtrArray *counters;
    GHashTable *by_name;  /* Counter by "OCCURRENCE NAME" */
    GHashTable *seen;     /* how often each "PLACE NAME" has come in this interval */
    GHashTable *threads;  /* ids by place */
    GArray *measurements; /* those without a time, which wait for the run's length */
    FirstRow first;
    CtStatFormat format;
    bool has_heading;
    bool has_intervals;
    bool is_in_summary;
    guint lengths;       /* how many duration_time rows it has */
    uint64_t start, end; /* of this interval */
} Run;

struct CtStatRuns {
    CtWriter *writer;
    const char *file;
    guint *events;
    CtRun next; /* what is known of the next run */
    bool has_heading;
    GStringChunk *strings;
    GHashTable *names; /* for ct_distinct_event_name */
    Run *run;          /* or NULL between runs */
};

static GHashTable *string_table(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static uint64_t nanoseconds(double seconds)
{
    return llround(MIN(seconds, G_MAXINT32) * CT_NS_PER_SECOND);
}

static void run_free(Run *run)
{
    g_ptr_array_unref(run->counters);
    g_hash_table_unref(run->by_name);
    g_hash_table_unref(run->seen);
    g_hash_table_unref(run->threads);
    g_array_unref(run->measurements);
    g_free(run->first.row);
    g_free(run);
}

CtStatRuns *ct_stat_runs_new(CtWriter *writer, const char *file, const char *host, int rank, guint *events)
{
    CtStatRuns *runs = g_new(CtStatRuns, 1);
    *runs = (CtStatRuns){
        .writer = writer,
        .file = file,
        .next = {"perf stat", host ?: "an unknown host", "", "", "", "", CT_VERSION, .rank = rank,
                 .exit_status = -1, .complete = true},
        .strings = g_string_chunk_new(1024),
        .names = string_table(),
    };
    runs->events = events;
    return runs;
}

void ct_stat_runs_free(CtStatRuns *runs)
{
    g_clear_pointer(&runs->run, run_free);
    g_string_chunk_free(runs->strings);
    g_hash_table_unref(runs->names);
    g_free(runs);
}

static void begin_run(CtStatRuns *runs, const CtStatLine *line, const char *row)
{
    runs->run = g_new(Run, 1);
    *runs->run = (Run){
        .id = ct_writer_add_run(runs->writer, &runs->next),
        .header = runs->next,
        .counters = g_ptr_array_new_with_free_func(g_free),
        .by_name = string_table(),
        .seen = string_table(),
        .threads = string_table(),
        .measurements = g_array_new(FALSE, FALSE, sizeof(CtMeasurement)),
        .first = {g_strdup(row)},
        .format = line->format,
        .has_heading = runs->has_heading,
        .has_intervals = !isnan(line->time),
    };
    runs->has_heading = false;
    runs->next.command = "perf stat";
}

static void finish_counter(CtWriter *writer, Counter *counter)
{
    CtEvent *event = &counter->event;
    event->coverage = counter->counted_lines ? counter->coverage_sum / counter->lines : 0;
    if (counter->counted_lines && event->coverage < 1)
        event->method = CT_METHOD_SCALED;
    ct_writer_update_event(writer, counter->id, event);
    if (!counter->counted_lines)
        ct_writer_add_note(writer, "%s is missing: perf says that it was %s.", event->name,
                           counter->is_unsupported ? "not supported on that machine" : "not counted");
}

void ct_stat_runs_mark_cut_off(CtStatRuns *runs)
{
    if (runs->run)
        ct_writer_mark_partial(runs->writer, runs->run->id, "perf's file may be cut off");
}

void ct_stat_runs_end(CtStatRuns *runs)
{
    Run *run = runs->run;
    if (!run)
        return;
    uint64_t duration = run->has_intervals ? run->end : run->header.duration;
    run->header.duration = duration;
    ct_writer_update_run(runs->writer, run->id, &run->header);
    for (guint i = 0; i < run->measurements->len; i++) {
        CtMeasurement *measurement = &g_array_index(run->measurements, CtMeasurement, i);
        measurement->time = measurement->span = duration;
        ct_writer_add_measurement(runs->writer, measurement);
    }
    for (guint i = 0; i < run->counters->len; i++)
        finish_counter(runs->writer, run->counters->pdata[i]);
    if (duration == 0)
        ct_writer_add_note(runs->writer,
                           "%s does not say how long the run took, so it gives no rates. With -x or -j, "
                           "count duration_time too.",
                           runs->file);
    if (__builtin_add_overflow(run->header.started, duration, &runs->next.started))
        runs->next.started = run->header.started;
    g_clear_pointer(&runs->run, run_free);
}

void ct_stat_runs_take_heading(CtStatRuns *runs, const char *command)
{
    if (runs->run && !runs->run->has_intervals)
        ct_stat_runs_end(runs);
    runs->next.command = g_string_chunk_insert(runs->strings, command);
    runs->has_heading = true;
}

void ct_stat_runs_take_elapsed(CtStatRuns *runs, double seconds)
{
    if (runs->run)
        runs->run->header.duration = nanoseconds(seconds);
    ct_stat_runs_end(runs);
}

static Counter *add_counter(CtStatRuns *runs, const CtStatLine *line)
{
    Counter *counter = g_new0(Counter, 1);
    /* Old versions print the clocks' milliseconds without a unit. */
    bool is_clock = g_str_has_prefix(line->event, "task-clock") || g_str_has_prefix(line->event, "cpu-clock");
    bool in_ms = *line->unit ? g_ascii_strncasecmp(line->unit, "msec", strlen("msec")) == 0 : is_clock;
    bool has_fractions = !in_ms && *line->unit && !g_str_equal(line->unit, "ns");
    const char *unit = *line->unit ? g_string_chunk_insert(runs->strings, line->unit) : "events";
    counter->factor = in_ms ? CT_NS_PER_MS : has_fractions ? FRACTIONS : 1;
    counter->event = (CtEvent){
        .run = runs->run->id,
        .name = ct_distinct_event_name(line->event, runs->names, runs->writer),
        .encoding = "",
        .unit = in_ms ? "ns" : unit,
        .scale = has_fractions ? 1.0 / FRACTIONS : 1,
        .method = CT_METHOD_COUNTED,
    };
    counter->id = ct_writer_add_event(runs->writer, &counter->event);
    g_ptr_array_add(runs->run->counters, counter);
    ++*runs->events;
    return counter;
}

/* NULL past the limit. */
static Counter *counter_for(CtStatRuns *runs, const CtStatLine *line, const char *row)
{
    Run *run = runs->run;
    guint occurrence = GPOINTER_TO_UINT(g_hash_table_lookup(run->seen, row)) + 1;
    g_hash_table_insert(run->seen, g_strdup(row), GUINT_TO_POINTER(occurrence));
    g_autofree char *key = g_strdup_printf("%u %s", occurrence, line->event);
    Counter *counter = g_hash_table_lookup(run->by_name, key);
    if (!counter && *runs->events < CT_STAT_EVENT_LIMIT) {
        counter = add_counter(runs, line);
        g_hash_table_insert(run->by_name, g_steal_pointer(&key), counter);
    }
    return counter;
}

static CtId thread_for(CtStatRuns *runs, const char *place, const char *dash)
{
    CtId id = GPOINTER_TO_UINT(g_hash_table_lookup(runs->run->threads, place));
    if (!id) {
        g_autofree char *name = g_strndup(place, dash - place);
        CtThread thread = {runs->run->id, -1, strtol(dash + 1, NULL, 10), "[unknown]", name};
        id = ct_writer_add_thread(runs->writer, &thread);
        g_hash_table_insert(runs->run->threads, g_strdup(place), GUINT_TO_POINTER(id));
    }
    return id;
}

static void locate(CtStatRuns *runs, const char *place, CtMeasurement *measurement)
{
    const char *dash = strrchr(place, '-');
    if (dash && g_ascii_isdigit(dash[1]))
        measurement->thread = thread_for(runs, place, dash);
    else if (g_str_has_prefix(place, "CPU"))
        measurement->cpu = strtoul(place + strlen("CPU"), NULL, 10) + 1;
    else if (*place == 'S')
        measurement->socket = strtoul(place + 1, NULL, 10) + 1;
}

/* perf scales a multiplexed count over the whole run, so only other sums can be checked. */
static bool starts_summary(const Run *run, const CtStatLine *line, const char *row)
{
    const FirstRow *first = &run->first;
    if (!g_str_equal(row, first->row) || line->format != run->format)
        return false;
    long double rounding = (long double)(first->lines + 1) / FRACTIONS;
    return first->is_scaled || isnan(line->value) || fabsl(line->value - first->sum) <= rounding;
}

static bool starts_another_run(const Run *run, const CtStatLine *line, const char *row)
{
    bool is_timed = !isnan(line->time);
    if (line->format != run->format || is_timed != run->has_intervals || run->is_in_summary)
        return true;
    if (is_timed)
        return nanoseconds(line->time) < run->end;
    return !run->has_heading && g_str_equal(row, run->first.row);
}

/* True if the line only sums up the intervals before it. */
static bool skip_summary(CtStatRuns *runs, const CtStatLine *line, const char *row)
{
    Run *run = runs->run;
    if (!run || !run->has_intervals || !isnan(line->time))
        return false;
    if (run->is_in_summary)
        return !g_str_equal(row, run->first.row) && g_hash_table_contains(run->seen, row);
    run->is_in_summary = starts_summary(run, line, row);
    if (run->is_in_summary && runs->has_heading)
        run->header.command = runs->next.command;
    return run->is_in_summary;
}

static void follow_time(Run *run, const CtStatLine *line, const char *row)
{
    if (run->has_intervals && nanoseconds(line->time) != run->end) {
        run->start = run->end;
        run->end = nanoseconds(line->time);
        g_hash_table_remove_all(run->seen);
    }
    if (g_str_equal(row, run->first.row) && !g_hash_table_contains(run->seen, row) && !isnan(line->value)) {
        run->first.sum += line->value;
        run->first.lines++;
        run->first.is_scaled |= line->coverage < 1;
    }
}

static void add_measurement(CtStatRuns *runs, const CtStatLine *line, const Counter *counter)
{
    Run *run = runs->run;
    CtMeasurement measurement = {counter->id, run->end, run->end - run->start,
                                 llroundl(line->value * counter->factor)};
    locate(runs, line->place, &measurement);
    if (run->has_intervals) {
        ct_writer_add_measurement(runs->writer, &measurement);
        return;
    }
    g_array_append_val(run->measurements, measurement);
    /* Two different lengths mean two runs, and nothing says which rows are whose. */
    if (g_str_has_prefix(line->event, "duration_time")) {
        bool agrees = run->lengths++ == 0 || run->header.duration == (uint64_t)measurement.value;
        run->header.duration = agrees ? measurement.value : 0;
    }
}

const char *ct_stat_runs_take_count(CtStatRuns *runs, const CtStatLine *line)
{
    g_autofree char *row = g_strconcat(line->place, " ", line->event, NULL);
    if (skip_summary(runs, line, row))
        return NULL;
    if (runs->run && starts_another_run(runs->run, line, row))
        ct_stat_runs_end(runs);
    if (!runs->run)
        begin_run(runs, line, row);
    follow_time(runs->run, line, row);
    Counter *counter = counter_for(runs, line, row);
    if (!counter)
        return "the file has over 16,384 events, the limit";
    if (line->value * counter->factor > G_MAXINT64)
        return "its count does not fit in 63 bits";
    counter->lines++;
    counter->coverage_sum += MIN(line->coverage, 1);
    counter->is_unsupported |= line->is_unsupported;
    if (!isnan(line->value)) {
        counter->counted_lines++;
        add_measurement(runs, line, counter);
    }
    return NULL;
}

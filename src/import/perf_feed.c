#include "import/perf_feed.h"

#include <stdio.h>

#include "base/number.h"
#include "collect/perf/registers.h"
#include "import/binaries.h"
#include "import/perf_events.h"

static const uint64_t FLUSH_INTERVAL = 1000000000;

typedef struct {
    CtId id; /* 0 if it is left out */
    CtEvent event;
} Column;

/* A counter that samples read. An inherited one counts for each thread by itself. */
typedef struct {
    uint64_t id;
    int32_t tid;
    uint64_t value;
} Counter;

struct CtPerfFeed {
    const CtPerfHeader *header;
    CtWriter *writer;
    CtArch arch;
    CtImageFinder *finder;
    CtIngest *ingest;
    GStringChunk *strings;
    GHashTable *names;
    CtRun run;
    CtId run_id;
    Column *columns;      /* by the event's index */
    GHashTable *counters; /* a set of Counter */
    uint64_t origin, latest, flushed;
    uint64_t samples, guest_samples, lost, dropped;
};

static guint hash_counter(const void *key)
{
    const Counter *counter = key;
    return counter->id * 31 + counter->tid;
}

static gboolean same_counter(const void *left, const void *right)
{
    const Counter *a = left, *b = right;
    return a->id == b->id && a->tid == b->tid;
}

static CtArch arch_of(const char *machine)
{
    if (g_strcmp0(machine, "x86_64") == 0)
        return CT_ARCH_X86_64;
    return g_strcmp0(machine, "aarch64") == 0 ? CT_ARCH_AARCH64 : CT_ARCH_UNKNOWN;
}

/* perf's "GenuineIntel,6,58,9" is the event tables' "GenuineIntel-6-3A-9". */
static char *cpu_id_of(const char *recorded)
{
    g_auto(GStrv) parts = g_strsplit(recorded, ",", -1);
    if (g_strv_length(parts) != 4)
        return g_strdup(recorded);
    return g_strdup_printf("%s-%s-%X-%X", parts[0], parts[1], (unsigned)g_ascii_strtoull(parts[2], NULL, 10),
                           (unsigned)g_ascii_strtoull(parts[3], NULL, 10));
}

static void add_run(CtPerfFeed *feed)
{
    const CtPerfHeader *header = feed->header;
    g_autofree char *cpu_id = cpu_id_of(header->cpu_id ?: "");
    feed->run = (CtRun){
        .command = header->command ?: "perf record",
        .host = header->host ?: "an unknown host",
        .kernel = header->kernel ?: "",
        .cpu_name = header->cpu_name ?: "",
        .cpu_id = g_string_chunk_insert(feed->strings, cpu_id),
        .version = CT_VERSION,
        .rank = -1,
        .exit_status = -1,
        .complete = true,
    };
    feed->run_id = ct_writer_add_run(feed->writer, &feed->run);
}

static bool has_stacks(const struct perf_event_attr *attr)
{
    return attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
}

/* True if any of them has call stacks. */
static bool add_events(CtPerfFeed *feed)
{
    bool stacks = false;
    for (guint i = 0; i < feed->header->events->len; i++) {
        const CtPerfEvent *event = feed->header->events->pdata[i];
        Column *column = &feed->columns[i];
        if (!ct_perf_event_is_sampled(event, feed->writer))
            continue;
        column->event = ct_perf_event_describe(event, feed->arch, feed->strings);
        column->event.run = feed->run_id;
        column->event.name = ct_distinct_event_name(column->event.name, feed->names, feed->writer);
        column->id = ct_writer_add_event(feed->writer, &column->event);
        stacks |= has_stacks(&event->attr);
        if (has_stacks(&event->attr) && !(event->attr.sample_type & PERF_SAMPLE_STACK_USER))
            ct_writer_add_note_about(
                feed->writer, (CtSubject){CT_TOPIC_STACKS},
                "The call stacks come from frame pointers, so code built without those hides "
                "its callers. 'perf record --call-graph dwarf' does not need them.");
    }
    return stacks;
}

CtPerfFeed *ct_perf_feed_new(const CtInput *input, const CtPerfHeader *header, CtWriter *writer)
{
    CtPerfFeed *feed = g_new(CtPerfFeed, 1);
    *feed = (CtPerfFeed){
        .header = header,
        .writer = writer,
        .arch = arch_of(header->machine),
        .strings = g_string_chunk_new(1024),
        .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .columns = g_new0(Column, header->events->len),
        .counters = g_hash_table_new_full(hash_counter, same_counter, g_free, NULL),
    };
    add_run(feed);
    feed->finder = ct_binaries_new(input, header, feed->arch);
    feed->ingest = ct_ingest_new(writer, &(CtIngestOptions){.run = feed->run_id,
                                                            .arch = feed->arch,
                                                            .finder = feed->finder,
                                                            .stacks = add_events(feed),
                                                            .sources = input->options->sources,
                                                            .source_path = input->options->source_path});
    ct_ingest_start(feed->ingest, G_MAXINT64 / 2); /* a JIT's map is finished, so all of it applies */
    return feed;
}

void ct_perf_feed_free(CtPerfFeed *feed)
{
    ct_ingest_free(feed->ingest);
    ct_binaries_free(feed->finder);
    g_hash_table_unref(feed->counters);
    g_hash_table_unref(feed->names);
    g_string_chunk_free(feed->strings);
    g_free(feed->columns);
    g_free(feed);
}

static void add_sample(CtPerfFeed *feed, const CtPerfEvent *event, CtRawSample *raw)
{
    raw->event = feed->columns[event->index].id;
    if (!raw->event)
        return;
    feed->samples++;
    ct_ingest_sample(feed->ingest, raw);
}

/* The sample holds the running totals of its group. Each member gets what it has counted since the last. */
static void add_readings(CtPerfFeed *feed, const CtPerfEvent *leader, const CtRecordSample *sample,
                         CtRawSample raw)
{
    for (size_t i = 0; i < sample->reading_count; i++) {
        CtReading reading = ct_record_reading(sample, leader->attr.read_format, i);
        const CtPerfEvent *member = ct_perf_header_event(feed->header, reading.id);
        Counter key = {reading.id, leader->attr.inherit ? raw.tid : 0};
        Counter *counter = g_hash_table_lookup(feed->counters, &key);
        if (!counter)
            g_hash_table_add(feed->counters, counter = g_memdup2(&key, sizeof key));
        raw.period = reading.value > counter->value ? reading.value - counter->value : 0;
        counter->value = reading.value;
        if (member && raw.period > 0)
            add_sample(feed, member, &raw);
    }
}

static int32_t socket_of(const CtPerfHeader *header, int32_t cpu)
{
    int32_t socket = (guint)cpu < header->sockets->len ? g_array_index(header->sockets, int32_t, cpu) : -1;
    return CLAMP(socket, -1, G_MAXINT16);
}

static void feed_sample(CtPerfFeed *feed, const CtPerfEvent *event, const CtRecord *record)
{
    const CtRecordSample *sample = &record->sample;
    const struct perf_event_attr *attr = &event->attr;
    CtRawRegisters registers;
    bool unwinds = attr->sample_type & PERF_SAMPLE_STACK_USER && feed->arch != CT_ARCH_UNKNOWN &&
                   ct_registers_decode(feed->arch, sample, &registers);
    CtRawSample raw = {
        .time = feed->latest - feed->origin,
        .period = sample->period,
        .pid = record->pid,
        .tid = record->tid,
        .cpu = CLAMP(record->cpu, -1, G_MAXINT16),
        .socket = socket_of(feed->header, record->cpu),
        .address = sample->in_guest ? 0 : sample->address,
        .in_kernel = sample->in_kernel,
        .precise =
            sample->exact || (feed->columns[event->index].event.skid == CT_SKID_NONE && !attr->precise_ip),
        .registers = unwinds ? &registers : NULL,
        .stack = sample->stack,
        .stack_size = sample->stack_size,
    };
    feed->guest_samples += sample->in_guest;
    if (sample->in_kernel)
        raw.kernel_chain = ct_record_chain(sample, PERF_CONTEXT_KERNEL, &raw.kernel_chain_length);
    raw.user_chain = ct_record_chain(sample, PERF_CONTEXT_USER, &raw.user_chain_length);
    if (sample->reading_count > 0 && attr->read_format & PERF_FORMAT_ID)
        add_readings(feed, event, sample, raw);
    else
        add_sample(feed, event, &raw);
}

/* The run starts at its exec or its first sample, and ends at its last. */
static void advance_clock(CtPerfFeed *feed, const CtRecord *record)
{
    if (record->kind != CT_RECORD_SAMPLE && record->kind != CT_RECORD_EXEC)
        return;
    if (!feed->origin)
        feed->origin = feed->flushed = record->time;
    feed->latest = MAX(feed->latest, record->time);
    if (feed->latest - feed->flushed > FLUSH_INTERVAL) {
        feed->flushed = feed->latest;
        ct_ingest_flush(feed->ingest, false);
    }
}

void ct_perf_feed_record(const CtPerfEvent *event, const CtRecord *record, void *data)
{
    CtPerfFeed *feed = data;
    CtEvent *described = &feed->columns[event->index].event;
    advance_clock(feed, record);
    if (record->kind == CT_RECORD_SAMPLE) {
        feed_sample(feed, event, record);
    } else if (record->kind == CT_RECORD_LOST) {
        feed->lost += record->lost;
    } else if (record->kind == CT_RECORD_DROPPED) {
        described->lost += record->lost;
        feed->dropped += record->lost;
    } else if (record->kind == CT_RECORD_THROTTLE) {
        described->throttled++;
    } else if (record->pid >= 0) { /* the kernel's own mappings have no process */
        ct_record_follow_tasks(record, feed->ingest);
    }
}

CtId ct_perf_feed_run(const CtPerfFeed *feed)
{
    return feed->run_id;
}

uint64_t ct_perf_feed_finish(CtPerfFeed *feed)
{
    ct_ingest_flush(feed->ingest, true);
    feed->run.duration = feed->latest - feed->origin;
    ct_writer_update_run(feed->writer, feed->run_id, &feed->run);
    for (guint i = 0; i < feed->header->events->len; i++) {
        const Column *column = &feed->columns[i];
        if (!column->id)
            continue;
        ct_writer_update_event(feed->writer, column->id, &column->event);
        if (column->event.throttled > 0)
            ct_writer_add_note(feed->writer,
                               "The kernel paused %s for sampling too fast, so its total is too low.",
                               column->event.name);
    }
    /* Since 6.1 perf repeats a ring's losses by event at the end, so the two are not added. */
    uint64_t lost = MAX(feed->lost, feed->dropped);
    if (lost > 0)
        ct_writer_mark_partial(feed->writer, feed->run_id, "perf lost records");
    if (lost > 0)
        ct_writer_add_note(feed->writer,
                           "The recording lost %s of its records, so totals are too low. A lower rate, or a "
                           "larger perf record -m, avoids that.",
                           ct_format_number(lost, CT_NUMBERS_GROUPED).text);
    if (feed->guest_samples > 0)
        ct_writer_add_note(feed->writer,
                           "%s samples are from a virtual machine's guest or a hypervisor. They "
                           "count as [unknown] in [kernel].",
                           ct_format_number(feed->guest_samples, CT_NUMBERS_GROUPED).text);
    return feed->samples;
}

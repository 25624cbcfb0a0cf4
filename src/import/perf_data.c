/* Reads a perf.data recording in two passes: one for what describes it, and one for what was measured. */
#include "base/error.h"
#include "base/number.h"
#include "base/step.h"
#include "import/perf_feed.h"
#include "import/perf_order.h"
#include "import/perf_stream.h"

typedef struct {
    CtPerfStream *stream;
    uint64_t time; /* of its latest record */
    bool has_ended;
} Part;

typedef struct {
    const CtInput *input;
    CtPerfHeader *header;
    CtPerfOrder *order;
    uint64_t unreadable;
    size_t first_unreadable;
} Reading;

static CtPerfStream *open_part(const Reading *reading, guint index)
{
    GBytes *bytes = reading->input->parts->pdata[index];
    return index == 0 ? ct_perf_stream_new(bytes, reading->header->data_start, reading->header->data_end)
                      : ct_perf_stream_new(bytes, 0, g_bytes_get_size(bytes));
}

/* A pipe may name a binary's build id at any point. A file has said it all by the first sample. */
static bool survey(const Reading *reading, GError **error)
{
    CtPerfHeader *header = reading->header;
    g_autoptr(CtPerfStream) stream = open_part(reading, 0);
    for (const struct perf_event_header *record;
         (record = ct_perf_stream_next(stream)) && (header->is_pipe || record->type != PERF_RECORD_SAMPLE);)
        ct_perf_header_take_record(header, record);
    if (header->holds_counts)
        return ct_fail(error, CT_ERROR_INPUT,
                       "%s comes from 'perf stat record'. Save its counts as text with "
                       "'perf stat report -i FILE 2> counts.txt', and give that.",
                       reading->input->name);
    return header->events->len > 0 ||
           ct_fail(error, CT_ERROR_INPUT, "%s %s at offset %zu, before it has described any event.",
                   reading->input->name, ct_perf_stream_problem(stream) ?: "ends",
                   ct_perf_stream_offset(stream));
}

static void read_record(Reading *reading, Part *part)
{
    const struct perf_event_header *raw = ct_perf_stream_next(part->stream);
    part->has_ended = !raw;
    if (raw && raw->type == CT_PERF_FINISHED_ROUND && reading->input->parts->len == 1)
        ct_perf_order_end_round(reading->order);
    if (!raw || raw->type >= CT_PERF_FIRST_OWN_RECORD)
        return;
    const CtPerfEvent *event = ct_perf_header_event_of(reading->header, raw);
    CtRecord record;
    if (!event || !ct_record_parse(raw, &event->attr, &record)) {
        if (reading->unreadable++ == 0)
            reading->first_unreadable = ct_perf_stream_offset(part->stream);
    } else if (record.kind != CT_RECORD_OTHER && record.kind != CT_RECORD_SWITCH) {
        part->time = record.time;
        ct_perf_order_add(reading->order, event, &record);
    }
}

/* Reading on in the file that is furthest behind keeps the records nearly in order. NULL at the end. */
static Part *part_behind(Part *parts, guint count)
{
    Part *behind = NULL;
    for (Part *part = parts; part < parts + count; part++)
        if (!part->has_ended && (!behind || part->time < behind->time))
            behind = part;
    return behind;
}

/* Gives where the records ended early, as the start of a sentence, or NULL. */
static char *read_records(Reading *reading)
{
    g_auto(CtStep) step = ct_step_begin("records");
    guint count = reading->input->parts->len;
    g_autofree Part *parts = g_new0(Part, count);
    for (guint i = 0; i < count; i++)
        parts[i].stream = open_part(reading, i);
    size_t size = g_bytes_get_size(reading->input->parts->pdata[count - 1]);
    for (Part *part; (part = part_behind(parts, count));) {
        read_record(reading, part);
        if (part == &parts[count - 1])
            ct_step_advance(&step, ct_perf_stream_offset(part->stream), size);
    }
    ct_perf_order_finish(reading->order);

    char *problem = NULL;
    for (guint i = 0; i < count; i++) {
        g_autoptr(CtPerfStream) stream = parts[i].stream;
        g_autofree char *file = i > 0 ? g_strdup_printf("/data.%u", i - 1) : g_strdup("");
        if (!problem && ct_perf_stream_problem(stream))
            problem = g_strdup_printf("%s%s %s at offset %zu", reading->input->name, file,
                                      ct_perf_stream_problem(stream), ct_perf_stream_offset(stream));
    }
    return problem;
}

static void note_damage(const Reading *reading, const char *problem, CtWriter *writer)
{
    const char *name = reading->input->name;
    if (problem)
        ct_writer_add_note(writer, "%s. Only the records before that are here.", problem);
    if (reading->unreadable > 0)
        ct_writer_add_note(writer, "%s has %s malformed records, the first at offset %zu. They are left out.",
                           name, ct_format_number(reading->unreadable, CT_NUMBERS_GROUPED).text,
                           reading->first_unreadable);
    if (reading->header->is_unfinished)
        ct_writer_add_note(
            writer,
            "%s is unfinished: perf was killed, or is still running. It lacks the last samples, "
            "and the build ids and event names that perf writes at the end.",
            name);
    else if (reading->header->lacks_features)
        ct_writer_add_note(writer,
                           "%s has lost some of what follows its records from offset %zu: the build ids, the "
                           "event names and the description of the machine.",
                           name, reading->header->data_end);
}

bool ct_perf_data_import(const CtInput *input, CtWriter *writer, GError **error)
{
    g_autoptr(CtPerfHeader) header = ct_perf_header_read(input, error);
    Reading reading = {input, header};
    if (!header || !survey(&reading, error))
        return false;
    g_autoptr(CtPerfFeed) feed = ct_perf_feed_new(input, header, writer);
    g_autoptr(CtPerfOrder) order = ct_perf_order_new(ct_perf_feed_record, feed);
    reading.order = order;
    g_autofree char *problem = read_records(&reading);
    if (ct_perf_feed_finish(feed) == 0 && problem)
        return ct_fail(error, CT_ERROR_INPUT, "%s, before its first sample. If it is a copy, copy it again.",
                       problem);
    note_damage(&reading, problem, writer);
    if (problem || reading.unreadable > 0 || header->is_unfinished)
        ct_writer_mark_partial(writer, ct_perf_feed_run(feed), "perf's file is damaged or unfinished");
    return true;
}

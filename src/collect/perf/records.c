/* A record has no field tags: the attr that opened its event says which fields are present, and they come
 * in the fixed order that <linux/perf_event.h> documents. Records other than samples end with a few of the
 * same fields, the time among them. */
#include "collect/perf/records.h"

#include <sys/sysmacros.h>

#include "base/cursor.h"

enum {
    WORD = sizeof(uint64_t),
    BUILD_ID_CAPACITY = 20,
    BRANCH_WORDS = sizeof(struct perf_branch_entry) / WORD,
    BRANCH_COUNTERS = 1 << 19, /* PERF_SAMPLE_BRANCH_COUNTERS, which older headers lack */
    TRAILER_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
};

uint64_t ct_record_identifier(const struct perf_event_header *header)
{
    const uint64_t *words = (const uint64_t *)header;
    size_t count = header->size / WORD;
    return count < 2 ? 0 : words[header->type == PERF_RECORD_SAMPLE ? 1 : count - 1];
}

static const uint64_t *take_words(CtCursor *cursor, uint64_t count, size_t words_each)
{
    if (count > ct_cursor_left(cursor) || cursor->offset % WORD != 0)
        cursor->failed = true;
    return ct_cursor_bytes(cursor, count * words_each * WORD);
}

static void take_if(CtCursor *cursor, bool present, uint64_t *value)
{
    uint64_t word = present ? ct_cursor_u64(cursor) : 0;
    if (present && value)
        *value = word;
}

static void take_thread(CtCursor *cursor, CtRecord *record)
{
    record->pid = ct_cursor_u32(cursor);
    record->tid = ct_cursor_u32(cursor);
}

/* The run of fields that samples and trailers share. */
static void take_origin(CtCursor *cursor, uint64_t fields, CtRecord *record)
{
    if (fields & PERF_SAMPLE_TID)
        take_thread(cursor, record);
    take_if(cursor, fields & PERF_SAMPLE_TIME, &record->time);
    take_if(cursor, fields & PERF_SAMPLE_ADDR, NULL);
    take_if(cursor, fields & PERF_SAMPLE_ID, &record->id);
    take_if(cursor, fields & PERF_SAMPLE_STREAM_ID, NULL);
    if (fields & PERF_SAMPLE_CPU)
        record->cpu = (int32_t)ct_cursor_u64(cursor);
}

/* A group's times come before its values, and a single counter's between its value and its id. */
static size_t time_words(uint64_t format)
{
    return __builtin_popcountll(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
}

static void take_readings(CtCursor *cursor, uint64_t format, CtRecordSample *sample)
{
    bool is_group = format & PERF_FORMAT_GROUP;
    sample->reading_count = is_group ? ct_cursor_u64(cursor) : 1;
    take_words(cursor, is_group ? time_words(format) : 0, 1);
    sample->reading_words = 1 + __builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST)) +
                            (is_group ? 0 : time_words(format));
    sample->readings = take_words(cursor, sample->reading_count, sample->reading_words);
}

CtReading ct_record_reading(const CtRecordSample *sample, uint64_t read_format, size_t index)
{
    const uint64_t *words = sample->readings + index * sample->reading_words;
    size_t id_at = 1 + (read_format & PERF_FORMAT_GROUP ? 0 : time_words(read_format));
    return (CtReading){read_format & PERF_FORMAT_ID ? words[id_at] : 0, words[0]};
}

static void skip_branches(CtCursor *cursor, uint64_t branch_type)
{
    uint64_t count = ct_cursor_u64(cursor);
    take_if(cursor, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX, NULL);
    take_words(cursor, count, BRANCH_WORDS + (branch_type & BRANCH_COUNTERS ? 1 : 0));
}

static void take_user_state(CtCursor *cursor, const struct perf_event_attr *attr, CtRecordSample *sample)
{
    take_if(cursor, attr->sample_type & PERF_SAMPLE_REGS_USER, &sample->register_abi);
    if (sample->register_abi != PERF_SAMPLE_REGS_ABI_NONE) {
        sample->register_mask = attr->sample_regs_user;
        sample->registers = take_words(cursor, __builtin_popcountll(sample->register_mask), 1);
    }
    uint64_t reserved = 0;
    take_if(cursor, attr->sample_type & PERF_SAMPLE_STACK_USER, &reserved);
    if (reserved > 0) {
        sample->stack = ct_cursor_bytes(cursor, reserved);
        uint64_t filled = ct_cursor_u64(cursor);
        sample->stack_size = MIN(filled, reserved);
    }
}

static void take_sample(CtCursor *cursor, uint16_t misc, const struct perf_event_attr *attr, CtRecord *record)
{
    uint64_t fields = attr->sample_type;
    CtRecordSample *sample = &record->sample;
    *sample = (CtRecordSample){
        .period = attr->freq ? 1 : attr->sample_period,
        .in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER,
        .in_guest = (misc & PERF_RECORD_MISC_CPUMODE_MASK) >= PERF_RECORD_MISC_HYPERVISOR,
        .exact = misc & PERF_RECORD_MISC_EXACT_IP,
    };
    take_if(cursor, fields & PERF_SAMPLE_IDENTIFIER, &record->id);
    take_if(cursor, fields & PERF_SAMPLE_IP, &sample->address);
    take_origin(cursor, fields, record);
    take_if(cursor, fields & PERF_SAMPLE_PERIOD, &sample->period);
    if (fields & PERF_SAMPLE_READ)
        take_readings(cursor, attr->read_format, sample);
    if (fields & PERF_SAMPLE_CALLCHAIN) {
        sample->chain_length = ct_cursor_u64(cursor);
        sample->chain = take_words(cursor, sample->chain_length, 1);
    }
    if (fields & PERF_SAMPLE_RAW)
        ct_cursor_bytes(cursor, ct_cursor_u32(cursor));
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(cursor, attr->branch_sample_type);
    take_user_state(cursor, attr, sample);
}

static void take_file_identity(CtCursor *cursor, uint16_t misc, CtRawMapping *mapping)
{
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        uint8_t size = (uint8_t)ct_cursor_u32(cursor);
        mapping->build_id_size = MIN(size, BUILD_ID_CAPACITY);
        mapping->build_id = ct_cursor_bytes(cursor, BUILD_ID_CAPACITY);
    } else {
        uint32_t major = ct_cursor_u32(cursor);
        uint32_t minor = ct_cursor_u32(cursor);
        mapping->device = makedev(major, minor);
        mapping->inode = ct_cursor_u64(cursor);
        ct_cursor_u64(cursor); /* the inode's generation */
    }
    ct_cursor_u64(cursor); /* protection and flags */
}

static void take_mapping(CtCursor *cursor, const struct perf_event_header *header, CtRecord *record)
{
    take_thread(cursor, record);
    CtRawMapping *mapping = &record->mapping;
    *mapping = (CtRawMapping){.pid = record->pid};
    mapping->start = ct_cursor_u64(cursor);
    mapping->size = ct_cursor_u64(cursor);
    mapping->file_offset = ct_cursor_u64(cursor);
    if (header->type == PERF_RECORD_MMAP2)
        take_file_identity(cursor, header->misc, mapping);
    mapping->path = ct_cursor_string(cursor);
}

static void take_task(CtCursor *cursor, CtRecord *record)
{
    record->pid = ct_cursor_u32(cursor);
    record->parent.pid = ct_cursor_u32(cursor);
    record->tid = ct_cursor_u32(cursor);
    record->parent.tid = ct_cursor_u32(cursor);
}

static CtRecordKind take_body(CtCursor *cursor, const struct perf_event_header *header, CtRecord *record)
{
    switch (header->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        take_mapping(cursor, header, record);
        return header->misc & PERF_RECORD_MISC_MMAP_DATA ? CT_RECORD_OTHER : CT_RECORD_MAP;
    case PERF_RECORD_COMM:
        take_thread(cursor, record);
        record->name = ct_cursor_string(cursor);
        return header->misc & PERF_RECORD_MISC_COMM_EXEC ? CT_RECORD_EXEC : CT_RECORD_RENAME;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        take_task(cursor, record);
        return header->type == PERF_RECORD_FORK ? CT_RECORD_FORK : CT_RECORD_EXIT;
    case PERF_RECORD_LOST:
        record->id = ct_cursor_u64(cursor);
        record->lost = ct_cursor_u64(cursor);
        return CT_RECORD_LOST;
    case PERF_RECORD_LOST_SAMPLES:
        record->lost = ct_cursor_u64(cursor);
        return CT_RECORD_DROPPED;
    case PERF_RECORD_THROTTLE:
        return CT_RECORD_THROTTLE;
    case PERF_RECORD_SWITCH:
        record->state = header->misc & PERF_RECORD_MISC_SWITCH_OUT ? CT_STATE_OTHER : CT_STATE_RUNNING;
        if (header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
            record->state = CT_STATE_READY;
        return CT_RECORD_SWITCH;
    default:
        return CT_RECORD_OTHER;
    }
}

bool ct_record_parse(const struct perf_event_header *header, const struct perf_event_attr *attr,
                     CtRecord *record)
{
    *record = (CtRecord){.pid = -1, .tid = -1, .cpu = -1};
    if (header->size < sizeof *header)
        return false;
    CtCursor body = ct_cursor(header + 1, header->size - sizeof *header);
    if (header->type == PERF_RECORD_SAMPLE) {
        record->kind = CT_RECORD_SAMPLE;
        take_sample(&body, header->misc, attr, record);
        return !body.failed;
    }
    uint64_t fields = attr->sample_id_all ? attr->sample_type & TRAILER_FIELDS : 0;
    size_t trailer_size = __builtin_popcountll(fields) * WORD;
    if (trailer_size > body.size)
        return false;
    body.size -= trailer_size;
    CtCursor trailer = ct_cursor(body.data + body.size, trailer_size);
    take_origin(&trailer, fields, record);
    take_if(&trailer, fields & PERF_SAMPLE_IDENTIFIER, &record->id);
    record->kind = take_body(&body, header, record);
    return !body.failed;
}

const uint64_t *ct_record_chain(const CtRecordSample *sample, uint64_t context, size_t *length)
{
    size_t marker = 0;
    while (marker < sample->chain_length && sample->chain[marker] != context)
        marker++;
    if (marker == sample->chain_length)
        return NULL;
    size_t end = marker + 1;
    while (end < sample->chain_length && sample->chain[end] < PERF_CONTEXT_MAX)
        end++;
    *length = end - marker - 1;
    return sample->chain + marker + 1;
}

void ct_record_follow_tasks(const CtRecord *record, CtIngest *ingest)
{
    if (record->kind == CT_RECORD_MAP)
        ct_ingest_map(ingest, &record->mapping);
    else if (record->kind == CT_RECORD_FORK)
        ct_ingest_fork(ingest, record->parent.pid, record->parent.tid, record->pid, record->tid);
    else if (record->kind == CT_RECORD_EXEC)
        ct_ingest_exec(ingest, record->pid, record->name);
    else if (record->kind == CT_RECORD_RENAME)
        ct_ingest_rename(ingest, record->pid, record->tid, record->name);
    else if (record->kind == CT_RECORD_EXIT)
        ct_ingest_exit(ingest, record->pid, record->tid);
}

/* What a record points to. Arrays of words come first, so that packing them keeps them aligned. */
typedef struct {
    size_t pointer_offset;
    size_t size;
} Part;

enum {
    PART_LIMIT = 5,
};

static void list_parts(const CtRecord *record, Part parts[PART_LIMIT])
{
    if (record->kind == CT_RECORD_SAMPLE || record->kind == CT_RECORD_OBSERVATION) {
        const CtRecordSample *sample = &record->sample;
        size_t register_count = __builtin_popcountll(sample->register_mask);
        parts[0] = (Part){offsetof(CtRecord, sample.registers), register_count * WORD};
        parts[1] = (Part){offsetof(CtRecord, sample.chain), sample->chain_length * WORD};
        parts[2] =
            (Part){offsetof(CtRecord, sample.readings), sample->reading_count * sample->reading_words * WORD};
        parts[3] = (Part){offsetof(CtRecord, sample.walk.callers), sample->walk.length * WORD};
        parts[4] = (Part){offsetof(CtRecord, sample.stack), sample->stack_size};
    } else if (record->kind == CT_RECORD_MAP) {
        parts[0] = (Part){offsetof(CtRecord, mapping.build_id), record->mapping.build_id_size};
        parts[1] = (Part){offsetof(CtRecord, mapping.path), strlen(record->mapping.path) + 1};
    } else if (record->kind == CT_RECORD_EXEC || record->kind == CT_RECORD_RENAME) {
        parts[0] = (Part){offsetof(CtRecord, name), strlen(record->name) + 1};
    }
}

CtRecord *ct_record_copy(const CtRecord *record, size_t *size)
{
    Part parts[PART_LIMIT] = {0};
    list_parts(record, parts);
    *size = sizeof *record;
    for (size_t i = 0; i < PART_LIMIT; i++)
        *size += parts[i].size;
    CtRecord *copy = g_malloc(*size);
    *copy = *record;
    uint8_t *space = (uint8_t *)(copy + 1);
    for (size_t i = 0; i < PART_LIMIT; i++) {
        if (parts[i].size == 0)
            continue;
        const void **pointer = G_STRUCT_MEMBER_P(copy, parts[i].pointer_offset);
        *pointer = memcpy(space, *pointer, parts[i].size);
        space += parts[i].size;
    }
    return copy;
}

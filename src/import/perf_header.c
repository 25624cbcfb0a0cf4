/* The layout is that of tools/perf/Documentation/perf.data-file-format.txt in the kernel's source:
 *
 *     magic, header size, attr size, sections (attrs, data, event types), a bit for each feature present
 *     ... attrs, each followed by the section of its ids ... the data ... a section for each feature
 *
 * A section is an offset and a size. A pipe's header ends after its size. */
#include "import/perf_header.h"

#include "base/error.h"

#define MAGIC "PERFILE2"
#define SWAPPED_MAGIC "2ELIFREP"
#define FIRST_MAGIC "PERFFILE"
#define KERNEL_MAPPING "[kernel.kallsyms]"

enum {
    WORD = sizeof(uint64_t),
    PIPE_HEADER_SIZE = 2 * WORD,
    SECTION_SIZE = 2 * WORD,
    FEATURE_WORDS = 4,
    BUILD_ID_FIELD_SIZE = 24,
    BUILD_ID_HAS_SIZE = 1 << 15,
    UPDATE_NAME = 2,
    EVENT_LIMIT = 1 << 14,
    ID_LIMIT = 1 << 22,
};

typedef enum {
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST = 3,
    FEATURE_KERNEL = 4,
    FEATURE_MACHINE = 6,
    FEATURE_CPU_COUNT = 7,
    FEATURE_CPU_NAME = 8,
    FEATURE_CPU_ID = 9,
    FEATURE_COMMAND = 11,
    FEATURE_EVENTS = 12,
    FEATURE_TOPOLOGY = 13,
    FEATURE_STAT = 19,
} Feature;

static bool has_magic(GBytes *bytes, const char *magic)
{
    return g_bytes_get_size(bytes) >= WORD && memcmp(g_bytes_get_data(bytes, NULL), magic, WORD) == 0;
}

bool ct_perf_data_recognise(GBytes *bytes)
{
    return has_magic(bytes, MAGIC) || has_magic(bytes, SWAPPED_MAGIC) || has_magic(bytes, FIRST_MAGIC);
}

static CtCursor take_section(CtCursor *cursor, GBytes *file)
{
    CtCursor whole = ct_cursor(g_bytes_get_data(file, NULL), g_bytes_get_size(file));
    ct_cursor_bytes(&whole, ct_cursor_u64(cursor));
    uint64_t size = ct_cursor_u64(cursor);
    whole.failed |= cursor->failed;
    return ct_cursor_part(&whole, size);
}

/* Text that fills the cursor, or ends at a zero. NULL if there is none. */
static char *text_of(CtCursor text)
{
    size_t size = ct_cursor_left(&text);
    return size > 0 && text.data[text.offset] ? g_strndup(ct_cursor_bytes(&text, size), size) : NULL;
}

static char *take_string(CtCursor *cursor)
{
    return text_of(ct_cursor_part(cursor, ct_cursor_u32(cursor)));
}

static void replace(char **text, char *taken)
{
    g_free(*text);
    *text = taken;
}

static void free_event(void *event)
{
    g_free(((CtPerfEvent *)event)->name);
    g_free(event);
}

/* An attr only ever grows at its end, and what an older one lacks is zero. */
static void add_event(CtPerfHeader *header, CtCursor attr, CtCursor ids)
{
    if (attr.size < PERF_ATTR_SIZE_VER0 || header->events->len >= EVENT_LIMIT)
        return;
    CtPerfEvent *event = g_new0(CtPerfEvent, 1);
    memcpy(&event->attr, attr.data, MIN(attr.size, sizeof event->attr));
    event->index = header->events->len;
    g_ptr_array_add(header->events, event);
    while (ct_cursor_left(&ids) >= WORD && g_hash_table_size(header->by_id) < ID_LIMIT) {
        uint64_t id = ct_cursor_u64(&ids);
        g_hash_table_insert(header->by_id, g_memdup2(&id, sizeof id), event);
    }
}

static void take_build_id(CtPerfHeader *header, uint16_t misc, CtCursor body)
{
    ct_cursor_u32(&body); /* the machine's process id */
    const uint8_t *field = ct_cursor_bytes(&body, BUILD_ID_FIELD_SIZE);
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    char *path =
        mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER ? NULL : text_of(body);
    if (!path)
        return;
    CtPerfBuildId *id = g_new(CtPerfBuildId, 1);
    memcpy(id->bytes, field, sizeof id->bytes);
    id->size = misc & BUILD_ID_HAS_SIZE ? MIN(field[sizeof id->bytes], sizeof id->bytes) : sizeof id->bytes;
    /* Without a size, a shorter id is padded with zeros. */
    while (!(misc & BUILD_ID_HAS_SIZE) && id->size > 0 && id->bytes[id->size - 1] == 0)
        id->size--;
    g_hash_table_insert(header->build_ids, path, id);
}

static void take_build_ids(CtPerfHeader *header, CtCursor *cursor)
{
    while (ct_cursor_left(cursor) > 0) {
        ct_cursor_u32(cursor);
        uint16_t misc = ct_cursor_u16(cursor);
        size_t size = ct_cursor_u16(cursor);
        take_build_id(header, misc, ct_cursor_part(cursor, size - sizeof(struct perf_event_header)));
    }
}

/* perf's own command line. What follows "--" is what was profiled. */
static char *take_command(CtCursor *cursor)
{
    GString *command = g_string_new(NULL);
    bool past_options = false;
    for (uint32_t count = ct_cursor_u32(cursor); count > 0 && !cursor->failed; count--) {
        g_autofree char *word = take_string(cursor);
        if (!past_options && g_strcmp0(word, "--") == 0) {
            past_options = true;
            g_string_truncate(command, 0);
        } else {
            g_string_append_printf(command, "%s%s", command->len ? " " : "", word ?: "");
        }
    }
    return g_string_free(command, false);
}

static void take_event_names(CtPerfHeader *header, CtCursor *cursor)
{
    uint32_t count = ct_cursor_u32(cursor);
    uint32_t attr_size = ct_cursor_u32(cursor);
    for (guint i = 0; i < count && !cursor->failed; i++) {
        ct_cursor_bytes(cursor, attr_size);
        size_t id_count = ct_cursor_u32(cursor);
        g_autofree char *name = take_string(cursor);
        CtCursor ids = ct_cursor_part(cursor, id_count * WORD);
        const CtPerfEvent *by_id = id_count ? ct_perf_header_event(header, ct_cursor_u64(&ids)) : NULL;
        guint index = by_id ? by_id->index : i;
        if (name && index < header->events->len)
            replace(&((CtPerfEvent *)header->events->pdata[index])->name, g_steal_pointer(&name));
    }
}

/* The lists of each socket's CPUs and of each core's come first. Since perf 4.4 their numbers follow. */
static void take_topology(CtPerfHeader *header, CtCursor *cursor)
{
    for (int list = 0; list < 2; list++)
        for (uint32_t count = ct_cursor_u32(cursor); count > 0 && !cursor->failed; count--)
            g_free(take_string(cursor));
    g_array_set_size(header->sockets, 0);
    for (uint32_t cpu = 0; cpu < header->cpu_count && ct_cursor_left(cursor) >= WORD; cpu++) {
        ct_cursor_u32(cursor); /* its core */
        int32_t socket = ct_cursor_u32(cursor);
        g_array_append_val(header->sockets, socket);
    }
}

static void take_feature(CtPerfHeader *header, uint64_t feature, CtCursor *cursor)
{
    char **const strings[] = {
        [FEATURE_HOST] = &header->host,       [FEATURE_KERNEL] = &header->kernel,
        [FEATURE_MACHINE] = &header->machine, [FEATURE_CPU_NAME] = &header->cpu_name,
        [FEATURE_CPU_ID] = &header->cpu_id,
    };
    if (feature < G_N_ELEMENTS(strings) && strings[feature])
        replace(strings[feature], take_string(cursor));
    else if (feature == FEATURE_BUILD_IDS)
        take_build_ids(header, cursor);
    else if (feature == FEATURE_CPU_COUNT)
        header->cpu_count = ct_cursor_u32(cursor);
    else if (feature == FEATURE_COMMAND)
        replace(&header->command, take_command(cursor));
    else if (feature == FEATURE_EVENTS)
        take_event_names(header, cursor);
    else if (feature == FEATURE_TOPOLOGY)
        take_topology(header, cursor);
    else if (feature == FEATURE_STAT && !header->is_pipe) /* a pipe announces it whatever it holds */
        header->holds_counts = true;
}

static void take_features(CtPerfHeader *header, CtCursor *flags, GBytes *file)
{
    CtCursor sections = ct_cursor(g_bytes_get_data(file, NULL), g_bytes_get_size(file));
    ct_cursor_bytes(&sections, header->data_end);
    for (unsigned word = 0; word < FEATURE_WORDS; word++) {
        for (uint64_t bits = ct_cursor_u64(flags); bits; bits &= bits - 1) {
            CtCursor section = take_section(&sections, file);
            header->lacks_features |= section.failed;
            take_feature(header, word * 64 + __builtin_ctzll(bits), &section);
        }
    }
}

static bool take_sections(CtPerfHeader *header, CtCursor *cursor, const CtInput *input, GError **error)
{
    GBytes *file = input->parts->pdata[0];
    uint64_t entry_size = ct_cursor_u64(cursor);
    size_t attrs_field = cursor->offset;
    CtCursor attrs = take_section(cursor, file);
    header->data_start = ct_cursor_u64(cursor);
    uint64_t data_size = ct_cursor_u64(cursor);
    ct_cursor_bytes(cursor, SECTION_SIZE);
    if (cursor->failed)
        return ct_fail(error, CT_ERROR_INPUT, "%s is cut off in its header, at offset %zu. Copy it again.",
                       input->name, cursor->size);
    if (attrs.failed || entry_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE || header->data_start > cursor->size)
        return ct_fail(error, CT_ERROR_INPUT,
                       "%s is damaged or cut off: its header, from offset %zu, describes events or records "
                       "that its %zu bytes do not hold. Copy it again.",
                       input->name, attrs_field, cursor->size);
    if (attrs.size / entry_size > EVENT_LIMIT)
        return ct_fail(error, CT_ERROR_INPUT, "%s has more than %d events, which is the limit.", input->name,
                       EVENT_LIMIT);
    while (ct_cursor_left(&attrs) >= entry_size) {
        CtCursor attr = ct_cursor_part(&attrs, entry_size - SECTION_SIZE);
        add_event(header, attr, take_section(&attrs, file));
    }
    header->is_unfinished = data_size == 0;
    header->data_end = data_size ? header->data_start + MIN(data_size, G_MAXINT64) : cursor->size;
    if (!header->is_unfinished)
        take_features(header, cursor, file);
    return true;
}

CtPerfHeader *ct_perf_header_read(const CtInput *input, GError **error)
{
    GBytes *file = input->parts->pdata[0];
    if (!has_magic(file, MAGIC)) {
        ct_fail(error, CT_ERROR_INPUT,
                "%s was written %s, which clocktick does not read. 'perf report' does.", input->name,
                has_magic(file, SWAPPED_MAGIC) ? "on a big-endian machine" : "by a perf before 3.4");
        return NULL;
    }
    g_autoptr(CtPerfHeader) header = g_new(CtPerfHeader, 1);
    *header = (CtPerfHeader){
        .events = g_ptr_array_new_with_free_func(free_event),
        .by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .sockets = g_array_new(false, false, sizeof(int32_t)),
        .data_start = PIPE_HEADER_SIZE,
        .data_end = g_bytes_get_size(file),
    };
    CtCursor cursor = ct_cursor(g_bytes_get_data(file, NULL), g_bytes_get_size(file));
    ct_cursor_bytes(&cursor, WORD);
    header->is_pipe = ct_cursor_u64(&cursor) == PIPE_HEADER_SIZE;
    return header->is_pipe || take_sections(header, &cursor, input, error) ? g_steal_pointer(&header) : NULL;
}

void ct_perf_header_free(CtPerfHeader *header)
{
    char *strings[] = {header->host,   header->kernel,  header->machine,      header->cpu_name,
                       header->cpu_id, header->command, header->kernel_anchor};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        g_free(strings[i]);
    g_array_unref(header->sockets);
    g_hash_table_unref(header->build_ids);
    g_hash_table_unref(header->by_id);
    g_ptr_array_unref(header->events);
    g_free(header);
}

static void take_attr_record(CtPerfHeader *header, CtCursor body)
{
    CtCursor start = body;
    ct_cursor_u32(&start); /* the event's type */
    CtCursor attr = ct_cursor_part(&body, ct_cursor_u32(&start) ?: PERF_ATTR_SIZE_VER0);
    add_event(header, attr, body);
}

/* An old pipe names its tracepoints by their config. */
static void take_event_type(CtPerfHeader *header, CtCursor body)
{
    uint64_t config = ct_cursor_u64(&body);
    for (guint i = 0; i < header->events->len; i++) {
        CtPerfEvent *event = header->events->pdata[i];
        if (event->attr.type == PERF_TYPE_TRACEPOINT && event->attr.config == config && !event->name)
            event->name = text_of(body);
    }
}

static void take_event_update(CtPerfHeader *header, CtCursor body)
{
    bool is_name = ct_cursor_u64(&body) == UPDATE_NAME;
    uint64_t id = ct_cursor_u64(&body);
    CtPerfEvent *event = g_hash_table_lookup(header->by_id, &id);
    if (is_name && event)
        replace(&event->name, text_of(body));
}

/* perf describes the kernel as a mapping of "[kernel.kallsyms]_text", whose offset is that symbol's address.
 */
static void take_kernel_anchor(CtPerfHeader *header, const struct perf_event_header *record, CtCursor body)
{
    enum {
        BEFORE_OFFSET = 3 * WORD,
        MMAP2_EXTRA = 4 * WORD
    };
    ct_cursor_bytes(&body, BEFORE_OFFSET);
    uint64_t address = ct_cursor_u64(&body);
    ct_cursor_bytes(&body, record->type == PERF_RECORD_MMAP2 ? MMAP2_EXTRA : 0);
    const char *path = ct_cursor_string(&body);
    if (!g_str_has_prefix(path, KERNEL_MAPPING))
        return;
    replace(&header->kernel_anchor, g_strdup(path + strlen(KERNEL_MAPPING)));
    header->kernel_anchor_address = address;
}

void ct_perf_header_take_record(CtPerfHeader *header, const struct perf_event_header *record)
{
    CtCursor body = ct_cursor(record + 1, record->size - sizeof *record);
    if (record->type == CT_PERF_ATTR && header->is_pipe)
        take_attr_record(header, body);
    else if (record->type == CT_PERF_EVENT_TYPE)
        take_event_type(header, body);
    else if (record->type == CT_PERF_EVENT_UPDATE)
        take_event_update(header, body);
    else if (record->type == CT_PERF_BUILD_ID)
        take_build_id(header, record->misc, body);
    else if (record->type == CT_PERF_FEATURE)
        take_feature(header, ct_cursor_u64(&body), &body);
    else if (record->type == CT_PERF_STAT_CONFIG)
        header->holds_counts = true;
    else if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
        take_kernel_anchor(header, record, body);
}

const CtPerfEvent *ct_perf_header_event(const CtPerfHeader *header, uint64_t id)
{
    return g_hash_table_lookup(header->by_id, &id);
}

/* perf makes sure that the id is in the same place for every event, so the first one's layout finds it. */
const CtPerfEvent *ct_perf_header_event_of(const CtPerfHeader *header, const struct perf_event_header *record)
{
    const CtPerfEvent *first = header->events->pdata[0];
    uint64_t fields = first->attr.sample_type;
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    if (header->events->len == 1 || !(fields & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)) ||
        (!is_sample && !first->attr.sample_id_all))
        return first;
    uint64_t outer_fields = is_sample ? PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR
                                      : PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    size_t depth = fields & PERF_SAMPLE_IDENTIFIER ? 0 : __builtin_popcountll(fields & outer_fields) * WORD;
    CtCursor body = ct_cursor(record + 1, record->size - sizeof *record);
    ct_cursor_bytes(&body, is_sample ? depth : body.size - depth - WORD);
    /* The records that perf makes up, for what was running before it started, have no id. */
    return ct_perf_header_event(header, ct_cursor_u64(&body)) ?: is_sample ? NULL : first;
}

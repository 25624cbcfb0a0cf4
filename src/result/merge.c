#include "result/merge.h"

#include "result/packing.h"
#include "result/schema.h"

struct CtMerge {
    CtWriter *writer;
    GHashTable *known; /* ids by the bytes that tell a thing from every other */
    GString *identity; /* of the thing in hand */
};

/* One result on its way in. */
typedef struct {
    CtMerge *merge;
    CtResult *result;
    CtId *ids[CT_ENTITY_COUNT]; /* what its ids have become */
} Copy;

static void free_identity(void *identity)
{
    g_string_free(identity, true);
}

CtMerge *ct_merge_new(CtWriter *writer)
{
    CtMerge *merge = g_new(CtMerge, 1);
    GHashTable *known =
        g_hash_table_new_full((GHashFunc)g_string_hash, (GEqualFunc)g_string_equal, free_identity, NULL);
    *merge = (CtMerge){writer, known, g_string_new(NULL)};
    return merge;
}

void ct_merge_free(CtMerge *merge)
{
    g_hash_table_unref(merge->known);
    g_string_free(merge->identity, true);
    g_free(merge);
}

static void start_identity(CtMerge *merge, CtEntity entity, const uint64_t *numbers, size_t size)
{
    g_string_append_c(g_string_truncate(merge->identity, 0), entity);
    g_string_append_len(merge->identity, (const char *)numbers, size);
}

static void add_to_identity(CtMerge *merge, const char *text)
{
    g_string_append_len(merge->identity, text, strlen(text) + 1);
}

static CtId recall(const CtMerge *merge)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(merge->known, merge->identity));
}

static CtId remember(CtMerge *merge, CtId id)
{
    g_hash_table_insert(merge->known, g_string_new_len(merge->identity->str, merge->identity->len),
                        GUINT_TO_POINTER(id));
    return id;
}

/* Gives the row's ids what they have become. */
static void renumber(const Copy *copy, const CtLayout *layout, void *row)
{
    for (const CtField *field = layout->fields; field->name; field++)
        if (field->type == CT_FIELD_ID)
            ct_field_set(field, copy->ids[field->range][ct_field_get(field, row)], row);
}

static CtId copy_run(Copy *copy, CtId id)
{
    return ct_writer_add_run(copy->merge->writer, ct_result_run(copy->result, id));
}

static CtId copy_event(Copy *copy, CtId id)
{
    CtEvent event = *ct_result_event(copy->result, id);
    renumber(copy, &ct_entity_layouts[CT_EVENTS], &event);
    return ct_writer_add_event(copy->merge->writer, &event);
}

static CtId copy_thread(Copy *copy, CtId id)
{
    CtThread thread = *ct_result_thread(copy->result, id);
    renumber(copy, &ct_entity_layouts[CT_THREADS], &thread);
    return ct_writer_add_thread(copy->merge->writer, &thread);
}

/* Only a build id shows that two hosts have the same code, and each process generates its own. */
static CtId copy_module(Copy *copy, CtId id)
{
    CtMerge *merge = copy->merge;
    const CtModule *module = ct_result_module(copy->result, id);
    if (module->kind == CT_MODULE_JIT)
        return ct_writer_add_module(merge->writer, module);
    const uint64_t numbers[] = {module->kind, module->arch};
    start_identity(merge, CT_MODULES, numbers, sizeof numbers);
    add_to_identity(merge, module->path);
    add_to_identity(merge, module->note);
    const CtRun *run = ct_result_first_run(copy->result);
    add_to_identity(merge, *module->build_id ? module->build_id : run->host);
    return recall(merge) ?: remember(merge, ct_writer_add_module(merge->writer, module));
}

static CtId copy_file(Copy *copy, CtId id)
{
    CtMerge *merge = copy->merge;
    const CtFile *file = ct_result_file(copy->result, id);
    GBytes *text = ct_result_source(copy->result, id);
    start_identity(merge, CT_FILES, &(uint64_t){text != NULL}, sizeof(uint64_t));
    add_to_identity(merge, file->path);
    add_to_identity(merge, file->note);
    if (text)
        g_string_append_len(merge->identity, g_bytes_get_data(text, NULL), g_bytes_get_size(text));
    return recall(merge) ?: remember(merge, ct_writer_add_file(merge->writer, file->path, text, file->note));
}

static CtId copy_function(Copy *copy, CtId id)
{
    CtMerge *merge = copy->merge;
    CtFunction function = *ct_result_function(copy->result, id);
    renumber(copy, &ct_entity_layouts[CT_FUNCTIONS], &function);
    CtBody body = *ct_result_body(copy->result, id);
    g_autofree CtSpan *spans = g_memdup2(body.spans, body.span_count * sizeof *spans);
    g_autofree CtInline *inlines = g_memdup2(body.inlines, body.inline_count * sizeof *inlines);
    for (size_t i = 0; i < body.span_count; i++)
        spans[i].file = copy->ids[CT_FILES][spans[i].file];
    for (size_t i = 0; i < body.inline_count; i++)
        inlines[i].call_file = copy->ids[CT_FILES][inlines[i].call_file];
    body.spans = spans;
    body.inlines = inlines;

    const uint64_t numbers[] = {function.module, function.generation, function.kind, function.start,
                                function.size};
    start_identity(merge, CT_FUNCTIONS, numbers, sizeof numbers);
    add_to_identity(merge, function.name);
    ct_pack_body(&body, merge->identity);
    return recall(merge) ?: remember(merge, ct_writer_add_function(merge->writer, &function, &body));
}

static CtId copy_location(Copy *copy, CtId id)
{
    CtMerge *merge = copy->merge;
    CtLocation location = *ct_result_location(copy->result, id);
    renumber(copy, &ct_entity_layouts[CT_LOCATIONS], &location);
    const uint64_t numbers[] = {location.function, location.address};
    start_identity(merge, CT_LOCATIONS, numbers, sizeof numbers);
    return recall(merge) ?: remember(merge, ct_writer_add_location(merge->writer, &location));
}

static CtId copy_frame(Copy *copy, CtId id)
{
    CtMerge *merge = copy->merge;
    CtFrame frame = *ct_result_frame(copy->result, id);
    renumber(copy, &ct_entity_layouts[CT_FRAMES], &frame);
    const uint64_t numbers[] = {frame.parent, frame.location, frame.inferred};
    start_identity(merge, CT_FRAMES, numbers, sizeof numbers);
    return recall(merge) ?: remember(merge, ct_writer_add_frame(merge->writer, &frame));
}

static CtId copy_name(Copy *copy, CtId id)
{
    return ct_writer_add_name(copy->merge->writer, ct_result_name(copy->result, id));
}

static void copy_measurements(const CtMeasurement *measurements, size_t count, void *data)
{
    const Copy *copy = data;
    for (size_t i = 0; i < count; i++) {
        CtMeasurement measurement = measurements[i];
        measurement.event = copy->ids[CT_EVENTS][measurement.event];
        renumber(copy, &ct_measurement_layout, &measurement);
        ct_writer_add_measurement(copy->merge->writer, &measurement);
    }
}

static void copy_phase_name(const char *label, const char *name, void *writer)
{
    ct_writer_add_phase_name(writer, label, name);
}

bool ct_merge_add(CtMerge *merge, CtResult *result, GError **error)
{
    /* An entity refers only to the kinds before it, and a frame to earlier frames. */
    static CtId (*const copiers[CT_ENTITY_COUNT])(Copy *, CtId) = {
        [CT_RUNS] = copy_run,           [CT_EVENTS] = copy_event, [CT_THREADS] = copy_thread,
        [CT_MODULES] = copy_module,     [CT_FILES] = copy_file,   [CT_FUNCTIONS] = copy_function,
        [CT_LOCATIONS] = copy_location, [CT_FRAMES] = copy_frame, [CT_NAMES] = copy_name,
    };
    Copy copy = {merge, result};
    for (CtEntity entity = 0; entity < CT_ENTITY_COUNT; entity++) {
        copy.ids[entity] = g_new0(CtId, ct_result_count(result, entity) + 1);
        for (CtId id = 1; id <= ct_result_count(result, entity); id++)
            copy.ids[entity][id] = copiers[entity](&copy, id);
    }
    for (CtId event = 1; event <= ct_result_count(result, CT_EVENTS); event++)
        ct_result_scan(result, event, 0, G_MAXUINT64, copy_measurements, &copy);
    for (CtId id = 1; ct_result_is_damaged(result) && id <= ct_result_count(result, CT_RUNS); id++)
        ct_writer_mark_partial(merge->writer, copy.ids[CT_RUNS][id], "it was merged from a damaged file");
    for (CtEntity entity = 0; entity < CT_ENTITY_COUNT; entity++)
        g_free(copy.ids[entity]);

    ct_result_each_phase_name(result, copy_phase_name, merge->writer);
    const GPtrArray *notes = ct_result_notes(result);
    for (guint i = 0; i < notes->len; i++)
        ct_writer_add_note_about(merge->writer, ct_note_subject(notes->pdata[i]), notes->pdata[i]);
    return ct_writer_commit(merge->writer, error);
}

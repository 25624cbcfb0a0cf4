#include "result/merge.h"

#include "result/schema.h"
#include "result/sharing.h"

struct CtMerge {
    CtWriter *writer;
    CtSharedCode *code;
    CtId written[CT_ENTITY_COUNT]; /* of the code, whose ids are the same in the merged result */
};

/* One result on its way in. */
typedef struct {
    CtWriter *writer;
    CtResult *result;
    CtId *ids[CT_ENTITY_COUNT]; /* what its ids have become; NULL for those of the code */
} Copy;

CtMerge *ct_merge_new(CtWriter *writer)
{
    CtMerge *merge = g_new(CtMerge, 1);
    *merge = (CtMerge){writer, ct_shared_code_new()};
    return merge;
}

void ct_merge_free(CtMerge *merge)
{
    ct_shared_code_free(merge->code);
    g_free(merge);
}

static CtId copy_run(Copy *copy, CtId id)
{
    return ct_writer_add_run(copy->writer, ct_result_run(copy->result, id));
}

static CtId copy_event(Copy *copy, CtId id)
{
    CtEvent event = *ct_result_event(copy->result, id);
    event.run = copy->ids[CT_RUNS][event.run];
    return ct_writer_add_event(copy->writer, &event);
}

static CtId copy_thread(Copy *copy, CtId id)
{
    CtThread thread = *ct_result_thread(copy->result, id);
    thread.run = copy->ids[CT_RUNS][thread.run];
    return ct_writer_add_thread(copy->writer, &thread);
}

static CtId copy_name(Copy *copy, CtId id)
{
    return ct_writer_add_name(copy->writer, ct_result_name(copy->result, id));
}

static void copy_new_code(CtMerge *merge, CtResult *result)
{
    CtId *written = merge->written;
    while (written[CT_MODULES] < ct_result_count(result, CT_MODULES))
        ct_writer_add_module(merge->writer, ct_result_module(result, ++written[CT_MODULES]));
    while (written[CT_FILES] < ct_result_count(result, CT_FILES)) {
        const CtFile *file = ct_result_file(result, ++written[CT_FILES]);
        ct_writer_add_file(merge->writer, file->path, ct_result_source(result, written[CT_FILES]),
                           file->note);
    }
    while (written[CT_FUNCTIONS] < ct_result_count(result, CT_FUNCTIONS)) {
        CtId id = ++written[CT_FUNCTIONS];
        ct_writer_add_function(merge->writer, ct_result_function(result, id), ct_result_body(result, id));
    }
    while (written[CT_LOCATIONS] < ct_result_count(result, CT_LOCATIONS))
        ct_writer_add_location(merge->writer, ct_result_location(result, ++written[CT_LOCATIONS]));
    while (written[CT_FRAMES] < ct_result_count(result, CT_FRAMES))
        ct_writer_add_frame(merge->writer, ct_result_frame(result, ++written[CT_FRAMES]));
}

static void copy_measurements(const CtMeasurement *measurements, size_t count, void *data)
{
    const Copy *copy = data;
    g_autofree CtMeasurement *rows = g_memdup2(measurements, count * sizeof *rows);
    for (const CtField *field = ct_measurement_layout.fields; field->name; field++) {
        const CtId *ids = field->type == CT_FIELD_ID ? copy->ids[field->range] : NULL;
        for (size_t i = 0; ids && i < count; i++)
            ct_field_set(field, ids[ct_field_get(field, &rows[i])], &rows[i]);
    }
    for (size_t i = 0; i < count; i++) {
        rows[i].event = copy->ids[CT_EVENTS][rows[i].event];
        ct_writer_add_measurement(copy->writer, &rows[i]);
    }
}

static void copy_phase_name(const char *label, const char *name, void *writer)
{
    ct_writer_add_phase_name(writer, label, name);
}

bool ct_merge_add(CtMerge *merge, CtResult *result, GError **error)
{
    static CtId (*const copiers[CT_ENTITY_COUNT])(Copy *, CtId) = {
        [CT_RUNS] = copy_run, [CT_EVENTS] = copy_event, [CT_THREADS] = copy_thread, [CT_NAMES] = copy_name};
    ct_shared_code_add(merge->code, result);
    copy_new_code(merge, result);
    Copy copy = {merge->writer, result};
    for (CtEntity entity = 0; entity < CT_ENTITY_COUNT; entity++) {
        copy.ids[entity] = copiers[entity] ? g_new0(CtId, ct_result_count(result, entity) + 1) : NULL;
        for (CtId id = 1; copiers[entity] && id <= ct_result_count(result, entity); id++)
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

/* What views add to a result in memory. */
#include "base/notes.h"
#include "result/contents.h"

static CtId append(CtResult *result, CtEntity entity, const void *row)
{
    return g_array_append_vals(result->rows[entity], row, 1)->len - 1;
}

CtId ct_result_derive_run(CtResult *result, const CtRun *run)
{
    CtId id = append(result, CT_RUNS, run);
    ct_result_link_events(result);
    return id;
}

CtId ct_result_derive_event(CtResult *result, const CtEvent *event, CtEventSource source)
{
    CtEvent copy = *event; /* it may be one of the rows */
    CtId id = append(result, CT_EVENTS, &copy);
    ct_result_link_events(result);
    g_array_index(result->event_links, CtEventLink, id).source = source;
    return id;
}

CtId ct_result_derive_thread(CtResult *result, const CtThread *thread)
{
    return append(result, CT_THREADS, thread);
}

CtId ct_result_derive_module(CtResult *result, const CtModule *module)
{
    return append(result, CT_MODULES, module);
}

CtId ct_result_derive_function(CtResult *result, const CtFunction *function, CtId file, uint32_t line)
{
    g_datalist_clear(&result->code->derived);
    CtFunction kept = *function;
    kept.name = g_string_chunk_insert_const(result->code->strings, function->name);
    g_autoptr(GString) packed = g_string_new(NULL);
    ct_pack_body(&(CtBody){.spans = &(CtSpan){0, file, line}, .span_count = 1}, packed);
    g_autoptr(GBytes) bytes = g_bytes_new(packed->str, packed->len);
    g_ptr_array_add(result->code->bodies, ct_unpack_body(bytes, ct_result_count(result, CT_FILES)));
    return append(result, CT_FUNCTIONS, &kept);
}

CtId ct_result_derive_location(CtResult *result, const CtLocation *location)
{
    return append(result, CT_LOCATIONS, location);
}

CtId ct_result_derive_frame(CtResult *result, const CtFrame *frame)
{
    return append(result, CT_FRAMES, frame);
}

CtId ct_result_derive_name(CtResult *result, const char *text)
{
    return append(result, CT_NAMES, &(CtName){text});
}

CtResult *ct_result_new_beside(const CtResult *other)
{
    CtResult *result = g_new(CtResult, 1);
    *result = (CtResult){
        .path = g_strdup(other->path),
        .size = other->size,
        .strings = g_string_chunk_new(1),
        .code = g_rc_box_acquire(other->code),
        .notes = ct_notes_new(),
        .chunks = g_array_new(FALSE, FALSE, sizeof(CtSpooledChunk)),
    };
    for (CtEntity entity = 0; entity < CT_ENTITY_COUNT; entity++)
        result->rows[entity] =
            ct_entity_is_code(entity) ? g_array_ref(other->rows[entity]) : ct_rows_new(entity);
    ct_result_link_events(result);
    return result;
}

void ct_result_set_run_start(CtResult *result, CtId run, uint64_t start)
{
    g_array_index(result->run_links, CtRunLinks, run).start = start;
}

uint64_t ct_result_run_start(const CtResult *result, CtId run)
{
    return result->run_links ? g_array_index(result->run_links, CtRunLinks, run).start : 0;
}

GData **ct_result_derived(CtResult *result)
{
    return &result->derived;
}

GData **ct_result_derived_from_code(CtResult *result)
{
    return &result->code->derived;
}

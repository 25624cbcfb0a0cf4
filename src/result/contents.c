#include "result/contents.h"

#include "base/notes.h"

#define UNKNOWN "[unknown]"

enum {
    MEMORY_ALLOWANCE = 128 << 20,
};

const CtBody ct_empty_body;

static const void *const placeholders[CT_ENTITY_COUNT] = {
    [CT_RUNS] = &(CtRun){UNKNOWN, UNKNOWN, "", "", "", "", "", .rank = -1, .exit_status = -1, .job = "",
                         .partial = ""},
    [CT_EVENTS] = &(CtEvent){.name = UNKNOWN, .encoding = "", .unit = "", .scale = 1},
    [CT_THREADS] = &(CtThread){.pid = -1, .tid = -1, .process_name = UNKNOWN, .name = UNKNOWN},
    [CT_MODULES] = &(CtModule){.path = UNKNOWN, .build_id = "", .kind = CT_MODULE_UNKNOWN, .note = ""},
    [CT_FILES] = &(CtFile){.path = UNKNOWN, .note = ""},
    [CT_FUNCTIONS] = &(CtFunction){.name = UNKNOWN, .kind = CT_FUNCTION_UNKNOWN},
    [CT_LOCATIONS] = &(CtLocation){0},
    [CT_FRAMES] = &(CtFrame){0},
    [CT_NAMES] = &(CtName){UNKNOWN},
};

GArray *ct_rows_new(CtEntity entity)
{
    GArray *rows = g_array_new(FALSE, TRUE, ct_entity_layouts[entity].row_size);
    return g_array_append_vals(rows, placeholders[entity], 1);
}

static void free_body(void *body)
{
    if (body && body != &ct_empty_body)
        ct_body_free(body);
}

CtCodeTables *ct_code_tables_new(void)
{
    CtCodeTables *code = g_rc_box_new(CtCodeTables);
    *code = (CtCodeTables){
        .strings = g_string_chunk_new(4096),
        .bodies = g_ptr_array_new_with_free_func(free_body),
        .sources = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref),
        .codec = ct_codec_new(),
    };
    code->ahead = ct_read_ahead_new(code->codec);
    return code;
}

static void clear_code_tables(void *data)
{
    CtCodeTables *code = data;
    g_string_chunk_free(code->strings);
    g_ptr_array_unref(code->bodies);
    g_hash_table_unref(code->sources);
    ct_read_ahead_free(code->ahead);
    ct_codec_free(code->codec);
    g_clear_pointer(&code->spool, ct_spool_free);
    g_clear_pointer(&code->source_frames, g_array_unref);
    g_clear_pointer(&code->ids, g_bytes_unref);
}

void ct_code_tables_unref(CtCodeTables *code)
{
    g_rc_box_release_full(code, clear_code_tables);
}

void ct_result_note_damage(CtResult *result, const char *part)
{
    result->is_damaged = true;
    ct_notes_add(result->notes, "%s is damaged: some of its %s could not be read and are left out.",
                 result->path, part);
}

void ct_result_note_limit(CtResult *result, const char *part, const char *limit)
{
    result->is_damaged = true;
    ct_notes_add(result->notes, "%s is past the limit of %s, so some of its %s are left out.", result->path,
                 limit, part);
}

bool ct_result_may_hold(CtResult *result, uint64_t bytes, const char *part)
{
    if (result->held + bytes > MEMORY_ALLOWANCE + CT_EXPANSION_LIMIT * result->size) {
        ct_result_note_limit(result, part, "taking 128 MiB of memory and 100 times its size");
        return false;
    }
    result->held += bytes;
    return true;
}

const char *ct_result_keep_text(CtResult *result, GStringChunk *strings, sqlite3_stmt *statement, int column)
{
    const char *text = (const char *)sqlite3_column_text(statement, column);
    bool fits = ct_result_may_hold(result, sqlite3_column_bytes(statement, column), "names");
    return text && fits ? g_string_chunk_insert(strings, text) : "";
}

void ct_result_link_events(CtResult *result)
{
    if (!result->run_links) {
        result->run_links = g_array_new(FALSE, TRUE, sizeof(CtRunLinks));
        result->event_links = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(CtEventLink)), 1);
    }
    CtId first = result->event_links->len;
    g_array_set_size(result->run_links, result->rows[CT_RUNS]->len);
    g_array_set_size(result->event_links, result->rows[CT_EVENTS]->len);
    for (CtId id = first; id < result->event_links->len; id++) {
        const CtEvent *event = &g_array_index(result->rows[CT_EVENTS], CtEvent, id);
        CtRunLinks *run = &g_array_index(result->run_links, CtRunLinks, event->run);
        *(run->last ? &g_array_index(result->event_links, CtEventLink, run->last).next : &run->first) = id;
        run->last = id;
        if (!run->first_of_kind[event->kind])
            run->first_of_kind[event->kind] = id;
    }
}

void ct_result_close_database(CtResult *result)
{
    sqlite3_finalize(g_steal_pointer(&result->select_body));
    sqlite3_finalize(g_steal_pointer(&result->select_source));
    sqlite3_finalize(g_steal_pointer(&result->select_chunks));
    sqlite3_close(g_steal_pointer(&result->database));
}

#include "result/writer.h"

#include "base/clock.h"
#include "base/notes.h"
#include "result/chunks.h"
#include "result/disk.h"
#include "result/placement.h"

struct CtWriter {
    char *destination;
    char *draft; /* NULL once published */
    CtPlaced placed;
    int64_t created; /* nanoseconds since 1970 */
    CtConnection *connection;
    CtChunks *chunks;
    CtId counts[CT_ENTITY_COUNT];
    char *store_sql[CT_ENTITY_COUNT];
    GArray *pending[CT_ENTITY_COUNT]; /* the unwritten rows of packed entities */
    GHashTable *names;                /* ids by text */
    GPtrArray *notes;
    GPtrArray *partial; /* a GString of reasons for each run */
};

static void free_reasons(void *reasons)
{
    g_string_free(reasons, true);
}

CtWriter *ct_writer_new(const char *path, GError **error)
{
    g_autofree char *destination = ct_placement_destination(path, error);
    char *draft = destination ? ct_placement_create_draft(destination, error) : NULL;
    if (!draft)
        return NULL;

    g_autoptr(CtWriter) writer = g_new(CtWriter, 1);
    *writer = (CtWriter){
        .destination = g_steal_pointer(&destination),
        .draft = draft,
        .created = g_get_real_time() * (CT_NS_PER_SECOND / G_USEC_PER_SEC),
        .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .notes = ct_notes_new(),
        .partial = g_ptr_array_new_with_free_func(free_reasons),
    };
    writer->connection = ct_connection_new(writer->destination);
    writer->chunks = ct_chunks_new(writer->connection);
    for (int entity = 0; entity < CT_ENTITY_COUNT; entity++) {
        const CtLayout *layout = &ct_entity_layouts[entity];
        if (layout->packed)
            writer->pending[entity] = g_array_new(FALSE, FALSE, layout->row_size);
        writer->store_sql[entity] = layout->packed
                                        ? g_strdup_printf("INSERT INTO %s VALUES (?, ?)", layout->table)
                                        : ct_schema_store_sql(layout);
    }
    /* Committing now finds a full disk before the program has started. */
    g_autofree char *schema = ct_schema_create_sql();
    if (ct_connection_open(writer->connection, draft) &&
        ct_connection_execute(writer->connection, "PRAGMA auto_vacuum = FULL; BEGIN") &&
        ct_connection_execute(writer->connection, schema))
        ct_connection_execute(writer->connection, "COMMIT");
    return ct_connection_report(writer->connection, error) ? g_steal_pointer(&writer) : NULL;
}

void ct_writer_free(CtWriter *writer)
{
    ct_chunks_free(writer->chunks);
    ct_connection_free(writer->connection);
    if (writer->draft)
        ct_disk_remove(writer->draft);
    ct_placement_drop_journal(writer->destination, &writer->placed);
    for (int entity = 0; entity < CT_ENTITY_COUNT; entity++) {
        g_clear_pointer(&writer->pending[entity], g_array_unref);
        g_free(writer->store_sql[entity]);
    }
    g_hash_table_unref(writer->names);
    g_ptr_array_unref(writer->notes);
    g_ptr_array_unref(writer->partial);
    g_free(writer->destination);
    g_free(writer->draft);
    g_free(writer);
}

static void flush_entity(CtWriter *writer, CtEntity entity)
{
    int64_t first_id = writer->counts[entity] - writer->pending[entity]->len + 1;
    ct_connection_store_rows(writer->connection, writer->store_sql[entity], &first_id, 1,
                             &ct_entity_layouts[entity], writer->pending[entity]);
}

bool ct_writer_commit(CtWriter *writer, GError **error)
{
    for (int entity = 0; entity < CT_ENTITY_COUNT; entity++)
        if (writer->pending[entity])
            flush_entity(writer, entity);
    ct_chunks_flush(writer->chunks);
    return ct_connection_commit(writer->connection, error);
}

void ct_writer_tidy(CtWriter *writer)
{
    ct_chunks_tidy(writer->chunks);
}

bool ct_writer_publish(CtWriter *writer, GError **error)
{
    if (!ct_writer_commit(writer, error))
        return false;
    if (ct_placement_publish(writer->draft, writer->destination, &writer->placed,
                             &writer->connection->failure))
        g_clear_pointer(&writer->draft, g_free);
    return ct_connection_report(writer->connection, error);
}

char *ct_writer_locate(CtWriter *writer, GError **error)
{
    g_autofree char *path = ct_placement_find(writer->destination, &writer->placed);
    if (path)
        return g_steal_pointer(&path);
    if (!(path = ct_placement_create_copy(writer->destination, error)))
        return NULL;
    char *sql = sqlite3_mprintf("VACUUM INTO %Q", path);
    ct_connection_execute(writer->connection, sql);
    sqlite3_free(sql);
    if (writer->connection->failure)
        ct_disk_remove(path);
    return ct_connection_report(writer->connection, error) ? g_steal_pointer(&path) : NULL;
}

const char *ct_writer_destination(const CtWriter *writer)
{
    return writer->destination;
}

static CtId store_row(CtWriter *writer, CtEntity entity, CtId id, const void *row)
{
    sqlite3_stmt *statement = ct_connection_prepare(writer->connection, writer->store_sql[entity]);
    if (!statement)
        return id;
    int parameter = 1;
    sqlite3_bind_int64(statement, parameter++, id);
    for (const CtField *field = ct_entity_layouts[entity].fields; field->name; field++) {
        const void *at = (const char *)row + field->offset;
        if (field->type == CT_FIELD_TEXT)
            sqlite3_bind_text(statement, parameter++, *(const char *const *)at, -1, SQLITE_STATIC);
        else if (field->type == CT_FIELD_REAL)
            sqlite3_bind_double(statement, parameter++, *(const double *)at);
        else
            sqlite3_bind_int64(statement, parameter++, ct_field_get(field, row));
    }
    ct_connection_run(writer->connection, statement);
    return id;
}

static CtId add_row(CtWriter *writer, CtEntity entity, const void *row)
{
    CtId id = ++writer->counts[entity];
    if (!writer->pending[entity])
        return store_row(writer, entity, id, row);
    g_array_append_vals(writer->pending[entity], row, 1);
    if (writer->pending[entity]->len == CT_CHUNK_ROWS)
        flush_entity(writer, entity);
    return id;
}

CtId ct_writer_add_run(CtWriter *writer, const CtRun *run)
{
    g_ptr_array_add(writer->partial, g_string_new(run->partial));
    CtId id = ++writer->counts[CT_RUNS];
    ct_writer_update_run(writer, id, run);
    return id;
}

void ct_writer_mark_partial(CtWriter *writer, CtId run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    GString *reasons = writer->partial->pdata[run - 1];
    if (strstr(reasons->str, reason))
        return;
    g_string_append_printf(reasons, "%s%s", reasons->len ? "; " : "", reason);
    sqlite3_stmt *statement =
        ct_connection_prepare(writer->connection, "UPDATE runs SET partial = ? WHERE id = ?");
    if (!statement)
        return;
    sqlite3_bind_text(statement, 1, reasons->str, -1, SQLITE_STATIC);
    sqlite3_bind_int64(statement, 2, run);
    ct_connection_run(writer->connection, statement);
}

CtId ct_writer_add_event(CtWriter *writer, const CtEvent *event)
{
    ct_chunks_add_event(writer->chunks);
    return add_row(writer, CT_EVENTS, event);
}

void ct_writer_keep_summed(CtWriter *writer, CtId event)
{
    ct_chunks_keep_summed(writer->chunks, event);
}

void ct_writer_end_thread(CtWriter *writer, CtId thread)
{
    ct_chunks_end_thread(writer->chunks, thread);
}

CtId ct_writer_add_thread(CtWriter *writer, const CtThread *thread)
{
    return add_row(writer, CT_THREADS, thread);
}

CtId ct_writer_add_module(CtWriter *writer, const CtModule *module)
{
    return add_row(writer, CT_MODULES, module);
}

CtId ct_writer_add_location(CtWriter *writer, const CtLocation *location)
{
    return add_row(writer, CT_LOCATIONS, location);
}

CtId ct_writer_add_frame(CtWriter *writer, const CtFrame *frame)
{
    return add_row(writer, CT_FRAMES, frame);
}

void ct_writer_update_run(CtWriter *writer, CtId id, const CtRun *run)
{
    CtRun marked = *run;
    marked.partial = ((const GString *)writer->partial->pdata[id - 1])->str;
    marked.written = writer->created;
    store_row(writer, CT_RUNS, id, &marked);
}

void ct_writer_update_event(CtWriter *writer, CtId id, const CtEvent *event)
{
    store_row(writer, CT_EVENTS, id, event);
}

void ct_writer_update_thread(CtWriter *writer, CtId id, const CtThread *thread)
{
    store_row(writer, CT_THREADS, id, thread);
}

void ct_writer_update_module(CtWriter *writer, CtId id, const CtModule *module)
{
    store_row(writer, CT_MODULES, id, module);
}

void ct_writer_update_function(CtWriter *writer, CtId id, const CtFunction *function, const CtBody *body)
{
    store_row(writer, CT_FUNCTIONS, id, function);
    if (!body)
        return;
    GString *packed = g_string_truncate(writer->connection->scratch, 0);
    ct_pack_body(body, packed);
    ct_connection_store_blob(writer->connection, "INSERT OR REPLACE INTO bodies VALUES (?, ?)",
                             &(int64_t){id}, 1, packed->str, packed->len);
}

CtId ct_writer_add_function(CtWriter *writer, const CtFunction *function, const CtBody *body)
{
    CtId id = ++writer->counts[CT_FUNCTIONS];
    ct_writer_update_function(writer, id, function, body);
    return id;
}

CtId ct_writer_add_file(CtWriter *writer, const char *path, GBytes *text, const char *note)
{
    CtId id = add_row(writer, CT_FILES, &(CtFile){path, note});
    if (text)
        ct_connection_store_blob(writer->connection, "INSERT INTO sources VALUES (?, ?)", &(int64_t){id}, 1,
                                 g_bytes_get_data(text, NULL), g_bytes_get_size(text));
    return id;
}

CtId ct_writer_add_name(CtWriter *writer, const char *text)
{
    CtId id = GPOINTER_TO_UINT(g_hash_table_lookup(writer->names, text));
    if (!id) {
        id = add_row(writer, CT_NAMES, &(CtName){text});
        g_hash_table_insert(writer->names, g_strdup(text), GUINT_TO_POINTER(id));
    }
    return id;
}

void ct_writer_add_measurement(CtWriter *writer, const CtMeasurement *measurement)
{
    ct_chunks_add(writer->chunks, measurement);
}

void ct_writer_add_phase_name(CtWriter *writer, const char *label, const char *name)
{
    sqlite3_stmt *statement =
        ct_connection_prepare(writer->connection, "INSERT OR IGNORE INTO phase_names VALUES (?, ?)");
    if (!statement)
        return;
    sqlite3_bind_text(statement, 1, label, -1, SQLITE_STATIC);
    sqlite3_bind_text(statement, 2, name, -1, SQLITE_STATIC);
    ct_connection_run(writer->connection, statement);
}

void ct_writer_add_note(CtWriter *writer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    ct_writer_add_note_about(writer, (CtSubject){0}, note);
}

void ct_writer_add_note_about(CtWriter *writer, CtSubject subject, const char *note)
{
    guint known = writer->notes->len;
    ct_notes_add_about(writer->notes, subject, "%s", note);
    sqlite3_stmt *statement =
        writer->notes->len > known
            ? ct_connection_prepare(writer->connection, "INSERT INTO notes VALUES (?, ?, ?)")
            : NULL;
    if (!statement)
        return;
    sqlite3_bind_text(statement, 1, note, -1, SQLITE_STATIC);
    sqlite3_bind_int(statement, 2, subject.topic);
    sqlite3_bind_text(statement, 3, subject.events ?: "", -1, SQLITE_STATIC);
    ct_connection_run(writer->connection, statement);
}

const GPtrArray *ct_writer_notes(const CtWriter *writer)
{
    return writer->notes;
}

#include "result/writer.h"

#include "base/error.h"
#include "base/notes.h"
#include "result/packing.h"
#include "result/placement.h"
#include "result/summing.h"

enum {
    /* Summing so many rows takes long enough to wait until several commits have repeated them. */
    MANY_ROWS = 100000,
    COMMITS_BETWEEN_LARGE_SUMS = 8,
    SMALL_CHUNK = 1000, /* bytes */
    COMMITS_BETWEEN_JOINS = 16,
    MOST_JOINED_EVENTS = 100, /* a merge has more, and nothing to gain */
};

/* How far an event that is kept summed has grown since it last was. */
typedef struct {
    CtId event;
    uint64_t summed_rows;
    unsigned commits;
    GArray *settled; /* the unwritten measurements of threads that have ended */
} Growth;

struct CtWriter {
    char *destination;
    char *draft; /* NULL once published */
    CtPlaced placed;
    sqlite3 *database;
    GHashTable *statements; /* by their SQL */
    CtCodec *codec;
    GString *scratch;
    GError *failure;
    CtId counts[CT_ENTITY_COUNT];
    char *store_sql[CT_ENTITY_COUNT];
    GArray *pending[CT_ENTITY_COUNT]; /* the unwritten rows of packed entities */
    GPtrArray *measurements;          /* the unwritten ones, a GArray for each event */
    GArray *stored_rows;              /* uint64_t, for each event */
    GArray *growths;
    GArray *has_ended; /* bool, for each thread */
    int64_t chunks;
    unsigned commits;
    GPtrArray *notes;
};

static bool check(CtWriter *writer, int status)
{
    if (status != SQLITE_OK && status != SQLITE_DONE && !writer->failure) {
        int cause = sqlite3_system_errno(writer->database);
        ct_fail(&writer->failure, CT_ERROR_SYSTEM, "cannot write %s: %s", writer->destination,
                status == SQLITE_IOERR && cause ? g_strerror(cause) : sqlite3_errmsg(writer->database));
    }
    return !writer->failure;
}

static bool execute(CtWriter *writer, const char *sql)
{
    return !writer->failure && check(writer, sqlite3_exec(writer->database, sql, NULL, NULL, NULL));
}

/* NULL once anything has failed. */
static sqlite3_stmt *prepare(CtWriter *writer, const char *sql)
{
    if (writer->failure || (sqlite3_get_autocommit(writer->database) && !execute(writer, "BEGIN")))
        return NULL;
    sqlite3_stmt *statement = g_hash_table_lookup(writer->statements, sql);
    if (!statement && check(writer, sqlite3_prepare_v2(writer->database, sql, -1, &statement, NULL)))
        g_hash_table_insert(writer->statements, g_strdup(sql), statement);
    return statement;
}

static void run_statement(CtWriter *writer, sqlite3_stmt *statement)
{
    check(writer, sqlite3_step(statement));
    sqlite3_reset(statement);
}

static bool connect_database(CtWriter *writer, const char *path)
{
    /* Without syncing, a commit outlives this process though not the machine; a thousand ranks syncing
     * every second would slow the job that is being measured.
     *
     * In exclusive mode SQLite keeps its journal open, and never looks for either file by name again. So
     * both can be renamed under it: by publishing, and by another recorder that takes the same path. */
    return check(writer, sqlite3_open_v2(path, &writer->database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                                         CT_SQLITE_VFS)) &&
           execute(writer, "PRAGMA synchronous = OFF; PRAGMA locking_mode = EXCLUSIVE; "
                           "PRAGMA journal_mode = TRUNCATE");
}

static void disconnect_database(CtWriter *writer)
{
    g_hash_table_remove_all(writer->statements);
    g_clear_pointer(&writer->database, sqlite3_close);
}

static bool report_failure(const CtWriter *writer, GError **error)
{
    if (writer->failure)
        g_propagate_error(error, g_error_copy(writer->failure));
    return !writer->failure;
}

static void finalize_statement(void *statement)
{
    sqlite3_finalize(statement);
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
        .statements = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, finalize_statement),
        .codec = ct_codec_new(),
        .scratch = g_string_new(NULL),
        .measurements = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
        .stored_rows = g_array_new(FALSE, TRUE, sizeof(uint64_t)),
        .growths = g_array_new(FALSE, FALSE, sizeof(Growth)),
        .has_ended = g_array_new(FALSE, TRUE, sizeof(bool)),
        .notes = ct_notes_new(),
    };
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
    if (connect_database(writer, draft) && execute(writer, "PRAGMA auto_vacuum = FULL; BEGIN") &&
        execute(writer, schema))
        execute(writer, "COMMIT");
    return report_failure(writer, error) ? g_steal_pointer(&writer) : NULL;
}

void ct_writer_free(CtWriter *writer)
{
    disconnect_database(writer);
    if (writer->draft)
        ct_placement_remove(writer->draft);
    ct_placement_drop_journal(writer->destination, &writer->placed);
    for (int entity = 0; entity < CT_ENTITY_COUNT; entity++) {
        g_clear_pointer(&writer->pending[entity], g_array_unref);
        g_free(writer->store_sql[entity]);
    }
    g_hash_table_unref(writer->statements);
    g_ptr_array_unref(writer->measurements);
    g_array_unref(writer->stored_rows);
    for (guint i = 0; i < writer->growths->len; i++)
        g_array_unref(g_array_index(writer->growths, Growth, i).settled);
    g_array_unref(writer->growths);
    g_array_unref(writer->has_ended);
    g_ptr_array_unref(writer->notes);
    g_string_free(writer->scratch, TRUE);
    ct_codec_free(writer->codec);
    g_clear_error(&writer->failure);
    g_free(writer->destination);
    g_free(writer->draft);
    g_free(writer);
}

/* Runs `sql` with the numbers and then the compressed bytes as its parameters. */
static void store_blob(CtWriter *writer, const char *sql, const int64_t *numbers, int number_count,
                       const void *data, size_t size)
{
    sqlite3_stmt *statement = prepare(writer, sql);
    if (!statement)
        return;
    g_autoptr(GBytes) frame = ct_codec_compress(writer->codec, data, size);
    for (int i = 0; i < number_count; i++)
        sqlite3_bind_int64(statement, i + 1, numbers[i]);
    sqlite3_bind_blob64(statement, number_count + 1, g_bytes_get_data(frame, NULL), g_bytes_get_size(frame),
                        SQLITE_STATIC);
    run_statement(writer, statement);
}

static void store_rows(CtWriter *writer, const char *sql, const int64_t *numbers, int number_count,
                       const CtLayout *layout, GArray *rows)
{
    if (rows->len == 0)
        return;
    ct_pack_rows(layout, rows, g_string_truncate(writer->scratch, 0));
    store_blob(writer, sql, numbers, number_count, writer->scratch->str, writer->scratch->len);
    g_array_set_size(rows, 0);
}

static void flush_entity(CtWriter *writer, CtEntity entity)
{
    int64_t first_id = writer->counts[entity] - writer->pending[entity]->len + 1;
    store_rows(writer, writer->store_sql[entity], &first_id, 1, &ct_entity_layouts[entity],
               writer->pending[entity]);
}

/* A settled chunk has a negative rowid, and is never taken back. */
static void store_chunk(CtWriter *writer, CtId event, GArray *rows, bool is_settled)
{
    uint64_t first_time = G_MAXINT64;
    uint64_t last_time = 0;
    for (guint i = 0; i < rows->len; i++) {
        const CtMeasurement *row = &g_array_index(rows, CtMeasurement, i);
        first_time = MIN(first_time, row->time - MIN(row->span, row->time));
        last_time = MAX(last_time, row->time);
    }
    writer->chunks++;
    const int64_t numbers[] = {is_settled ? -writer->chunks : writer->chunks, event, first_time,
                               MIN(last_time, G_MAXINT64)};
    store_rows(writer,
               "INSERT INTO chunks (rowid, event, first_time, last_time, data) VALUES (?, ?, ?, ?, ?)",
               numbers, G_N_ELEMENTS(numbers), &ct_measurement_layout, rows);
}

static void flush_measurements(CtWriter *writer, CtId event)
{
    GArray *rows = writer->measurements->pdata[event - 1];
    g_array_index(writer->stored_rows, uint64_t, event - 1) += rows->len;
    store_chunk(writer, event, rows, false);
}

typedef void RowsVisitor(const CtMeasurement *rows, size_t count, void *data);

/* Takes the event's chunks that are shorter than `size` out of the file again. */
static void take_back(CtWriter *writer, CtId event, int size, RowsVisitor *visit, void *data)
{
    sqlite3_stmt *statement = prepare(
        writer, "DELETE FROM chunks WHERE event = ? AND rowid > 0 AND length(data) < ? RETURNING data");
    if (!statement)
        return;
    sqlite3_bind_int64(statement, 1, event);
    sqlite3_bind_int(statement, 2, size);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(CtMeasurement));
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
        const void *frame = sqlite3_column_blob(statement, 0);
        g_autoptr(GBytes) bytes = ct_codec_expand(writer->codec, frame, sqlite3_column_bytes(statement, 0));
        if (!bytes || !ct_unpack_rows(&ct_measurement_layout, bytes, g_array_set_size(rows, 0)))
            break;
        visit((const CtMeasurement *)rows->data, rows->len, data);
    }
    check(writer, status);
    sqlite3_reset(statement);
}

static void append_rows(const CtMeasurement *rows, size_t count, void *array)
{
    g_array_append_vals(array, rows, count);
}

/* A quiet event's chunk for each second is mostly overhead, which would grow with the run. */
static void join_small_chunks(CtWriter *writer, CtId event)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(CtMeasurement));
    take_back(writer, event, SMALL_CHUNK, append_rows, rows);
    g_array_index(writer->stored_rows, uint64_t, event - 1) -= rows->len;
    for (guint i = 0; i < rows->len; i++) {
        g_array_index(rows, CtMeasurement, i).event = event;
        ct_writer_add_measurement(writer, &g_array_index(rows, CtMeasurement, i));
    }
    flush_measurements(writer, event);
}

static void sum_rows(const CtMeasurement *rows, size_t count, void *summing)
{
    ct_summing_add(summing, rows, count);
}

static void sum_if_grown(CtWriter *writer, Growth *growth)
{
    uint64_t *stored = &g_array_index(writer->stored_rows, uint64_t, growth->event - 1);
    growth->commits++;
    if (*stored <= 2 * growth->summed_rows ||
        growth->commits < (*stored > MANY_ROWS ? COMMITS_BETWEEN_LARGE_SUMS : 2))
        return;
    g_autoptr(CtSumming) summing = ct_summing_new();
    take_back(writer, growth->event, G_MAXINT, sum_rows, summing);
    *stored = 0;
    for (CtMeasurement sum; ct_summing_next(summing, &sum);) {
        sum.event = growth->event;
        ct_writer_add_measurement(writer, &sum);
    }
    flush_measurements(writer, growth->event);
    *growth = (Growth){growth->event, *stored, .settled = growth->settled};
}

bool ct_writer_commit(CtWriter *writer, GError **error)
{
    for (int entity = 0; entity < CT_ENTITY_COUNT; entity++)
        if (writer->pending[entity])
            flush_entity(writer, entity);
    for (CtId event = 1; event <= writer->measurements->len; event++) {
        flush_measurements(writer, event);
        /* A merge has thousands of events, whose buffers are not needed again. */
        g_free(g_array_steal(writer->measurements->pdata[event - 1], NULL));
    }
    if (++writer->commits % COMMITS_BETWEEN_JOINS == 0 && writer->measurements->len <= MOST_JOINED_EVENTS)
        for (CtId event = 1; event <= writer->measurements->len; event++)
            join_small_chunks(writer, event);
    for (guint i = 0; i < writer->growths->len; i++) {
        Growth *growth = &g_array_index(writer->growths, Growth, i);
        sum_if_grown(writer, growth);
        store_chunk(writer, growth->event, growth->settled, true);
    }
    if (!writer->failure && !sqlite3_get_autocommit(writer->database))
        execute(writer, "COMMIT");
    return report_failure(writer, error);
}

bool ct_writer_publish(CtWriter *writer, GError **error)
{
    if (!ct_writer_commit(writer, error))
        return false;
    if (ct_placement_publish(writer->draft, writer->destination, &writer->placed, &writer->failure))
        g_clear_pointer(&writer->draft, g_free);
    return report_failure(writer, error);
}

char *ct_writer_locate(CtWriter *writer, GError **error)
{
    g_autofree char *path = ct_placement_find(writer->destination, &writer->placed);
    if (path)
        return g_steal_pointer(&path);
    if (!(path = ct_placement_create_draft(writer->destination, error)))
        return NULL;
    char *sql = sqlite3_mprintf("VACUUM INTO %Q", path);
    execute(writer, sql);
    sqlite3_free(sql);
    if (writer->failure)
        ct_placement_remove(path);
    return report_failure(writer, error) ? g_steal_pointer(&path) : NULL;
}

const char *ct_writer_destination(const CtWriter *writer)
{
    return writer->destination;
}

static CtId store_row(CtWriter *writer, CtEntity entity, CtId id, const void *row)
{
    sqlite3_stmt *statement = prepare(writer, writer->store_sql[entity]);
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
    run_statement(writer, statement);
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
    return add_row(writer, CT_RUNS, run);
}

CtId ct_writer_add_event(CtWriter *writer, const CtEvent *event)
{
    g_ptr_array_add(writer->measurements, g_array_new(FALSE, FALSE, sizeof(CtMeasurement)));
    g_array_set_size(writer->stored_rows, writer->measurements->len);
    return add_row(writer, CT_EVENTS, event);
}

void ct_writer_keep_summed(CtWriter *writer, CtId event)
{
    g_array_append_vals(writer->growths,
                        &(Growth){event, .settled = g_array_new(FALSE, FALSE, sizeof(CtMeasurement))}, 1);
}

void ct_writer_end_thread(CtWriter *writer, CtId thread)
{
    g_array_set_size(writer->has_ended, MAX(writer->has_ended->len, thread + 1));
    g_array_index(writer->has_ended, bool, thread) = true;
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
    store_row(writer, CT_RUNS, id, run);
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
    ct_pack_body(body, g_string_truncate(writer->scratch, 0));
    store_blob(writer, "INSERT OR REPLACE INTO bodies VALUES (?, ?)", &(int64_t){id}, 1, writer->scratch->str,
               writer->scratch->len);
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
        store_blob(writer, "INSERT INTO sources VALUES (?, ?)", &(int64_t){id}, 1,
                   g_bytes_get_data(text, NULL), g_bytes_get_size(text));
    return id;
}

/* False unless it is of an event that is kept summed and a thread that has ended. */
static bool settle(CtWriter *writer, const CtMeasurement *measurement)
{
    if (measurement->thread >= writer->has_ended->len ||
        !g_array_index(writer->has_ended, bool, measurement->thread))
        return false;
    for (guint i = 0; i < writer->growths->len; i++) {
        const Growth *growth = &g_array_index(writer->growths, Growth, i);
        if (growth->event != measurement->event)
            continue;
        if (g_array_append_vals(growth->settled, measurement, 1)->len == CT_CHUNK_ROWS)
            store_chunk(writer, growth->event, growth->settled, true);
        return true;
    }
    return false;
}

void ct_writer_add_measurement(CtWriter *writer, const CtMeasurement *measurement)
{
    if (settle(writer, measurement))
        return;
    GArray *rows = writer->measurements->pdata[measurement->event - 1];
    g_array_append_vals(rows, measurement, 1);
    if (rows->len == CT_CHUNK_ROWS)
        flush_measurements(writer, measurement->event);
}

void ct_writer_add_phase_name(CtWriter *writer, const char *label, const char *name)
{
    sqlite3_stmt *statement = prepare(writer, "INSERT OR IGNORE INTO phase_names VALUES (?, ?)");
    if (!statement)
        return;
    sqlite3_bind_text(statement, 1, label, -1, SQLITE_STATIC);
    sqlite3_bind_text(statement, 2, name, -1, SQLITE_STATIC);
    run_statement(writer, statement);
}

void ct_writer_add_note(CtWriter *writer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    guint known = writer->notes->len;
    ct_notes_add(writer->notes, "%s", note);
    sqlite3_stmt *statement =
        writer->notes->len > known ? prepare(writer, "INSERT INTO notes VALUES (?)") : NULL;
    if (!statement)
        return;
    sqlite3_bind_text(statement, 1, note, -1, SQLITE_STATIC);
    run_statement(writer, statement);
}

const GPtrArray *ct_writer_notes(const CtWriter *writer)
{
    return writer->notes;
}

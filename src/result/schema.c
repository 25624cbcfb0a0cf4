#include "result/schema.h"

#define FIELD(Row, member, ...)                                                                              \
    {                                                                                                        \
#member, offsetof(Row, member), __VA_ARGS__                                                          \
    }

static const CtField run_fields[] = {
    FIELD(CtRun, command, CT_FIELD_TEXT),
    FIELD(CtRun, host, CT_FIELD_TEXT),
    FIELD(CtRun, kernel, CT_FIELD_TEXT),
    FIELD(CtRun, cpu_name, CT_FIELD_TEXT),
    FIELD(CtRun, cpu_id, CT_FIELD_TEXT),
    FIELD(CtRun, version, CT_FIELD_TEXT),
    FIELD(CtRun, rank, CT_FIELD_INT32),
    FIELD(CtRun, started, CT_FIELD_INT64),
    FIELD(CtRun, duration, CT_FIELD_INT64),
    FIELD(CtRun, exit_status, CT_FIELD_INT32),
    FIELD(CtRun, complete, CT_FIELD_FLAG),
    FIELD(CtRun, vector_bits, CT_FIELD_INT32),
    FIELD(CtRun, literals, CT_FIELD_TEXT),
    FIELD(CtRun, repetition, CT_FIELD_INT32),
    FIELD(CtRun, delay, CT_FIELD_INT64, .since = 2),
    FIELD(CtRun, job, CT_FIELD_TEXT, .since = 2),
    FIELD(CtRun, rank_count, CT_FIELD_INT32, .since = 2),
    FIELD(CtRun, partial, CT_FIELD_TEXT, .since = 2),
    FIELD(CtRun, written, CT_FIELD_INT64, .since = 2),
    FIELD(CtRun, paused, CT_FIELD_INT64, .since = 2),
    {0},
};

static const CtField event_fields[] = {
    FIELD(CtEvent, run, CT_FIELD_ID, CT_RUNS),
    FIELD(CtEvent, name, CT_FIELD_TEXT),
    FIELD(CtEvent, encoding, CT_FIELD_TEXT),
    FIELD(CtEvent, unit, CT_FIELD_TEXT),
    FIELD(CtEvent, scale, CT_FIELD_REAL),
    FIELD(CtEvent, method, CT_FIELD_ENUM, CT_METHOD_SIMULATED),
    FIELD(CtEvent, skid, CT_FIELD_ENUM, CT_SKID_WINDOW),
    FIELD(CtEvent, is_level, CT_FIELD_FLAG),
    FIELD(CtEvent, is_background, CT_FIELD_FLAG),
    FIELD(CtEvent, period, CT_FIELD_INT64),
    FIELD(CtEvent, frequency, CT_FIELD_INT64),
    FIELD(CtEvent, coverage, CT_FIELD_REAL),
    FIELD(CtEvent, lost, CT_FIELD_INT64),
    FIELD(CtEvent, throttled, CT_FIELD_INT64),
    FIELD(CtEvent, kind, CT_FIELD_ENUM, CT_EVENT_KIND_COUNT - 1, .since = 2),
    {0},
};

static const CtField thread_fields[] = {
    FIELD(CtThread, run, CT_FIELD_ID, CT_RUNS),
    FIELD(CtThread, pid, CT_FIELD_INT32),
    FIELD(CtThread, tid, CT_FIELD_INT32),
    FIELD(CtThread, process_name, CT_FIELD_TEXT),
    FIELD(CtThread, name, CT_FIELD_TEXT),
    FIELD(CtThread, pid_generation, CT_FIELD_INT32, .since = 2),
    FIELD(CtThread, tid_generation, CT_FIELD_INT32, .since = 2),
    {0},
};

static const CtField module_fields[] = {
    FIELD(CtModule, path, CT_FIELD_TEXT),
    FIELD(CtModule, build_id, CT_FIELD_TEXT),
    FIELD(CtModule, kind, CT_FIELD_ENUM, CT_MODULE_UNKNOWN),
    FIELD(CtModule, arch, CT_FIELD_ENUM, CT_ARCH_AARCH64),
    FIELD(CtModule, note, CT_FIELD_TEXT),
    {0},
};

static const CtField file_fields[] = {
    FIELD(CtFile, path, CT_FIELD_TEXT),
    FIELD(CtFile, note, CT_FIELD_TEXT),
    {0},
};

static const CtField function_fields[] = {
    FIELD(CtFunction, module, CT_FIELD_ID, CT_MODULES),
    FIELD(CtFunction, generation, CT_FIELD_INT32),
    FIELD(CtFunction, name, CT_FIELD_TEXT),
    FIELD(CtFunction, kind, CT_FIELD_ENUM, CT_FUNCTION_UNKNOWN),
    FIELD(CtFunction, start, CT_FIELD_INT64),
    FIELD(CtFunction, size, CT_FIELD_INT64),
    FIELD(CtFunction, is_brief, CT_FIELD_FLAG, .since = 2),
    {0},
};

static const CtField location_fields[] = {
    FIELD(CtLocation, function, CT_FIELD_ID, CT_FUNCTIONS),
    FIELD(CtLocation, address, CT_FIELD_INT64),
    {0},
};

static const CtField frame_fields[] = {
    FIELD(CtFrame, parent, CT_FIELD_ID, CT_FRAMES),
    FIELD(CtFrame, location, CT_FIELD_ID, CT_LOCATIONS),
    FIELD(CtFrame, inferred, CT_FIELD_FLAG),
    {0},
};

static const CtField name_fields[] = {
    FIELD(CtName, text, CT_FIELD_TEXT),
    {0},
};

/* The event is the same for a whole chunk, so it is stored beside it. */
static const CtField measurement_fields[] = {
    FIELD(CtMeasurement, time, CT_FIELD_INT64, .is_summed = true),
    FIELD(CtMeasurement, span, CT_FIELD_INT64, .is_summed = true),
    FIELD(CtMeasurement, value, CT_FIELD_INT64, .is_summed = true),
    FIELD(CtMeasurement, thread, CT_FIELD_ID, CT_THREADS),
    FIELD(CtMeasurement, cpu, CT_FIELD_INT32),
    FIELD(CtMeasurement, socket, CT_FIELD_INT32),
    FIELD(CtMeasurement, location, CT_FIELD_ID, CT_LOCATIONS),
    FIELD(CtMeasurement, origin, CT_FIELD_ID, CT_LOCATIONS),
    FIELD(CtMeasurement, stack, CT_FIELD_ID, CT_FRAMES),
    FIELD(CtMeasurement, stack_end, CT_FIELD_ENUM, CT_STACK_END_COUNT - 1),
    FIELD(CtMeasurement, flags, CT_FIELD_INT32),
    FIELD(CtMeasurement, extent, CT_FIELD_INT32),
    FIELD(CtMeasurement, cluster, CT_FIELD_INT32),
    FIELD(CtMeasurement, previous_cluster, CT_FIELD_INT32),
    FIELD(CtMeasurement, state, CT_FIELD_ENUM, CT_STATE_COUNT - 1),
    FIELD(CtMeasurement, region, CT_FIELD_ID, CT_NAMES),
    FIELD(CtMeasurement, data, CT_FIELD_ID, CT_NAMES),
    {0},
};

const CtLayout ct_entity_layouts[CT_ENTITY_COUNT] = {
    [CT_RUNS] = {"runs", sizeof(CtRun), run_fields},
    [CT_EVENTS] = {"events", sizeof(CtEvent), event_fields},
    [CT_THREADS] = {"threads", sizeof(CtThread), thread_fields},
    [CT_MODULES] = {"modules", sizeof(CtModule), module_fields},
    [CT_FILES] = {"files", sizeof(CtFile), file_fields},
    [CT_FUNCTIONS] = {"functions", sizeof(CtFunction), function_fields},
    [CT_LOCATIONS] = {"locations", sizeof(CtLocation), location_fields, .packed = true},
    [CT_FRAMES] = {"frames", sizeof(CtFrame), frame_fields, .packed = true},
    [CT_NAMES] = {"names", sizeof(CtName), name_fields, .since = 2},
};

const CtLayout ct_measurement_layout = {"chunks", sizeof(CtMeasurement), measurement_fields, .packed = true};

char *ct_schema_create_sql(void)
{
    GString *sql = g_string_new(NULL);
    g_string_printf(sql, "PRAGMA application_id = %d; PRAGMA user_version = %d;", CT_APPLICATION_ID,
                    CT_FORMAT_VERSION);
    for (int entity = 0; entity < CT_ENTITY_COUNT; entity++) {
        const CtLayout *layout = &ct_entity_layouts[entity];
        g_string_append_printf(sql, "CREATE TABLE %s (id INTEGER PRIMARY KEY", layout->table);
        for (const CtField *field = layout->fields; field->name && !layout->packed; field++) {
            const char *type = field->type == CT_FIELD_TEXT   ? "TEXT"
                               : field->type == CT_FIELD_REAL ? "REAL"
                                                              : "INTEGER";
            g_string_append_printf(sql, ", %s %s", field->name, type);
        }
        g_string_append(sql, layout->packed ? ", data BLOB);" : ");");
    }
    g_string_append(sql,
                    "CREATE TABLE bodies (id INTEGER PRIMARY KEY, data BLOB);"
                    "CREATE TABLE sources (id INTEGER PRIMARY KEY, data BLOB);"
                    "CREATE TABLE notes (text TEXT, topic INTEGER, events TEXT);"
                    "CREATE TABLE phase_names (label TEXT PRIMARY KEY, name TEXT) WITHOUT ROWID;"
                    "CREATE TABLE chunks (event INTEGER, first_time INTEGER, last_time INTEGER, data BLOB);"
                    "CREATE INDEX chunks_by_event ON chunks (event);");
    return g_string_free(sql, FALSE);
}

char *ct_schema_store_sql(const CtLayout *layout)
{
    GString *sql = g_string_new(NULL);
    g_string_printf(sql, "INSERT OR REPLACE INTO %s VALUES (?", layout->table);
    for (const CtField *field = layout->fields; field->name; field++)
        g_string_append(sql, ", ?");
    return g_string_free(g_string_append_c(sql, ')'), FALSE);
}

char *ct_schema_select_sql(const CtLayout *layout, int version)
{
    GString *sql = g_string_new("SELECT id");
    for (const CtField *field = layout->fields; field->name; field++)
        g_string_append_printf(sql, ", %s", field->since <= version ? field->name : "NULL");
    g_string_append_printf(sql, " FROM %s ORDER BY id", layout->table);
    return g_string_free(sql, FALSE);
}

bool ct_layout_check(const CtLayout *layout, const CtId counts[CT_ENTITY_COUNT], void *rows, size_t row_count)
{
    bool sound = true;
    for (const CtField *field = layout->fields; field->name; field++) {
        if (field->type != CT_FIELD_ENUM && field->type != CT_FIELD_ID)
            continue;
        uint32_t last = field->type == CT_FIELD_ID ? counts[field->range] : field->range;
        for (size_t i = 0; i < row_count; i++) {
            uint32_t *value = (uint32_t *)((char *)rows + i * layout->row_size + field->offset);
            if (*value > last) {
                *value = 0;
                sound = false;
            }
        }
    }
    return sound;
}

void ct_statement_rewind(sqlite3_stmt *statement)
{
    sqlite3_reset(statement);
    sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_VM_STEP, true);
}

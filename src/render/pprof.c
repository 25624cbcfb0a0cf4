/* pprof's profile.proto, gzipped. The fields of a message may come in any order, so each string, mapping,
 * function and location is written when it is first needed. */
#include "analysis/phases/find.h"
#include "analysis/query/call_path.h"
#include "analysis/query/filter.h"
#include "analysis/query/point_values.h"
#include "analysis/query/run.h"
#include "analysis/tally/own_time.h"
#include "base/error.h"
#include "base/notes.h"
#include "base/numbering.h"
#include "base/text.h"
#include "render/export.h"
#include "render/gzip.h"
#include "render/protobuf.h"

/* Field numbers. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_TYPE = 14,
    TYPE_NAME = 1,
    TYPE_UNIT = 2,
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    SAMPLE_LABEL = 3,
    LABEL_KEY = 1,
    LABEL_TEXT = 2,
    ANY_ID = 1,
    MAPPING_LIMIT = 3,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID = 6,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_INLINE_FRAMES = 10, /* between the two: has file names, has line numbers */
    LOCATION_MAPPING = 2,
    LOCATION_ADDRESS = 3,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4,
};

typedef struct {
    uint64_t address;
    uint32_t result;
    CtId function;
} Location;

typedef struct {
    const CtQuery *query;
    CtTable *table;
    CtFilter *filter;
    const CtPhases *phases; /* NULL unless the filter needs them */
    GByteArray *profile;
    GHashTable *strings;    /* to their indices */
    CtNumbering *mappings;  /* path and build id */
    CtNumbering *functions; /* name and file */
    CtNumbering *locations;
    int *type_of_column; /* -1 for a column that is left out */
    guint type_count;
    double *carries;      /* for each type */
    CtEventColumns event; /* of the event being walked */
} Pprof;

static uint32_t string_index(Pprof *pprof, const char *text)
{
    void *index;
    if (g_hash_table_lookup_extended(pprof->strings, text, NULL, &index))
        return GPOINTER_TO_UINT(index);
    uint32_t next = g_hash_table_size(pprof->strings);
    g_hash_table_insert(pprof->strings, g_strdup(text), GUINT_TO_POINTER(next));
    g_autofree char *printable = ct_text_printable(text);
    ct_proto_string(pprof->profile, PROFILE_STRING, printable);
    return next;
}

/* Ids count from 1. Gives a message that holds the id if the record is new, and otherwise NULL. */
static GByteArray *start_if_new(CtNumbering *numbering, const void *record, uint32_t *id)
{
    uint32_t known = ct_numbering_count(numbering);
    *id = ct_number(numbering, record) + 1;
    if (*id <= known)
        return NULL;
    GByteArray *message = g_byte_array_new();
    ct_proto_number(message, ANY_ID, *id);
    return message;
}

static uint32_t mapping_id(Pprof *pprof, const CtModule *module)
{
    uint32_t id, key[] = {string_index(pprof, module->path), string_index(pprof, module->build_id)};
    g_autoptr(GByteArray) mapping = start_if_new(pprof->mappings, key, &id);
    if (!mapping)
        return id;
    /* Addresses are the module's own, and these flags stop pprof from looking them up again. */
    ct_proto_number(mapping, MAPPING_LIMIT, G_MAXUINT64);
    ct_proto_number(mapping, MAPPING_FILE, key[0]);
    ct_proto_number(mapping, MAPPING_BUILD_ID, key[1]);
    for (unsigned flag = MAPPING_HAS_FUNCTIONS; flag <= MAPPING_HAS_INLINE_FRAMES; flag++)
        ct_proto_number(mapping, flag, true);
    ct_proto_take(pprof->profile, PROFILE_MAPPING, mapping);
    return id;
}

static uint32_t function_id(Pprof *pprof, const char *name, const char *file)
{
    uint32_t id, key[] = {string_index(pprof, name), string_index(pprof, file)};
    g_autoptr(GByteArray) function = start_if_new(pprof->functions, key, &id);
    if (!function)
        return id;
    ct_proto_number(function, FUNCTION_NAME, key[0]);
    ct_proto_number(function, FUNCTION_FILE, key[1]);
    ct_proto_take(pprof->profile, PROFILE_FUNCTION, function);
    return id;
}

/* One real frame, with a line for each function that was inlined there. */
static uint32_t location_id(Pprof *pprof, const CtPoint *point, CtSourcePosition position)
{
    uint32_t id;
    Location key = {position.address, point->result_index, position.function};
    g_autoptr(GByteArray) location = start_if_new(pprof->locations, &key, &id);
    if (!location)
        return id;
    CtResult *result = point->result;
    const CtModule *module = ct_result_module(result, ct_result_function(result, position.function)->module);
    ct_proto_number(location, LOCATION_MAPPING, mapping_id(pprof, module));
    ct_proto_number(location, LOCATION_ADDRESS, position.address);
    g_autoptr(GByteArray) line = g_byte_array_new();
    do {
        const char *file = position.file ? ct_result_file(result, position.file)->path : "";
        ct_proto_number(line, LINE_FUNCTION, function_id(pprof, ct_position_name(result, &position), file));
        ct_proto_number(line, LINE_NUMBER, position.line);
        ct_proto_take(location, LOCATION_LINE, line);
    } while (ct_position_step_out(result, &position));
    ct_proto_take(pprof->profile, PROFILE_LOCATION, location);
    return id;
}

static void add_stack(Pprof *pprof, const CtPoint *point, GByteArray *sample)
{
    g_autoptr(GByteArray) ids = g_byte_array_new();
    CtCallPath path = ct_call_path_start(point, pprof->query->no_inline);
    do {
        ct_proto_varint(ids, location_id(pprof, point, path.position));
        path.position.inlined = 0;
    } while (ct_call_path_step(&path));
    ct_proto_take(sample, SAMPLE_LOCATIONS, ids);
}

static void add_labels(Pprof *pprof, const CtPoint *point, GByteArray *sample)
{
    static const CtKey keys[] = {CT_KEY_THREAD, CT_KEY_PROCESS, CT_KEY_RANK};
    g_autoptr(GByteArray) message = g_byte_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        CtLabel label = ct_key_label(keys[i], point, pprof->table);
        if (label.type == CT_LABEL_MISSING)
            continue;
        g_autofree char *text = ct_label_to_string(&label);
        ct_proto_number(message, LABEL_KEY, string_index(pprof, ct_key_name(keys[i])));
        ct_proto_number(message, LABEL_TEXT, string_index(pprof, text));
        ct_proto_take(sample, SAMPLE_LABEL, message);
    }
}

static void add_sample(const CtPoint *point, void *data)
{
    Pprof *pprof = data;
    if (!ct_filter_accepts(pprof->filter, point) || ct_own_time_is_withheld(1, point->doubt, true))
        return;
    double parts[CT_MOST_EVENT_COLUMNS];
    ct_point_values(point, &pprof->event, parts);
    g_autoptr(GByteArray) values = g_byte_array_new();
    for (guint type = 0; type < pprof->type_count; type++) {
        double value = 0;
        for (int i = 0; i < pprof->event.count; i++)
            value += pprof->type_of_column[pprof->event.columns[i]] == (int)type ? parts[i] : 0;
        ct_proto_varint(values, value != 0 ? ct_round_carrying(value, &pprof->carries[type]) : 0);
    }
    g_autoptr(GByteArray) sample = g_byte_array_new();
    add_stack(pprof, point, sample);
    ct_proto_take(sample, SAMPLE_VALUES, values);
    add_labels(pprof, point, sample);
    ct_proto_take(pprof->profile, PROFILE_SAMPLE, sample);
}

static void add_event(Pprof *pprof, CtResult *result, guint index, CtId id)
{
    pprof->event = ct_event_columns(ct_result_event(result, id), pprof->table);
    bool wanted = false;
    for (int i = 0; i < pprof->event.count; i++)
        wanted |= pprof->type_of_column[pprof->event.columns[i]] >= 0;
    const CtQuery *query = pprof->query;
    CtWalk walk = {
        .needs = CT_NEED_STACK | CT_NEED_THREAD | pprof->event.needs | ct_filter_needs(pprof->filter),
        .from = query->from,
        .to = query->to ? query->to : G_MAXUINT64,
        .raw_skid = query->raw_skid,
        .no_inline = query->no_inline,
        .visit = add_sample,
        .data = pprof,
        .phases = pprof->phases,
    };
    if (wanted)
        ct_walk_event(&walk, result, index, id);
}

static const char *pprof_unit(const char *unit)
{
    return g_str_equal(unit, "ns") ? "nanoseconds" : g_str_equal(unit, "events") ? "count" : unit;
}

static void add_types(Pprof *pprof)
{
    g_autoptr(GByteArray) type = g_byte_array_new();
    for (guint i = 0; i < pprof->table->columns->len; i++) {
        const CtColumn *column = ct_table_column(pprof->table, i);
        bool adds_up = ct_column_has_shares(column) && !isnan(column->total);
        pprof->type_of_column[i] = adds_up ? (int)pprof->type_count++ : -1;
        if (!adds_up)
            continue;
        ct_proto_number(type, TYPE_NAME, string_index(pprof, column->name));
        ct_proto_number(type, TYPE_UNIT, string_index(pprof, pprof_unit(column->unit)));
        ct_proto_take(pprof->profile, PROFILE_SAMPLE_TYPE, type);
        if (pprof->type_count == 1)
            ct_proto_number(pprof->profile, PROFILE_DEFAULT_TYPE, string_index(pprof, column->name));
    }
}

static void add_comments(Pprof *pprof, const GPtrArray *lines)
{
    for (guint i = 0; i < lines->len; i++)
        ct_proto_number(pprof->profile, PROFILE_COMMENT, string_index(pprof, lines->pdata[i]));
}

static bool add_results(Pprof *pprof, CtResults *results, GError **error)
{
    for (guint index = 0; index < ct_results_count(results); index++) {
        CtResult *result = ct_results_get(results, index, error);
        if (!result)
            return false;
        if (index == 0) {
            const CtRun *run = ct_result_first_run(result);
            ct_proto_number(pprof->profile, PROFILE_TIME, run->started);
            ct_proto_number(pprof->profile, PROFILE_DURATION, run->duration);
        }
        for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++)
            add_event(pprof, result, index, id);
    }
    return true;
}

bool ct_export_pprof(const CtExport *export, FILE *out, GError **error)
{
    CtQuery query = export->query;
    query.every_note = true; /* the viewer shows stacks and all else */
    g_autoptr(CtTable) table = ct_query_run(&query, export->results, error);
    g_autoptr(CtFilter) filter = table ? ct_filter_new(&export->query, export->results, table, error) : NULL;
    if (!filter)
        return false;
    for (guint i = 0; i < table->columns->len; i++)
        if (ct_table_column(table, i)->method == CT_METHOD_ESTIMATED &&
            (export->query.from || export->query.to))
            return ct_fail(error, CT_ERROR_USAGE,
                           "exact counts have no single time, so pprof cannot take them with "
                           "--time. Choose a part of the run with --where phase=N.");
    const size_t pair = 2 * sizeof(uint32_t);
    g_autoptr(GByteArray) profile = g_byte_array_new();
    g_autoptr(GHashTable) strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(CtNumbering) mappings = ct_numbering_new(pair, pair);
    g_autoptr(CtNumbering) functions = ct_numbering_new(pair, pair);
    g_autoptr(CtNumbering) locations = ct_numbering_new(sizeof(Location), sizeof(Location));
    g_autofree int *type_of_column = g_new(int, table->columns->len);
    g_autofree double *carries = g_new0(double, table->columns->len);
    bool by_phase = ct_needs(ct_filter_needs(filter), CT_NEED_PHASE);
    Pprof pprof = {
        .query = &export->query,
        .table = table,
        .filter = filter,
        .phases = by_phase ? ct_phases_of(export->results, export->query.phases, NULL) : NULL,
        .profile = profile,
        .strings = strings,
        .mappings = mappings,
        .functions = functions,
        .locations = locations,
        .type_of_column = type_of_column,
        .carries = carries,
    };
    string_index(&pprof, "");
    add_types(&pprof);
    if (pprof.type_count == 0)
        return ct_fail(error, CT_ERROR_INPUT,
                       "pprof needs an event that belongs to functions, and there is none here. "
                       "'clocktick record' samples one.");
    add_comments(&pprof, table->title);
    add_comments(&pprof, table->notes);
    if (!add_results(&pprof, export->results, error))
        return false;
    g_autoptr(GBytes) packed = ct_gzip(profile->data, profile->len);
    fwrite(g_bytes_get_data(packed, NULL), 1, g_bytes_get_size(packed), out);
    ct_notes_extend(export->notes, table->notes);
    return true;
}

/* Callgrind's format, as the Valgrind manual specifies it: for each function, what each of its lines cost,
 * and for each call how often it was made and what ran under it. Inlined code counts at the line that calls
 * it. */
#include <inttypes.h>

#include "analysis/phases/find.h"
#include "analysis/query/call_path.h"
#include "analysis/query/filter.h"
#include "analysis/query/point_values.h"
#include "analysis/query/run.h"
#include "base/error.h"
#include "base/notes.h"
#include "base/numbering.h"
#include "base/order.h"
#include "base/text.h"
#include "render/export.h"

#define NO_CALLEE G_MAXUINT32
#define UNKNOWN_FILE "???"

/* Its texts are interned. */
typedef struct {
    const char *module;
    const char *file;
    const char *name;
    uint32_t line;
    uint64_t seen_in; /* the last point that had it on its path */
} Function;

/* A line of a function, or the calls from there to one callee. */
typedef struct {
    const char *file;
    uint32_t function;
    uint32_t line;
    uint32_t callee;
    uint32_t number; /* of its costs */
    double calls;
} Record;

typedef struct {
    CtTable *table;
    CtFilter *filter;
    GArray *columns; /* guint: those that are written */
    CtNumbering *functions;
    CtNumbering *records;
    GArray *costs;   /* for each record, a double for each column of the table */
    uint32_t *known; /* for each function of the result being read, one more than its number, or 0 */
    GArray *path;    /* CtSourcePosition */
    uint64_t points;
    CtEventColumns event; /* of the event being walked */
} Profile;

static const char *file_of(Profile *profile, CtResult *result, const CtSourcePosition *position)
{
    return ct_table_text(profile->table,
                         position->file ? ct_result_file(result, position->file)->path : UNKNOWN_FILE)
        .text;
}

static uint32_t function_of(Profile *profile, CtResult *result, CtId id)
{
    if (profile->known[id])
        return profile->known[id] - 1;
    const CtFunction *stored = ct_result_function(result, id);
    CtSourcePosition start = ct_position_at(result, id, stored->start, true);
    Function function = {ct_table_text(profile->table, ct_result_module(result, stored->module)->path).text,
                         file_of(profile, result, &start), ct_table_text(profile->table, stored->name).text,
                         start.line};
    profile->known[id] = ct_number(profile->functions, &function) + 1;
    return profile->known[id] - 1;
}

static Record *record_at(Profile *profile, CtResult *result, const CtSourcePosition *position,
                         uint32_t callee)
{
    Record record = {file_of(profile, result, position), function_of(profile, result, position->function),
                     position->line, callee, ct_numbering_count(profile->records)};
    uint32_t number = ct_number(profile->records, &record);
    g_array_set_size(profile->costs, ct_numbering_count(profile->records) * profile->table->columns->len);
    return ct_numbered(profile->records, number);
}

static double *costs_of(const Profile *profile, const Record *record)
{
    return &g_array_index(profile->costs, double, record->number * profile->table->columns->len);
}

static void add_costs(Profile *profile, const Record *record, const double *values)
{
    for (int i = 0; i < profile->event.count; i++)
        costs_of(profile, record)[profile->event.columns[i]] += values[i];
}

/* Viewers add up the calls to a function, so in a recursion only the outermost bears the cost. */
static void add_to_calls(Profile *profile, const CtPoint *point, const double *values)
{
    g_array_set_size(profile->path, 0);
    CtCallPath path = ct_call_path_start(point, true);
    do
        g_array_append_val(profile->path, path.position);
    while (ct_call_path_step(&path));
    const CtSourcePosition *frames = (const CtSourcePosition *)profile->path->data;
    profile->points++;
    for (guint i = profile->path->len - 1; i-- > 0;) {
        uint32_t number = function_of(profile, point->result, frames[i].function);
        Function *callee = ct_numbered(profile->functions, number);
        if (callee->seen_in == profile->points)
            continue;
        callee->seen_in = profile->points;
        add_costs(profile, record_at(profile, point->result, &frames[i + 1], number), values);
    }
}

static void add_point(const CtPoint *point, void *data)
{
    Profile *profile = data;
    if (!ct_filter_accepts(profile->filter, point))
        return;
    if (point->is_entry) {
        uint32_t callee = function_of(profile, point->result, point->position.function);
        CtCallPath caller = ct_call_path_start(point, true);
        if (ct_call_path_step(&caller))
            record_at(profile, point->result, &caller.position, callee)->calls += point->value;
        return;
    }
    double values[CT_MOST_EVENT_COLUMNS];
    ct_point_values(point, &profile->event, values);
    add_costs(profile, record_at(profile, point->result, &point->position, NO_CALLEE), values);
    add_to_calls(profile, point, values);
}

static bool add_results(Profile *profile, const CtExport *export, GError **error)
{
    const CtQuery *query = &export->query;
    unsigned needs = CT_NEED_STACK | ct_filter_needs(profile->filter);
    CtWalk walk = {.to = G_MAXUINT64,
                   .raw_skid = query->raw_skid,
                   .no_inline = true,
                   .visit = add_point,
                   .data = profile};
    walk.phases = ct_needs(needs, CT_NEED_PHASE) ? ct_phases_of(export->results, query->phases, NULL) : NULL;
    for (guint index = 0; index < ct_results_count(export->results); index++) {
        CtResult *result = ct_results_get(export->results, index, error);
        if (!result)
            return false;
        g_autofree uint32_t *known = profile->known =
            g_new0(uint32_t, ct_result_count(result, CT_FUNCTIONS) + 1);
        for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++) {
            const CtEvent *event = ct_result_event(result, id);
            profile->event = ct_event_columns(event, profile->table);
            walk.needs = needs | profile->event.needs;
            if ((profile->event.count > 0 && !ct_method_is_count(event->method) && !event->is_background) ||
                event->kind == CT_EVENT_EDGES)
                ct_walk_event(&walk, result, index, id);
        }
    }
    return true;
}

/* A name has a number, which stands for it after the first time. */
static void write_name(GHashTable *numbers, const char *field, const char *name, FILE *out)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name));
    if (number) {
        fprintf(out, "%s=(%u)\n", field, number);
        return;
    }
    number = g_hash_table_size(numbers) + 1;
    g_hash_table_insert(numbers, (void *)name, GUINT_TO_POINTER(number));
    g_autofree char *printable = ct_text_printable(name);
    fprintf(out, "%s=(%u) %s\n", field, number, printable);
}

static int compare_records(const void *left, const void *right)
{
    const Record *a = left, *b = right;
    return CT_COMPARE(a->function, b->function) ?: strcmp(a->file, b->file) ?: CT_COMPARE(a->line, b->line);
}

static void write_costs(const Profile *profile, const Record *record, double *carries, FILE *out)
{
    fprintf(out, "%u", record->line);
    for (guint i = 0; i < profile->columns->len; i++) {
        double cost = MAX(costs_of(profile, record)[g_array_index(profile->columns, guint, i)], 0);
        bool is_own = record->callee == NO_CALLEE && cost > 0;
        fprintf(out, " %" PRId64, is_own ? ct_round_carrying(cost, &carries[i]) : (int64_t)llround(cost));
    }
    fputc('\n', out);
}

/* With 0 calls, callgrind_annotate would take a call's costs for the caller's own. */
static void write_records(const Profile *profile, FILE *out)
{
    g_autoptr(GHashTable) modules = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    g_autofree double *carries = g_new0(double, profile->columns->len);
    GArray *records = ct_numbering_records(profile->records);
    g_array_sort(records, compare_records);
    const char *file = NULL;
    for (guint i = 0; i < records->len; i++) {
        const Record *record = &g_array_index(records, Record, i);
        const Function *function = ct_numbered(profile->functions, record->function);
        if (i == 0 || record->function != record[-1].function) {
            fputc('\n', out);
            write_name(modules, "ob", function->module, out);
            write_name(files, "fl", file = function->file, out);
            write_name(names, "fn", function->name, out);
        }
        if (record->file != file)
            write_name(files, "fi", file = record->file, out);
        if (record->callee != NO_CALLEE) {
            const Function *callee = ct_numbered(profile->functions, record->callee);
            write_name(modules, "cob", callee->module, out);
            write_name(files, "cfi", callee->file, out);
            write_name(names, "cfn", callee->name, out);
            fprintf(out, "calls=%.0f %u\n", MAX(record->calls, 1), callee->line);
        }
        write_costs(profile, record, carries, out);
    }
}

static void write_lines(const char *start, const GPtrArray *lines, FILE *out)
{
    for (guint i = 0; i < lines->len; i++) {
        g_autofree char *printable = ct_text_printable(lines->pdata[i]);
        fprintf(out, "%s%s\n", start, printable);
    }
}

static void write_header(const Profile *profile, FILE *out)
{
    fputs("# callgrind format\nversion: 1\ncreator: clocktick\n", out);
    write_lines("desc: Result: ", profile->table->title, out);
    write_lines("desc: Note: ", profile->table->notes, out);
    fputs("positions: line\nevents:", out);
    for (guint i = 0; i < profile->columns->len; i++) {
        g_autofree char *name =
            g_strdup(ct_table_column(profile->table, g_array_index(profile->columns, guint, i))->name);
        fprintf(out, " %s", g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_'));
    }
    fputs("\nsummary:", out);
    for (guint i = 0; i < profile->columns->len; i++)
        fprintf(out, " %.0f",
                ct_table_column(profile->table, g_array_index(profile->columns, guint, i))->total);
    fputc('\n', out);
}

/* Its columns are those that have call paths, if any do. */
static CtTable *query_columns(const CtExport *export, GError **error)
{
    CtQuery query = export->query;
    query.tree = query.no_inline = true;
    CtTable *table = ct_query_run(&query, export->results, NULL);
    if (table && table->exact_results < ct_results_count(export->results))
        ct_notes_add(table->notes, "Samples do not count calls, so each is written as made once. "
                                   "'clocktick record --exact -g' counts them.");
    if (table)
        return table;
    query.tree = false;
    table = ct_query_run(&query, export->results, error);
    if (table)
        ct_notes_add(table->notes,
                     "There are no call paths, so only each function's own costs are given, and no "
                     "inclusive ones. 'clocktick record -g' adds those, with --exact too.");
    return table;
}

bool ct_export_callgrind(const CtExport *export, FILE *out, GError **error)
{
    g_autoptr(CtTable) table = query_columns(export, error);
    g_autoptr(CtFilter) filter = table ? ct_filter_new(&export->query, export->results, table, error) : NULL;
    if (!filter)
        return false;
    g_autoptr(GArray) columns = g_array_new(false, false, sizeof(guint));
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        if (ct_column_has_shares(column) && !isnan(column->total) && column->kind != CT_EVENT_EDGES)
            g_array_append_val(columns, i);
    }
    if (columns->len == 0)
        return ct_fail(
            error, CT_ERROR_INPUT,
            "callgrind's format needs an event that belongs to lines of code, and there is none here. "
            "'clocktick record' samples one.");
    g_autoptr(CtNumbering) functions = ct_numbering_new(sizeof(Function), offsetof(Function, line));
    g_autoptr(CtNumbering) records = ct_numbering_new(sizeof(Record), offsetof(Record, number));
    g_autoptr(GArray) costs = g_array_new(false, true, sizeof(double));
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(CtSourcePosition));
    Profile profile = {table, filter, columns, functions, records, costs, .path = path};
    if (!add_results(&profile, export, error))
        return false;
    write_header(&profile, out);
    write_records(&profile, out);
    ct_notes_extend(export->notes, table->notes);
    return true;
}

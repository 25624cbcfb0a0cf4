/* Asks the query engine for the addresses in the functions that hold the chosen one, and lays those rows
 * beside the functions' code. */
#include "analysis/annotate/annotate.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/annotate/function_choice.h"
#include "analysis/annotate/listing.h"
#include "analysis/code/loop_finder.h"
#include "analysis/loops/loop_table.h"
#include "analysis/query/run.h"
#include "base/error.h"
#include "base/notes.h"
#include "base/order.h"
#include "base/step.h"

/* The rows that lie in one run of code, which any of the results may have put there. */
typedef struct {
    guint result;
    CtId function;
    GPtrArray *rows;
} Piece;

static void free_piece(void *data)
{
    Piece *piece = data;
    g_ptr_array_unref(piece->rows);
    g_free(piece);
}

static Piece *add_piece(GPtrArray *pieces, guint result, CtId function)
{
    Piece *piece = g_new(Piece, 1);
    *piece = (Piece){result, function, g_ptr_array_new()};
    g_ptr_array_add(pieces, piece);
    return piece;
}

static CtTable *query_addresses(const CtQuery *query, CtResults *results, GHashTable *hosts, GError **error)
{
    CtQuery by_address = *query;
    by_address.by = "address";
    by_address.within = hosts;
    by_address.per_instruction = true;
    return ct_query_run(&by_address, results, error);
}

static int compare_results(const void *left, const void *right)
{
    const CtRow *a = *(CtRow *const *)left, *b = *(CtRow *const *)right;
    return CT_COMPARE(a->result, b->result);
}

/* Each Piece that the rows lie in, in the order of the results. */
static GPtrArray *find_pieces(CtTable *measured, CtResults *results, GError **error)
{
    g_autoptr(GPtrArray) pieces = g_ptr_array_new_with_free_func(free_piece);
    g_autoptr(GHashTable) by_place = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_ptr_array_sort(measured->rows, compare_results);
    for (guint i = 0; i < measured->rows->len; i++) {
        CtRow *row = measured->rows->pdata[i];
        CtResult *result = ct_results_get(results, row->result, error);
        if (!result)
            return NULL;
        const CtFunction *function = ct_result_function(result, row->function);

        const CtModule *module = ct_result_module(result, function->module);
        g_autofree char *module_name = g_path_get_basename(module->path);
        g_autofree char *place =
            g_strdup_printf("%s %" PRIx64 " %s", module_name, function->start, function->name);
        Piece *piece = g_hash_table_lookup(by_place, place);
        if (!piece) {
            piece = add_piece(pieces, row->result, row->function);
            g_hash_table_insert(by_place, g_steal_pointer(&place), piece);
        }
        g_ptr_array_add(piece->rows, row);
    }
    return g_steal_pointer(&pieces);
}

/* Rows are merged by module name and address, which means nothing across builds. */
static bool check_one_build(CtResults *results, GHashTable *hosts, GError **error)
{
    g_autoptr(GHashTable) builds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    const CtResult *result = ct_results_get(results, 0, error);
    if (!result)
        return false;
    for (CtId id = 1; id <= ct_result_count(result, CT_FUNCTIONS); id++) {
        const CtFunction *function = ct_result_function(result, id);
        const CtModule *module = ct_result_module(result, function->module);
        if (!g_hash_table_contains(hosts, function->name) || !*module->build_id)
            continue;
        g_autofree char *name = g_path_get_basename(module->path);
        const char *build = g_hash_table_lookup(builds, name);
        if (build && !g_str_equal(build, module->build_id))
            return ct_fail(error, CT_ERROR_INPUT,
                           "%s ran in different builds of %s, whose instructions cannot be added up. "
                           "Annotate a result that has only one of them.",
                           function->name, name);
        g_hash_table_insert(builds, g_steal_pointer(&name), g_strdup(module->build_id));
    }
    return true;
}

static CtAnnotation *start_annotation(const char *function, CtSyntax syntax, const CtTable *measured,
                                      const GPtrArray *notes)
{
    CtAnnotation *annotation = g_new(CtAnnotation, 1);
    CtTable *table = ct_table_new();
    *annotation = (CtAnnotation){
        .function = ct_table_text(table, function).text,
        .syntax = syntax,
        .table = table,
        .listings = g_ptr_array_new_with_free_func((GDestroyNotify)ct_listing_free),
        .lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    ct_listing_add_headings(table);
    for (guint i = 0; i < measured->columns->len; i++)
        ct_table_add_column(table, ct_table_column(measured, i));
    table->sort_column = measured->sort_column;
    for (guint i = 0; i < measured->title->len; i++)
        ct_notes_add(table->title, "%s", (char *)measured->title->pdata[i]);
    ct_notes_add(table->title, "Function %s", function);
    for (guint i = 0; i < notes->len; i++)
        ct_notes_add(table->notes, "%s", (char *)notes->pdata[i]);
    for (guint i = 0; i < measured->notes->len; i++)
        ct_notes_add(table->notes, "%s", (char *)measured->notes->pdata[i]);
    ct_notes_extend(table->partial, measured->partial);
    return annotation;
}

static int compare_heat(const void *left, const void *right)
{
    const CtListing *a = *(CtListing *const *)left, *b = *(CtListing *const *)right;
    return CT_COMPARE(b->heat, a->heat);
}

static bool add_listings(CtAnnotation *annotation, CtResults *results, const GPtrArray *pieces,
                         guint address_heading, GError **error)
{
    for (guint i = 0; i < pieces->len; i++) {
        const Piece *piece = pieces->pdata[i];
        CtResult *result = ct_results_get(results, piece->result, error);
        if (!result)
            return false;
        CtCodeCache *code = ct_code_cache_of(result);
        g_ptr_array_add(annotation->listings,
                        ct_listing_new(annotation, code, piece->function, piece->rows, address_heading));
        /* Damage to a source file is found only now. */
        ct_notes_extend(annotation->table->notes, ct_result_notes(result));
    }
    g_ptr_array_sort(annotation->listings, compare_heat);
    return true;
}

/* An inlined function is only part of what was queried, so the totals shrink to the rows that are left. */
static void narrow_totals(CtTable *table)
{
    bool is_narrowed = false;
    for (guint i = 0; i < table->columns->len; i++) {
        CtColumn *column = ct_table_column(table, i);
        double total = 0, samples = 0;
        for (guint r = 0; r < table->rows->len; r++) {
            const CtCell *cell = &((const CtRow *)table->rows->pdata[r])->cells[i];
            total += isnan(cell->value) ? 0 : cell->value;
            samples += cell->samples;
        }
        const double rounding = 1e-9;
        if (!ct_column_has_shares(column) || !(total < column->total * (1 - rounding)))
            continue;
        if (column->sampling && column->samples > 0) {
            column->sampling->effective_samples *= samples / column->samples;
            column->sampling->precise_samples =
                samples * (column->sampling->precise_samples / column->samples);
        }
        column->samples = samples;
        column->total = total;
        is_narrowed = true;
    }
    for (guint i = 0; i < table->columns->len && is_narrowed; i++)
        if (ct_table_column(table, i)->metric)
            ct_table_column(table, i)->total = NAN;
}

/* The functions that an inlined one lies in have loops of their own. */
static void add_loops(CtAnnotation *annotation, const CtQuery *query, CtResults *results, GHashTable *hosts)
{
    CtQuery unsorted = *query;
    unsorted.sort = NULL;
    CtResult *first = ct_results_get(results, 0, NULL);
    ct_loop_finder_restrict(ct_loop_finder_of(first), hosts);
    annotation->loops = ct_loop_table(&unsorted, results, hosts, NULL);
    ct_loop_finder_restrict(ct_loop_finder_of(first), NULL);
    if (!annotation->loops || g_hash_table_contains(hosts, annotation->function))
        return;
    GPtrArray *rows = annotation->loops->rows;
    for (guint r = rows->len; r-- > 0;)
        if (!ct_function_includes(annotation->function,
                                  ((CtRow *)rows->pdata[r])->labels[CT_LOOPS_FUNCTION].text))
            g_ptr_array_remove_index(rows, r);
}

CtAnnotation *ct_annotation_new(const CtQuery *query, CtResults *results, const char *function,
                                CtSyntax syntax, GError **error)
{
    g_auto(CtStep) step = ct_step_begin("annotating");
    g_autoptr(GPtrArray) notes = ct_notes_new();
    g_auto(CtFunctionChoice) choice = {0};
    if (!ct_function_choose(query, results, function, notes, &choice, error) ||
        !check_one_build(results, choice.hosts, error))
        return NULL;
    g_autoptr(CtTable) measured = query_addresses(query, results, choice.hosts, error);
    g_autoptr(GPtrArray) pieces = measured ? find_pieces(measured, results, error) : NULL;
    if (!pieces)
        return NULL;
    if (pieces->len == 0) {
        ct_notes_add(notes, "Nothing was measured in the instructions of %s itself.", choice.name);
        add_piece(pieces, 0, choice.function);
    }
    g_autoptr(CtAnnotation) annotation = start_annotation(choice.name, syntax, measured, notes);
    if (!add_listings(annotation, results, pieces, ct_table_find_heading(measured, "address"), error))
        return NULL;
    narrow_totals(annotation->table);
    add_loops(annotation, query, results, choice.hosts);
    return g_steal_pointer(&annotation);
}

CtAnnotation *ct_annotation_of_code(CtCodeCache *code, CtId function, CtSyntax syntax)
{
    g_autoptr(CtTable) nothing = ct_table_new();
    const char *name = ct_result_function(ct_code_cache_result(code), function)->name;
    CtAnnotation *annotation = start_annotation(name, syntax, nothing, nothing->notes);
    g_ptr_array_add(annotation->listings, ct_listing_new(annotation, code, function, nothing->rows, 0));
    return annotation;
}

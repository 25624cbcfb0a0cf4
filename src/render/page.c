/* The profile in the page of some results. */
#include "render/page.h"

#include <math.h>

#include "analysis/columns/columns.h"
#include "analysis/page/build.h"
#include "analysis/page/code_tables.h"
#include "analysis/query/keys.h"
#include "analysis/runs/repeats.h"
#include "analysis/study/phase_table.h"
#include "analysis/tally/tracks.h"
#include "analysis/verdicts/assessment.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "render/export.h"
#include "render/page_file.h"

static void write_runs(CtDocument *document, const CtTable *table, const CtResult *result)
{
    for (CtId id = 1; id <= ct_result_count(result, CT_RUNS); id++) {
        const CtRun *run = ct_result_run(result, id);
        ct_document_open(document, NULL, '{');
        ct_document_text(document, "result", ct_result_path(result));
        ct_document_text(document, "command", run->command);
        ct_document_text(document, "host", run->host);
        ct_document_text(document, "kernel", run->kernel);
        ct_document_text(document, "cpu", run->cpu_name);
        ct_document_text(document, "version", run->version);
        ct_document_number(document, "rank", run->rank);
        ct_document_number(document, "started", (double)run->started / CT_NS_PER_MS);
        ct_document_number(document, "nativeDuration",
                           ct_run_is_timing(result, id) ? (double)run->duration : 0);
        ct_document_number(document, "status", run->exit_status);
        ct_document_flag(document, "complete", run->complete);
        ct_document_open(document, "unmeasured", '[');
        for (guint i = 0; i < table->columns->len; i++)
            if (!ct_table_column(table, i)->metric &&
                !ct_column_is_measured_by(ct_table_column(table, i), result, id))
                ct_document_number(document, NULL, i);
        ct_document_close(document, ']');
        ct_document_close(document, '}');
    }
}

/* The runs, and the words that ask `report` about the same results in the same way. */
static bool write_results(CtDocument *document, const CtExport *export, const CtTable *table, GError **error)
{
    g_autoptr(GString) words = g_string_new(NULL);
    ct_document_open(document, "runs", '[');
    for (guint index = 0; index < ct_results_count(export->results); index++) {
        const CtResult *result = ct_results_get(export->results, index, error);
        if (!result)
            return false;
        write_runs(document, table, result);
        g_autofree char *word = ct_text_shell_word(ct_result_path(result));
        g_string_append_printf(words, "%s%s", index ? " " : "", word);
    }
    ct_document_close(document, ']');
    if (export->query.no_inline)
        g_string_append(words, " --no-inline");
    if (export->query.phases)
        g_string_append_printf(words, " --phases %u", export->query.phases);
    for (const char *const *function = export->query.under; function && *function; function++) {
        g_autofree char *word = ct_text_shell_word(*function);
        g_string_append_printf(words, " --under %s", word);
    }
    ct_document_text(document, "inputs", words->str);
    for (const char *const *metric = export->query.metrics; metric && *metric; metric++) {
        g_autofree char *word = ct_text_shell_word(*metric);
        g_string_append_printf(words, " --metric %s", word);
    }
    ct_document_text(document, "arguments", words->str);
    return true;
}

static void write_context(CtDocument *document, CtTable *table, const CtPageContext *context,
                          CtResult *result)
{
    CtPoint point = {result, context->result, context->run, context->key};
    ct_document_open(document, NULL, '{');
    for (CtKey key = 0; key < CT_KEY_COUNT; key++) {
        if (ct_keys[key].subject != CT_KEY_OF_CONTEXT || ct_keys[key].is_id)
            continue;
        CtLabel label = ct_key_label(key, &point, table);
        g_autofree char *text = ct_label_to_string(&label);
        ct_document_text(document, ct_key_name(key), text);
    }
    ct_document_close(document, '}');
}

static bool write_contexts(CtDocument *document, const CtPageData *page_data, CtResults *results,
                           GError **error)
{
    ct_document_open(document, "contexts", '[');
    for (uint32_t i = 0; i < ct_numbering_count(page_data->contexts); i++) {
        const CtPageContext *context = ct_numbered(page_data->contexts, i);
        CtResult *result = ct_results_get(results, context->result, error);
        if (!result)
            return false;
        write_context(document, page_data->table, context, result);
    }
    ct_document_close(document, ']');
    return true;
}

static void write_phase_counters(CtDocument *document, const CtTable *table, guint number)
{
    ct_document_open(document, "counters", '[');
    for (guint r = 0; table && r < table->rows->len; r++) {
        const CtRow *row = table->rows->pdata[r];
        for (guint i = 0; row->labels[0].integer == number && i < table->columns->len; i++) {
            const CtColumn *column = ct_table_column(table, i);
            if (!column->is_background || isnan(column->total))
                continue;
            ct_document_open(document, NULL, '{');
            ct_document_text(document, "name", column->name);
            ct_document_text(document, "unit", column->unit);
            ct_document_number(document, "value", row->cells[i].value);
            ct_document_close(document, '}');
        }
    }
    ct_document_close(document, ']');
}

static void write_phases(CtDocument *document, const CtPageData *page_data, CtResults *results)
{
    const CtPhases *phases = page_data->phases;
    g_autoptr(CtTable) table =
        phases ? ct_phase_table(
                     &(CtQuery){.under = page_data->under, .phases = phases->wanted, .only_for_text = true},
                     results, NULL)
               : NULL;
    ct_document_open(document, "phases", '[');
    for (guint i = 0; phases && i < phases->count; i++) {
        ct_document_open(document, NULL, '{');
        ct_document_number(document, "number", i + 1);
        ct_document_text(document, "label", phases->phases[i].label);
        ct_document_number(document, "occurrences", round(phases->phases[i].occurrences));
        ct_document_number(document, "seconds", phases->phases[i].seconds);
        write_phase_counters(document, table, i + 1);
        ct_document_close(document, '}');
    }
    ct_document_close(document, ']');
}

static bool write_tracks(CtDocument *document, const CtAxis *axis, CtResults *results, GError **error)
{
    g_autoptr(GPtrArray) tracks = ct_tracks_new(results, axis, error);
    ct_document_open(document, "tracks", '[');
    for (guint i = 0; tracks && i < tracks->len; i++) {
        const CtTrack *track = tracks->pdata[i];
        ct_document_open(document, NULL, '{');
        ct_document_text(document, "name", track->name);
        ct_document_text(document, "unit", track->unit);
        ct_document_text(document, "method", ct_method_name(track->method));
        ct_document_flag(document, "isLevel", track->is_level);
        ct_document_open(document, "values", '[');
        for (guint bucket = 0; bucket < axis->count; bucket++)
            ct_document_number(document, NULL, track->values[bucket]);
        ct_document_close(document, ']');
        ct_document_close(document, '}');
    }
    ct_document_close(document, ']');
    return tracks != NULL;
}

static bool write_profile(CtDocument *document, const CtExport *export, GByteArray *bulk, GError **error)
{
    CtResults *results = export->results;
    g_autoptr(CtPageData) page_data = ct_page_data_new(&export->query, results, error);
    if (!page_data || !ct_page_check_metrics(&export->query, page_data->table, error) ||
        !ct_page_data_add_code(page_data, results, export->syntax, export->sources, error))
        return false;
    const CtResult *first = ct_results_get(results, 0, error);
    if (!first)
        return false;
    ct_document_open(document, NULL, '{');
    ct_page_write_columns(document, page_data->table, ct_result_first_run(first)->cpu_id);
    ct_page_write_tables(document, page_data, bulk);
    ct_page_write_lines(document, "notes", page_data->table->notes);
    write_phases(document, page_data, results);
    ct_document_flag(document, "hasStacks", page_data->has_stacks);
    ct_document_number(document, "cutShort", page_data->cut_short);
    ct_document_number(document, "duration", page_data->duration);
    ct_document_number(document, "slice", page_data->slice);
    ct_document_number(document, "sliceCount", page_data->axis.count);
    bool written = ct_page_write_reports(document, export, page_data->summed, error) &&
                   write_results(document, export, page_data->table, error) &&
                   write_contexts(document, page_data, page_data->summed, error) &&
                   write_tracks(document, &page_data->axis, results, error);
    ct_document_close(document, '}');
    return written;
}

bool ct_export_page(const CtExport *export, FILE *out, GError **error)
{
    g_autofree char *json = NULL;
    size_t size = 0;
    CtDocument document = {open_memstream(&json, &size)};
    if (!document.out)
        return ct_fail_errno(error, "cannot write the page");
    g_autoptr(GByteArray) bulk = g_byte_array_new();
    bool written = write_profile(&document, export, bulk, error);
    fclose(document.out);
    if (!written)
        return false;
    g_autofree char *page = ct_page_around(json, bulk);
    fputs(page, out);
    return true;
}

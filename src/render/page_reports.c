#include "render/page.h"

#include <math.h>

#include "analysis/loops/loop_table.h"
#include "analysis/page/reports.h"
#include "analysis/roofline/chart.h"
#include "analysis/runs/machine.h"
#include "render/page_file.h"

enum {
    LOOP_LIMIT = 100,
    CHARTED_POINTS = 14,
    ANALYSIS_ROW_LIMIT = 20,
};

static void write_loops(CtDocument *document, const CtQuery *query, CtResults *results, bool sources)
{
    g_autoptr(CtTable) table = ct_loop_table(query, results, NULL, NULL);
    if (!table)
        return;
    for (guint i = 0; !sources && i < table->rows->len; i++)
        ((CtRow *)table->rows->pdata[i])->labels[CT_LOOPS_SOURCE] = (CtLabel){0};
    ct_document_open(document, "loops", '{');
    ct_page_write_table(document, table, LOOP_LIMIT);
    ct_document_close(document, '}');
}

static void write_ends(CtDocument *document, const char *name, const double ends[2])
{
    ct_document_open(document, name, '[');
    ct_document_number(document, NULL, ends[0]);
    ct_document_number(document, NULL, ends[1]);
    ct_document_close(document, ']');
}

static void write_ceilings(CtDocument *document, const CtRooflineChart *chart)
{
    ct_document_open(document, "ceilings", '[');
    for (CtCeiling i = 0; i < CT_CEILING_COUNT; i++) {
        if (!(chart->ceilings[i] > 0))
            continue;
        ct_document_open(document, NULL, '{');
        ct_document_text(document, "name", ct_ceiling_name(i));
        ct_document_number(document, "rate", chart->ceilings[i]);
        ct_document_flag(document, "isBandwidth", ct_ceiling_is_bandwidth(i));
        ct_document_close(document, '}');
    }
    ct_document_close(document, ']');
}

static void write_points(CtDocument *document, const CtRoofline *roofline, const CtRooflineChart *chart)
{
    ct_document_open(document, "points", '[');
    for (guint i = 0; i < chart->count; i++) {
        const CtRooflinePoint *point = &g_array_index(roofline->points, CtRooflinePoint, i);
        if (!ct_point_is_charted(point))
            continue;
        CtBound bound = point->standing.bound, level = ct_chart_level(chart, point);
        ct_document_open(document, NULL, '{');
        ct_document_number(document, "row", i);
        ct_document_number(document, "intensity", ct_chart_intensity(chart, point, level));
        ct_document_number(document, "boundIntensity", ct_chart_bound_intensity(chart, point));
        ct_document_number(document, "boundGflops",
                           fmin(point->gflops / point->standing.shares[bound], chart->gflops[1]));
        ct_document_number(document, "gflops", point->gflops);
        ct_document_number(document, "share", point->share);
        ct_document_close(document, '}');
    }
    ct_document_close(document, ']');
}

static void write_roofline(CtDocument *document, const CtQuery *query, CtResults *results)
{
    if (!ct_simulated_machine(results).event)
        return;
    g_autoptr(GError) why_not = NULL;
    g_autoptr(CtRoofline) roofline = ct_roofline_new(query, results, NULL, &why_not);
    if (!roofline) {
        ct_document_text(document, "whyNoRoofline", why_not->message);
        return;
    }
    CtRooflineChart chart = ct_roofline_chart(roofline, CHARTED_POINTS);
    g_autofree char *threads = ct_roofline_describe_threads(roofline);
    ct_document_open(document, "roofline", '{');
    ct_page_write_table(document, roofline->table, LOOP_LIMIT);
    ct_document_open(document, "chart", '{');
    write_ceilings(document, &chart);
    write_points(document, roofline, &chart);
    write_ends(document, "intensities", chart.intensities);
    write_ends(document, "gflops", chart.gflops);
    ct_document_number(document, "peak", chart.peak);
    ct_document_text(document, "threads", threads);
    ct_document_text(document, "reservation", roofline->reservation);
    ct_document_close(document, '}');
    ct_document_close(document, '}');
}

static void write_sections(CtDocument *document, const GPtrArray *sections)
{
    ct_document_open(document, "sections", '[');
    for (guint i = 0; i < sections->len; i++) {
        const CtTable *section = sections->pdata[i];
        if (section->rows->len == 0)
            continue;
        ct_document_open(document, NULL, '{');
        ct_document_text(document, "name", section->name);
        ct_document_text(document, "title", section->title->pdata[0]);
        ct_page_write_table(document, section, ANALYSIS_ROW_LIMIT);
        ct_document_close(document, '}');
    }
    ct_document_close(document, ']');
}

static void write_analyses(CtDocument *document, const GArray *analyses)
{
    ct_document_open(document, "analyses", '[');
    for (guint i = 0; i < analyses->len; i++) {
        const CtPageAnalysis *analysis = &g_array_index(analyses, CtPageAnalysis, i);
        ct_document_open(document, NULL, '{');
        ct_document_text(document, "name", analysis->name);
        ct_document_text(document, "argument", analysis->argument);
        ct_page_write_table(document, analysis->table, ANALYSIS_ROW_LIMIT);
        write_sections(document, analysis->table->sections);
        ct_document_close(document, '}');
    }
    ct_document_close(document, ']');
}

bool ct_page_write_reports(CtDocument *document, const CtExport *export, CtResults *summed, GError **error)
{
    const CtQuery *query = &export->query;
    g_autoptr(GArray) analyses = ct_page_analyses(query, export->results, error);
    if (!analyses)
        return false;
    write_analyses(document, analyses);
    CtQuery whole_run = {.under = query->under, .no_inline = query->no_inline, .phases = query->phases};
    write_loops(document, &whole_run, summed, export->sources);
    write_roofline(document, &whole_run, export->results);
    return true;
}

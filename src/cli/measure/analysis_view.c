#include "cli/measure/analysis_view.h"

#include "analysis/query/run.h"
#include "cli/options/view_options.h"
#include "cli/process/job.h"
#include "cli/terminal/messages.h"
#include "collect/os/rank.h"
#include "events/analyses/analysis.h"

enum {
    ANALYSED_ROWS = 10,
};

void ct_show_analysis(const char *path, const CtQuery *query, const CtStyle *asked)
{
    g_autoptr(GError) error = NULL;
    const char *own[] = {path, NULL};
    /* One rank cannot tell what it waited for. */
    bool needs_all = ct_analysis_is_parallel(query->analysis) && ct_rank_identify().number >= 0;
    g_auto(GStrv) all = needs_all ? ct_job_await_results(*own) : NULL;
    if (needs_all && !all)
        return;
    g_autoptr(CtResults) results = ct_results_new(all ? (const char *const *)all : own, NULL);
    g_autoptr(CtTable) table = ct_query_run(query, results, &error);
    if (!table) {
        ct_say("note: %s", error->message);
        return;
    }
    const GPtrArray *said = ct_result_notes(ct_results_get(results, 0, NULL));
    for (guint i = table->notes->len; i-- > 0;)
        if (g_ptr_array_find_with_equal_func((GPtrArray *)said, table->notes->pdata[i], g_str_equal, NULL))
            g_ptr_array_remove_index(table->notes, i);
    CtStyle style = *asked;
    style.top = ANALYSED_ROWS;
    fputc('\n', stderr);
    ct_view_print(table, &style, stderr);
}

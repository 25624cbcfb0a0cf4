#include "cli/commands/doctor_verify.h"

#include <math.h>

#include "base/notes.h"
#include "base/text.h"
#include "cli/options/view_options.h"
#include "collect/doctor/verification.h"

enum {
    LISTED_NAMES = 10,
};

enum {
    EVENT,
    OUTCOME,
    FIGURES,
    WORKLOAD,
    MEASURED,
    LEAST,
    MOST,
    QUANTITY,
    ENCODING,
    ANALYSES,
    HEADING_COUNT
};

static const CtLabelHeading headings[HEADING_COUNT] = {
    [EVENT] = {"event"},
    [OUTCOME] = {"outcome"},
    [FIGURES] = {"per-turn"},
    [WORKLOAD] = {"workload"},
    [MEASURED] = {"measured", .not_in_text = true},
    [LEAST] = {"least", .not_in_text = true},
    [MOST] = {"most", .not_in_text = true},
    [QUANTITY] = {"quantity", .not_in_text = true},
    [ENCODING] = {"encoding", .not_in_text = true},
    [ANALYSES] = {"analyses", .not_in_text = true},
};

static const struct {
    const char *word;
    const char *clause; /* follows "3 of 40 events" */
} outcomes[CT_COUNTS_OUTCOMES] = {
    [CT_COUNTS_TRUE] = {"true", "gave the known answer"},
    [CT_COUNTS_SOME] = {"counts", "counted where no exact answer is known"},
    [CT_COUNTS_WRONG] = {"wrong", "gave a wrong answer"},
    [CT_COUNTS_NOTHING] = {"zero", "counted nothing"},
    [CT_COUNTS_UNTESTED] = {"untested", "did not happen in any workload"},
    [CT_COUNTS_REFUSED] = {"refused", "could not be counted"},
};

/* "10.01 (9.9 to 10.1)". The caller frees it. */
static char *describe_figures(const CtVerified *verified)
{
    GString *text = g_string_new(NULL);
    if (!isnan(verified->measured))
        g_string_printf(text, "%.4g%s%s", verified->measured, verified->quantity ? " " : "",
                        verified->quantity ?: "");
    if (text->len > 0 && verified->most > 0)
        g_string_append_printf(text, " (%g to %g)", verified->least, verified->most);
    return g_string_free(text, text->len == 0);
}

static CtLabel text_or_missing(CtTable *table, const char *text)
{
    return text ? ct_table_text(table, text) : (CtLabel){CT_LABEL_MISSING};
}

static CtLabel number_if(bool is_known, double number)
{
    return (CtLabel){is_known ? CT_LABEL_REAL : CT_LABEL_MISSING, .real = number};
}

static void add_row(const CtVerified *verified, CtTable *table)
{
    g_autofree char *figures = describe_figures(verified);
    g_autofree const char **analyses = g_new0(const char *, verified->analyses->len + 1);
    for (guint i = 0; i < verified->analyses->len; i++)
        analyses[i] = verified->analyses->pdata[i];
    CtLabel *labels = ct_table_add_row(table)->labels;
    labels[EVENT] = ct_table_text(table, verified->event);
    labels[OUTCOME] = ct_table_text(table, outcomes[verified->outcome].word);
    labels[FIGURES] = text_or_missing(table, figures);
    labels[WORKLOAD] = ct_table_text(table, verified->workload);
    labels[MEASURED] = number_if(!isnan(verified->measured), verified->measured);
    labels[LEAST] = number_if(verified->most > 0, verified->least);
    labels[MOST] = number_if(verified->most > 0, verified->most);
    labels[QUANTITY] = text_or_missing(table, verified->quantity);
    labels[ENCODING] = text_or_missing(table, verified->encoding);
    labels[ANALYSES] = ct_table_list(table, analyses);
    if (verified->refusal)
        ct_notes_add(table->notes, "an event was refused: %s", verified->refusal);
}

/* The analyses that use an event with this outcome, as a list in words. The caller frees it. */
static char *analyses_with(const GPtrArray *events, CtCountOutcome outcome)
{
    g_autoptr(GPtrArray) names = ct_notes_new();
    for (guint i = 0; i < events->len; i++) {
        const CtVerified *verified = events->pdata[i];
        if (verified->outcome == outcome)
            ct_notes_extend(names, verified->analyses);
    }
    return ct_text_list(names, LISTED_NAMES);
}

static char *conclude(const GPtrArray *events, const unsigned counts[CT_COUNTS_OUTCOMES])
{
    g_autoptr(GPtrArray) clauses = ct_notes_new();
    for (int outcome = 0; outcome < CT_COUNTS_OUTCOMES; outcome++)
        if (counts[outcome] > 0)
            ct_notes_add(clauses, "%u %s", counts[outcome], outcomes[outcome].clause);
    g_autofree char *list = ct_text_list(clauses, CT_COUNTS_OUTCOMES);
    g_autofree char *misled = analyses_with(events, CT_COUNTS_WRONG);
    g_autofree char *deprived = analyses_with(events, CT_COUNTS_NOTHING);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "Of %u events, %s.", events->len, list);
    if (*misled)
        g_string_append_printf(
            text,
            " Do not trust %s here. If it is the same on an idle machine, please report it "
            "with the output of 'clocktick doctor --verify --format json'.",
            misled);
    if (*deprived)
        g_string_append_printf(
            text,
            " A hypervisor filters those that counted nothing, or the processor lacks them. "
            "The columns that rest on them will be missing from %s.",
            deprived);
    return g_string_free(text, false);
}

int ct_doctor_verify(const char *machine, const CtStyle *style, GError **error)
{
    g_autoptr(GPtrArray) events = ct_verify_events(error);
    if (!events)
        return 0;
    g_autoptr(CtTable) table = ct_table_new();
    for (int i = 0; i < HEADING_COUNT; i++)
        ct_table_add_heading(table, &headings[i]);
    ct_notes_add(ct_style_is_for_people(style) ? table->title : table->notes, "%s", machine);
    unsigned counts[CT_COUNTS_OUTCOMES] = {0};
    for (guint i = 0; i < events->len; i++) {
        add_row(events->pdata[i], table);
        counts[((const CtVerified *)events->pdata[i])->outcome]++;
    }
    table->verdict = conclude(events, counts);
    CtStyle whole = *style;
    whole.top = 0;
    ct_view_print(table, &whole, stdout);
    bool has_counted = counts[CT_COUNTS_TRUE] + counts[CT_COUNTS_SOME] > 0;
    return counts[CT_COUNTS_WRONG] == 0 && has_counted ? EXIT_SUCCESS : EXIT_FAILURE;
}

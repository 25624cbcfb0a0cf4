#include "analysis/phase_table.h"

#include <math.h>

#include "analysis/phases.h"
#include "base/notes.h"
#include "isa/classify.h"

enum {
    PHASE_HEADING,
    LABEL_HEADING,
    OCCURRENCES_HEADING,
    SECONDS_HEADING,
    MIX_HEADING,
    MIX_CLASSES = 3,
};

static const double LEAST_MIX_SHARE = 0.05;

typedef double Mix[CT_CLASS_COUNT];

static bool read_mixes(const CtQuery *query, CtResults *results, Mix *mixes, GError **error)
{
    CtQuery by_class = *query;
    by_class.by = "phase,class";
    by_class.columns = (const char *const[]){"instructions", NULL};
    by_class.metrics = NULL;
    by_class.sort = NULL;
    g_autoptr(CtTable) table = ct_query_run(&by_class, results, error);
    for (guint r = 0; table && r < table->rows->len; r++) {
        const CtRow *row = table->rows->pdata[r];
        for (int kind = 0; kind < CT_CLASS_COUNT; kind++)
            if (g_strcmp0(row->labels[1].text, ct_class_name(kind)) == 0)
                mixes[row->labels[0].integer][kind] += row->cells[0].value;
    }
    return table != NULL;
}

/* "61% vector-256, 30% integer". The caller frees it. */
static char *describe_mix(const Mix mix)
{
    double total = 0;
    for (int kind = 0; kind < CT_CLASS_COUNT; kind++)
        total += mix[kind];
    GString *text = g_string_new(NULL);
    unsigned named = 0;
    for (int place = 0; place < MIX_CLASSES; place++) {
        int largest = -1;
        for (int kind = 0; kind < CT_CLASS_COUNT; kind++)
            if (!(named & 1U << kind) && (largest < 0 || mix[kind] > mix[largest]))
                largest = kind;
        named |= 1U << largest;
        if (mix[largest] > LEAST_MIX_SHARE * total)
            g_string_append_printf(text, "%s%.0f%% %s", place ? ", " : "", 100 * mix[largest] / total,
                                   ct_class_name(largest));
    }
    return g_string_free(text, FALSE);
}

static void copy_frame(const CtTable *from, CtTable *to)
{
    static const char *const headings[] = {"phase", "label", "occurrences", "seconds"};
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        ct_table_add_heading(to, &(CtLabelHeading){headings[i], .leads = true});
    for (guint i = 0; i < from->columns->len; i++)
        ct_table_add_column(to, ct_table_column(from, i));
    ct_notes_extend(to->title, from->title);
    ct_notes_extend(to->notes, from->notes);
}

static void add_class_columns(const CtColumn *instructions, const Mix *mixes, guint phase_count,
                              CtTable *table)
{
    ct_table_add_heading(table, &(CtLabelHeading){"mix"});
    for (int kind = 0; kind < CT_CLASS_COUNT; kind++) {
        CtColumn column = {ct_class_name(kind), instructions->unit, instructions->method,
                           instructions->coverage, .not_in_text = true};
        for (guint phase = 0; phase <= phase_count; phase++)
            column.total += mixes[phase][kind];
        ct_table_add_column(table, &column);
    }
}

static void add_row(const CtTable *measured, const CtRow *from, const CtPhases *phases, const Mix *mixes,
                    CtTable *table)
{
    CtRow *row = ct_table_add_row(table);
    for (guint i = 0; i < measured->columns->len; i++)
        row->cells[i] = from->cells[i];
    guint number = from->labels[0].integer;
    if (mixes) {
        g_autofree char *mix = describe_mix(mixes[number]);
        row->labels[MIX_HEADING] = ct_table_text(table, mix);
        for (int kind = 0; kind < CT_CLASS_COUNT; kind++)
            row->cells[measured->columns->len + kind].value = mixes[number][kind];
    }
    if (!number)
        return;
    const CtPhase *phase = &phases->phases[number - 1];
    row->labels[PHASE_HEADING] = ct_label_integer(number);
    row->labels[LABEL_HEADING] = ct_table_text(table, phase->label);
    if (number != phases->spin) {
        row->labels[OCCURRENCES_HEADING] = ct_label_integer(llround(phase->occurrences));
        row->labels[SECONDS_HEADING] = (CtLabel){CT_LABEL_REAL, .real = phase->seconds};
    }
}

CtTable *ct_phase_table(const CtQuery *query, CtResults *results, GError **error)
{
    CtQuery by_phase = *query;
    by_phase.by = "phase";
    by_phase.sort = NULL;
    g_autoptr(CtTable) measured = ct_query_run(&by_phase, results, error);
    const CtPhases *phases = measured ? ct_phases_of(results, query->phases, error) : NULL;
    if (!phases)
        return NULL;
    int instructions = ct_table_find_column(measured, "instructions");
    bool has_mix = instructions >= 0 && ct_table_column(measured, instructions)->method != CT_METHOD_SAMPLED;
    g_autofree Mix *mixes = has_mix ? g_new0(Mix, phases->count + 1) : NULL;
    if (mixes && !read_mixes(query, results, mixes, error))
        return NULL;

    g_autoptr(CtTable) table = ct_table_new();
    copy_frame(measured, table);
    if (mixes)
        add_class_columns(ct_table_column(measured, instructions), mixes, phases->count, table);
    for (guint r = 0; r < measured->rows->len; r++)
        add_row(measured, measured->rows->pdata[r], phases, mixes, table);
    return ct_table_sort(table, query->sort ? query->sort : "phase", error) ? g_steal_pointer(&table) : NULL;
}

#include "analysis/diff/remarks.h"

#include "base/notes.h"

enum {
    AMPLE_RUNS = 4,
};

static bool has_text(const GPtrArray *texts, const char *text)
{
    return g_ptr_array_find_with_equal_func((GPtrArray *)texts, text, g_str_equal, NULL);
}

/* What is said of one result alone is marked as that. */
static void join_texts(const GPtrArray *before, const GPtrArray *after, GPtrArray *texts)
{
    for (guint i = 0; i < before->len; i++)
        if (!has_text(after, before->pdata[i]))
            ct_notes_add(texts, "Before: %s", (char *)before->pdata[i]);
    for (guint i = 0; i < after->len; i++)
        ct_notes_add(texts, "%s%s",
                     has_text(before, after->pdata[i]) ? "" : "After: ", (char *)after->pdata[i]);
}

/* Repetitions say the same with other figures, and once is enough. */
static void add_new_notes(GPtrArray *notes, const GPtrArray *more, GHashTable *wordings)
{
    g_autoptr(GRegex) figures = g_regex_new("[0-9][0-9.,]*", G_REGEX_RAW, 0, NULL);
    bool is_first = notes->len == 0;
    for (guint i = 0; i < more->len; i++)
        if (g_hash_table_add(wordings,
                             g_regex_replace_literal(figures, more->pdata[i], -1, 0, "0", 0, NULL)) ||
            is_first)
            ct_notes_add(notes, "%s", (char *)more->pdata[i]);
}

/* A table with nothing but what is said of a side's runs. */
static CtTable *texts_of(const CtDiffSide *side)
{
    CtTable *texts = ct_table_new();
    guint count = ct_diff_side_count(side);
    const GPtrArray *title = ct_diff_side_table(side, 0)->title;
    for (guint i = 0; i < title->len; i++) {
        if (i == 0 && count > 1)
            ct_notes_add(texts->title, "the mean of %u runs, starting with %s", count,
                         (char *)title->pdata[i]);
        else
            ct_notes_add(texts->title, "%s", (char *)title->pdata[i]);
    }
    g_autoptr(GHashTable) wordings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint run = 0; run < count; run++) {
        add_new_notes(texts->notes, ct_diff_side_table(side, run)->notes, wordings);
        ct_notes_extend(texts->partial, ct_diff_side_table(side, run)->partial);
    }
    return texts;
}

void ct_diff_add_remarks(const CtDiffSide *before, const CtDiffSide *after, CtTable *table)
{
    g_autoptr(CtTable) old = texts_of(before);
    g_autoptr(CtTable) new = texts_of(after);
    join_texts(old->title, new->title, table->title);
    join_texts(old->notes, new->notes, table->notes);
    join_texts(old->partial, new->partial, table->partial);
    if (ct_table_find_heading(table, "address") >= 0)
        ct_notes_add(table->notes,
                     "Addresses match only if the binary was not rebuilt. --by line survives that.");
    const CtColumn *first = ct_table_column(table, 0);
    bool varies = first->deviation > 0 || first->change->before_deviation > 0;
    if (varies && first->change->verdict == CT_VERDICT_NOISE &&
        MIN(first->runs, first->change->before_runs) < AMPLE_RUNS)
        ct_notes_add(
            table->notes,
            "So few runs tell only a large change from their spread. Five on each side tell far more.");
}

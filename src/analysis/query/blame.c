#include "analysis/query/blame.h"

#include <math.h>

#include "analysis/code/skid.h"
#include "base/numbering.h"

typedef struct {
    CtId location;
    CtId origin;
    guint first; /* of its shares */
    guint count;
} Landing;

struct CtBlames {
    CtResult *result;
    CtId event;
    CtSkidModel *model; /* NULL until it is needed */
    CtNumbering *landings;
    GArray *shares;
};

static void free_blames(void *data)
{
    CtBlames *blames = data;
    ct_skid_model_free(blames->model);
    ct_numbering_free(blames->landings);
    g_array_unref(blames->shares);
    g_free(blames);
}

static void make_model(CtBlames *blames, const GPtrArray *whole_run)
{
    g_autoptr(GPtrArray) own =
        whole_run ? NULL : ct_tally(blames->result, blames->event, &(CtScope){CT_NEED_CODE});
    const GPtrArray *entries = whole_run ?: own;
    blames->model = ct_skid_model_new(ct_code_cache_of(blames->result), blames->event);
    for (guint i = 0; i < entries->len; i++) {
        const CtTallyEntry *entry = entries->pdata[i];
        if (!(entry->key.flags & CT_SAMPLE_ADDED_CODE))
            ct_skid_model_add(blames->model, entry->key.location, entry->count);
    }
}

/* A landing whose shares are not sound is left out, and so is worked out anew. */
static void take_stored(CtBlames *blames, const GArray *stored)
{
    const CtBlamedShare *shares = (const CtBlamedShare *)stored->data;
    g_array_append_vals(blames->shares, shares, stored->len);
    for (guint first = 0, end = 0; first < stored->len; first = end) {
        uint64_t steps = 0;
        bool is_sound = true;
        for (; end < stored->len && shares[end].location == shares[first].location &&
               shares[end].origin == shares[first].origin;
             end++) {
            steps += shares[end].steps;
            is_sound &= shares[end].steps > 0 && shares[end].blame < CT_BLAME_COUNT &&
                        shares[end].shift <= CT_SHIFT_TO_CALLEE;
        }
        if (is_sound && steps == CT_SHARE_STEPS)
            ct_number(blames->landings,
                      &(Landing){shares[first].location, shares[first].origin, first, end - first});
    }
}

CtBlames *ct_blames_of(CtResult *result, CtId event, const GPtrArray *whole_run)
{
    ct_code_cache_of(result); /* which a kept model uses */
    CtBlames *blames = g_datalist_get_data(ct_result_derived_from_code(result), "blames");
    if (blames && blames->result == result && blames->event == event)
        return blames;
    blames = g_new(CtBlames, 1);
    *blames = (CtBlames){result, event, NULL, ct_numbering_new(sizeof(Landing), offsetof(Landing, first)),
                         g_array_new(FALSE, FALSE, sizeof(CtBlamedShare))};
    g_datalist_set_data_full(ct_result_derived_from_code(result), "blames", blames, free_blames);
    const CtSummary *summary = ct_result_summary(result, event);
    if (summary)
        take_stored(blames, summary->shares);
    else
        make_model(blames, whole_run);
    return blames;
}

static void resolve(CtBlames *blames, Landing *landing)
{
    if (!blames->model)
        make_model(blames, NULL);
    size_t count;
    const CtSkidShare *shares =
        ct_skid_model_resolve(blames->model, landing->location, landing->origin, &count);
    landing->first = blames->shares->len;
    double reached = 0;
    long steps_given = 0;
    for (const CtSkidShare *share = shares; share < shares + count; share++) {
        reached += share->weight;
        long steps =
            (share + 1 == shares + count ? CT_SHARE_STEPS : lround(reached * CT_SHARE_STEPS)) - steps_given;
        if (steps <= 0)
            continue;
        steps_given += steps;
        CtBlamedShare blamed = {landing->location, landing->origin, share->function, share->address, steps,
                                share->blame,      share->shift};
        g_array_append_val(blames->shares, blamed);
    }
    landing->count = blames->shares->len - landing->first;
}

const CtBlamedShare *ct_blames_find(CtBlames *blames, CtId location, CtId origin, size_t *count)
{
    Landing *landing =
        ct_numbered(blames->landings, ct_number(blames->landings, &(Landing){location, origin}));
    if (landing->count == 0)
        resolve(blames, landing);
    *count = landing->count;
    return &g_array_index(blames->shares, CtBlamedShare, landing->first);
}

/* False if it has too few samples. */
static bool summarise(CtResult *result, CtId event, CtSummary *summary)
{
    g_autoptr(GPtrArray) entries = ct_tally(result, event, &(CtScope){CT_NEED_CODE});
    double samples = 0;
    for (guint i = 0; i < entries->len; i++) {
        const CtTallyEntry *entry = entries->pdata[i];
        const CtTallyKey *key = &entry->key;
        CtLocationSum sum = {key->location, key->origin,  key->flags,    key->stack_end,
                             entry->value,  entry->count, entry->squares};
        g_array_append_val(summary->sums, sum);
        samples += entry->count;
    }
    if (samples < CT_SAMPLES_TO_SUMMARISE)
        return false;
    if (ct_result_event(result, event)->skid == CT_SKID_NONE)
        return true;
    CtBlames *blames = ct_blames_of(result, event, entries);
    for (guint i = 0; i < entries->len; i++) {
        const CtTallyKey *key = entries->pdata[i];
        if (!(key->flags & (CT_SAMPLE_PRECISE | CT_SAMPLE_ADDED_CODE)))
            ct_blames_find(blames, key->location, key->origin, &(size_t){0});
    }
    g_array_append_vals(summary->shares, blames->shares->data, blames->shares->len);
    return true;
}

static void clear_summary(void *data)
{
    CtSummary *summary = data;
    g_clear_pointer(&summary->sums, g_array_unref);
    g_clear_pointer(&summary->shares, g_array_unref);
}

void ct_summarise_result(const char *path)
{
    CtResult *result = ct_result_open(path, NULL);
    if (!result)
        return;
    g_autoptr(GArray) summaries = g_array_new(FALSE, TRUE, sizeof(CtSummary));
    g_array_set_clear_func(summaries, clear_summary);
    g_array_set_size(summaries, ct_result_count(result, CT_EVENTS) + 1);
    for (CtId id = 1; id < summaries->len; id++) {
        if (ct_result_event(result, id)->method != CT_METHOD_SAMPLED)
            continue;
        CtSummary *summary = &g_array_index(summaries, CtSummary, id);
        *summary = (CtSummary){ct_result_first_run(result)->written,
                               g_array_new(FALSE, FALSE, sizeof(CtLocationSum)),
                               g_array_new(FALSE, FALSE, sizeof(CtBlamedShare))};
        if (!summarise(result, id, summary))
            clear_summary(summary);
    }
    bool is_sound = !ct_result_is_damaged(result);
    ct_result_free(result); /* the file must stand still while it is read */
    for (CtId id = 1; is_sound && id < summaries->len; id++)
        if (g_array_index(summaries, CtSummary, id).sums)
            ct_summary_store(path, id, &g_array_index(summaries, CtSummary, id));
}

#include "analysis/query/late_blocks.h"

#include "analysis/runs/repeats.h"

typedef struct {
    CtResult *result;
    guint result_index;
    CtId event;
} Taken;

struct CtLateBlocks {
    bool has_seen_first;
    CtWalk walk;
    CtScope scope;
    CtTally *tally; /* NULL while it would be empty */
    GArray *taken;
};

CtLateBlocks *ct_late_blocks_new(void)
{
    CtLateBlocks *late = g_new0(CtLateBlocks, 1);
    late->taken = g_array_new(FALSE, FALSE, sizeof(Taken));
    return late;
}

void ct_late_blocks_free(CtLateBlocks *late)
{
    if (late->tally)
        g_ptr_array_unref(ct_tally_finish(late->tally));
    g_array_unref(late->taken);
    g_free(late);
}

bool ct_late_blocks_take(CtLateBlocks *late, const CtWalk *walk, CtResult *result, guint result_index,
                         CtId id)
{
    const CtEvent *event = ct_result_event(result, id);
    unsigned of_own_ids = CT_NEED_THREAD | CT_NEED_CLUSTER | CT_NEED_REGION | CT_NEED_DATA;
    if (event->kind != CT_EVENT_BLOCKS || event->method != CT_METHOD_EXACT || walk->axis ||
        walk->needs & of_own_ids || ct_needs(walk->needs, CT_NEED_STACK) ||
        ct_event_weight(result, event) != 1)
        return false;
    if (!late->has_seen_first) {
        late->has_seen_first = true;
        return false;
    }
    late->walk = *walk;
    late->scope = ct_walk_scope(walk, result_index);
    late->tally = late->tally ?: ct_tally_new(&late->scope);
    ct_tally_add(late->tally, result, id);
    g_array_append_vals(late->taken, &(Taken){result, result_index, id}, 1);
    return true;
}

void ct_late_blocks_walk(CtLateBlocks *late, CtPointVisitor *visit, void *data)
{
    if (!late->tally)
        return;
    CtWalk walk = late->walk;
    walk.visit = visit;
    walk.data = data;
    g_autoptr(GPtrArray) entries = ct_tally_finish(g_steal_pointer(&late->tally));
    g_autoptr(GPtrArray) left = g_ptr_array_new();
    g_ptr_array_extend(left, entries, NULL, NULL);
    for (guint i = 0; i < late->taken->len && left->len > 0; i++) {
        const Taken *taken = &g_array_index(late->taken, Taken, i);
        g_autoptr(GPtrArray) own = g_ptr_array_new();
        int kept = 0;
        for (guint at = 0; at < left->len; at++) {
            const CtTallyEntry *entry = left->pdata[at];
            CtId function = ct_result_location(taken->result, entry->key.location)->function;
            if (!function || ct_result_has_function(taken->result, function))
                g_ptr_array_add(own, left->pdata[at]);
            else
                left->pdata[kept++] = left->pdata[at];
        }
        g_ptr_array_set_size(left, kept);
        ct_walk_entries(&walk, taken->result, taken->result_index, taken->event, own);
    }
}

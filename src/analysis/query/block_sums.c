#include "analysis/query/block_sums.h"

#include "analysis/calls/call_tally.h"
#include "analysis/code/block_records.h"
#include "analysis/runs/repeats.h"
#include "base/numbering.h"

enum {
    NEW_GROUP = G_MAXUINT32, /* in place of a slot */
    NO_CONTEXT = G_MAXUINT32,
};

/* What tells groups apart. Only `label_count` of the labels are used. */
typedef struct {
    const CtLoop *loop;
    CtId function;
    uint32_t inlined;
    uint32_t spins;
    uint32_t is_decoded;
    CtLabel labels[CT_KEY_COUNT];
} Identity;

/* Its first instruction stands for it. */
typedef struct {
    CtId location;
    uint32_t extent;
    CtSourcePosition position;
    CtWork work;
    bool is_decoded;
    bool spins;
    uint32_t phase; /* for which `memo` is */
    CtPointMemo memo;
} Group;

/* Where a group's latest Sum is. */
typedef struct {
    uint32_t context;
    uint32_t sum;
} Latest;

/* One execution adds `amount` to a slot of the group's sum. With NEW_GROUP, it is the group of the terms that
 * follow. */
typedef struct {
    uint32_t slot;
    uint32_t amount;
} Term;

typedef struct {
    uint32_t first_term;
    uint32_t term_count;
} Block;

typedef struct {
    uint32_t group;
    uint32_t context;
    double slots[]; /* one for each column, and then the instructions */
} Sum;

struct CtBlockSums {
    CtTable *table;
    bool by_function;
    bool by_context;
    CtKey keys[CT_KEY_COUNT]; /* whose labels the function does not settle */
    int label_count;
    CtNumbering *identities;
    GArray *groups;
    GArray *latest; /* by group */
    GArray *terms;
    CtBlockRecords blocks; /* all zeros until the first walk */
};

/* Of one event. */
typedef struct {
    CtBlockSums *known;
    const CtWalk *walk;
    const CtEventColumns *columns;
    CtResult *result;
    guint result_index;
    CtId event;
    CtNumbering *contexts;
    CtNumbering *sums;
    Sum *empty;
    guint last_group; /* the index of the term that began it, while blocks are learnt */
} Summing;

CtBlockSums *ct_block_sums_new(CtKeySet keys, bool by_function, CtTable *table)
{
    CtBlockSums *sums = g_new0(CtBlockSums, 1);
    sums->table = table;
    sums->by_function = by_function;
    sums->by_context = ct_key_set_has_subject(keys, CT_KEY_OF_CONTEXT);
    for (CtKey key = 0; key < CT_KEY_COUNT; key++) {
        if (!(keys & CT_KEY_BIT(key)) || ct_keys[key].subject > CT_KEY_OF_INSTRUCTION)
            continue;
        sums->by_function |= ct_keys[key].subject == CT_KEY_OF_SOURCE;
        if (key != CT_KEY_FUNCTION && key != CT_KEY_MODULE)
            sums->keys[sums->label_count++] = key;
    }
    size_t size = offsetof(Identity, labels) + sums->label_count * sizeof(CtLabel);
    sums->identities = ct_numbering_new(size, size);
    sums->groups = g_array_new(FALSE, FALSE, sizeof(Group));
    sums->latest = g_array_new(FALSE, FALSE, sizeof(Latest));
    sums->terms = g_array_new(FALSE, FALSE, sizeof(Term));
    return sums;
}

void ct_block_sums_free(CtBlockSums *sums)
{
    ct_numbering_free(sums->identities);
    g_array_unref(sums->groups);
    g_array_unref(sums->latest);
    g_array_unref(sums->terms);
    if (sums->blocks.records)
        ct_block_records_clear(&sums->blocks);
    g_free(sums);
}

static uint32_t group_of(const Summing *summing, const CtPoint *point)
{
    CtBlockSums *known = summing->known;
    bool by_function = known->by_function || ct_needs(summing->walk->needs, CT_NEED_SOURCE);
    Identity identity;
    identity.loop = point->loops ? ct_loop_at(point->loops, &point->position, NULL) : NULL;
    identity.function = by_function ? point->position.function : !!point->position.function;
    identity.inlined = point->position.inlined;
    /* --under finds an inlined function even where rows do not show it. */
    if (summing->walk->no_inline && ct_needs(summing->walk->needs, CT_NEED_STACK))
        identity.inlined =
            ct_position_at(point->result, point->position.function, point->position.address, false).inlined;
    identity.spins = point->spins;
    identity.is_decoded = point->work != NULL;
    for (int i = 0; i < known->label_count; i++)
        identity.labels[i] = ct_key_label(known->keys[i], point, known->table);
    uint32_t number = ct_number(known->identities, &identity);
    if (number == known->groups->len) {
        Group group = {point->key.location, point->key.extent,
                       point->position,     point->work ? *point->work : (CtWork){0},
                       point->work != NULL, point->spins};
        g_array_append_val(known->groups, group);
        g_array_append_vals(known->latest, &(Latest){NO_CONTEXT}, 1);
    }
    return number;
}

static void add_term(const Summing *summing, uint32_t slot, double amount)
{
    GArray *terms = summing->known->terms;
    guint at = summing->last_group + 1;
    while (at < terms->len && g_array_index(terms, Term, at).slot != slot)
        at++;
    if (at == terms->len)
        g_array_append_vals(terms, &(Term){slot}, 1);
    g_array_index(terms, Term, at).amount += (uint32_t)amount;
}

static void learn_instruction(const CtPoint *walked, void *data)
{
    Summing *summing = data;
    GArray *terms = summing->known->terms;
    CtPoint point = *walked;
    point.value = point.part;
    uint32_t group = group_of(summing, &point);
    Block *block = ct_block_records_find(&summing->known->blocks, point.key.location, point.key.extent);
    if (block->term_count == 0)
        block->first_term = terms->len;
    if (block->term_count == 0 || g_array_index(terms, Term, summing->last_group).amount != group) {
        summing->last_group = terms->len;
        g_array_append_vals(terms, &(Term){NEW_GROUP, group}, 1);
    }
    double values[CT_MOST_EVENT_COLUMNS];
    ct_point_values(&point, summing->columns, values);
    for (int i = 0; i < summing->columns->count; i++)
        if (values[i] != 0)
            add_term(summing, i, values[i]);
    add_term(summing, summing->columns->count, point.value);
    block->term_count = terms->len - block->first_term;
}

/* Adds one execution of the block to `fresh`, unless it has been seen. */
static void meet_block(const Summing *summing, CtId location, uint32_t extent, GPtrArray *fresh)
{
    if (ct_block_records_find(&summing->known->blocks, location, extent))
        return;
    ct_block_records_add(&summing->known->blocks, location, extent);
    g_ptr_array_add(fresh, g_memdup2(&(CtTallyEntry){{location, extent}, 1}, sizeof(CtTallyEntry)));
}

static void learn_blocks(Summing *summing, const GPtrArray *fresh)
{
    CtWalk walk = *summing->walk;
    walk.visit = learn_instruction;
    walk.data = summing;
    ct_walk_entries(&walk, summing->result, summing->result_index, summing->event, fresh);
}

static inline double *slots_of(const Summing *summing, uint32_t group, uint32_t context)
{
    Latest *latest = &g_array_index(summing->known->latest, Latest, group);
    if (latest->context != context) {
        *summing->empty = (Sum){group, context};
        *latest = (Latest){context, ct_number(summing->sums, summing->empty)};
    }
    return ((Sum *)ct_numbered(summing->sums, latest->sum))->slots;
}

/* The sum that is being added to. */
typedef struct {
    uint32_t context;
    uint32_t group;
    double *slots;
} Target;

static inline void add_block(const Summing *summing, const Block *block, double executions, Target *target)
{
    const Term *terms = &g_array_index(summing->known->terms, Term, block->first_term);
    for (const Term *term = terms; term < terms + block->term_count; term++) {
        if (term->slot != NEW_GROUP)
            target->slots[term->slot] += executions * term->amount;
        else if (term->amount != target->group)
            target->slots = slots_of(summing, target->group = term->amount, target->context);
    }
}

static void add_counts(const CtTallyKey *key, const CtMeasurement *measurements, size_t count, void *data)
{
    Summing *summing = data;
    Target target = {ct_number(summing->contexts, key), NEW_GROUP, summing->empty->slots};
    for (const CtMeasurement *at = measurements, *end = at + count; at < end; at++) {
        const Block *block;
        while (!(block = ct_block_records_find(&summing->known->blocks, at->location, at->extent))) {
            g_autoptr(GPtrArray) fresh = g_ptr_array_new_with_free_func(g_free);
            for (const CtMeasurement *next = at; next < end; next++)
                meet_block(summing, next->location, next->extent, fresh);
            learn_blocks(summing, fresh);
        }
        add_block(summing, block, (double)at->value, &target);
    }
}

static void add_entries(Summing *summing, const GPtrArray *entries)
{
    g_autoptr(GPtrArray) fresh = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < entries->len; i++) {
        const CtTallyEntry *entry = entries->pdata[i];
        meet_block(summing, entry->key.location, entry->key.extent, fresh);
    }
    learn_blocks(summing, fresh);
    Target target = {NO_CONTEXT};
    for (guint i = 0; i < entries->len; i++) {
        const CtTallyEntry *entry = entries->pdata[i];
        CtTallyKey key = entry->key;
        key.location = key.extent = 0;
        if (target.context == NO_CONTEXT ||
            !ct_tally_keys_equal(&key, ct_numbered(summing->contexts, target.context)))
            target = (Target){ct_number(summing->contexts, &key), NEW_GROUP, summing->empty->slots};
        add_block(summing,
                  ct_block_records_find(&summing->known->blocks, entry->key.location, entry->key.extent),
                  entry->value, &target);
    }
}

static void visit_sums(const Summing *summing)
{
    const CtWalk *walk = summing->walk;
    const CtEvent *event = ct_result_event(summing->result, summing->event);
    double scale = ct_event_weight(summing->result, event);
    CtPoint point = {summing->result, summing->result_index, event->run, .part = 1, .phases = walk->phases};
    point.loops = ct_needs(walk->needs, CT_NEED_LOOP) ? ct_loop_finder_of(summing->result) : NULL;
    for (uint32_t i = 0; i < ct_numbering_count(summing->sums); i++) {
        Sum *sum = ct_numbered(summing->sums, i);
        Group *group = &g_array_index(summing->known->groups, Group, sum->group);
        g_array_index(summing->known->latest, Latest, sum->group).context = NO_CONTEXT;
        for (int slot = 0; scale != 1 && slot <= summing->columns->count; slot++)
            sum->slots[slot] *= scale;
        point.key = *(const CtTallyKey *)ct_numbered(summing->contexts, sum->context);
        point.key.location = group->location;
        point.key.extent = group->extent;
        point.key.bucket = 1;
        point.position = group->position;
        point.work = group->is_decoded ? &group->work : NULL;
        point.spins = group->spins;
        point.value = sum->slots[summing->columns->count];
        point.sums = sum->slots;
        group->memo.is_known &= group->phase == point.key.phase;
        group->phase = point.key.phase;
        point.memo = summing->known->by_context || ct_needs(walk->needs, CT_NEED_STACK) ? NULL : &group->memo;
        walk->visit(&point, walk->data);
    }
}

void ct_block_sums_walk(CtBlockSums *sums, const CtWalk *walk, const CtEventColumns *columns,
                        CtResult *result, guint result_index, CtId id)
{
    const CtEvent *event = ct_result_event(result, id);
    if (event->kind != CT_EVENT_BLOCKS || event->method != CT_METHOD_EXACT || walk->axis ||
        ct_event_is_left_out(result, event)) {
        ct_walk_event(walk, result, result_index, id);
        return;
    }
    if (!sums->blocks.records)
        sums->blocks = ct_block_records(result, sizeof(Block));
    size_t size = sizeof(Sum) + (columns->count + 1) * sizeof(double);
    g_autoptr(CtNumbering) contexts = ct_numbering_new(sizeof(CtTallyKey), sizeof(CtTallyKey));
    g_autoptr(CtNumbering) found = ct_numbering_new(size, sizeof(Sum));
    g_autofree Sum *empty = g_malloc0(size);
    Summing summing = {sums, walk, columns, result, result_index, id, contexts, found, empty};
    CtScope scope = ct_walk_scope(walk, result_index);
    if (!ct_needs(walk->needs, CT_NEED_STACK) && !ct_needs(walk->needs, CT_NEED_LOOP_COUNTS)) {
        ct_tally_scan(result, id, &scope, add_counts, &summing);
        visit_sums(&summing);
        return;
    }
    g_autoptr(GPtrArray) entries = ct_tally_with_calls(result, id, &scope);
    add_entries(&summing, entries);
    visit_sums(&summing);
    ct_walk_loop_counts(walk, result, result_index, id, entries);
}

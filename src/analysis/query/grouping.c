#include "analysis/query/grouping.h"

#include "analysis/code/spin_finder.h"
#include "analysis/query/call_path.h"
#include "analysis/query/counterparts.h"
#include "analysis/query/filter.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/numbering.h"
#include "base/suggest.h"

#define NO_CALLER "[no caller]"
#define UNKNOWN_CALLER "[unknown caller]"

typedef struct {
    CtRow *own;
    CtRow *inferred; /* of the innermost inferred frame from here out, on which all outer ones rest */
} FrameRows;

/* What settles a row if the keys tell only functions and loops apart. */
typedef struct {
    const CtRow *parent;
    const CtLoop *loop;
    CtId function;
    uint32_t inlined;
    CtRow *row;
} Place;

struct CtGrouping {
    CtTable *table;
    const CtKeyList *keys;
    bool no_inline;
    const CtCounterparts *counterparts;
    GHashTable *rows;    /* Identity to CtRow */
    CtNumbering *places; /* NULL if the keys tell more apart */
    GHashTable *callees; /* each function name seen by --callers, to whether it is the one sought */
    bool callee_found;
    /* For whole stacks and for cut ones: the rows of one result's frames, by id. */
    guint cached_result[2];
    CtId cached_frames[2]; /* how many it had: a walk may add some */
    FrameRows *frame_rows[2];
    GArray *unknown_frames;
};

typedef struct {
    const CtRow *parent;
    const CtLabel *labels;
    unsigned count;
} Identity;

static guint hash_identity(const void *key)
{
    const Identity *identity = key;
    uint64_t hash = (uintptr_t)identity->parent;
    for (unsigned i = 0; i < identity->count; i++)
        hash = ct_hash_add(hash, identity->labels[i].integer + identity->labels[i].holder);
    return hash >> 32;
}

/* Text is compared by pointer, which the table makes sound. */
static gboolean identities_equal(const void *left, const void *right)
{
    const Identity *a = left;
    const Identity *b = right;
    for (unsigned i = 0; i < a->count; i++)
        if (a->labels[i].type != b->labels[i].type || a->labels[i].integer != b->labels[i].integer ||
            a->labels[i].holder != b->labels[i].holder)
            return FALSE;
    return a->parent == b->parent;
}

static bool is_by_place(const CtKeyList *keys)
{
    CtKeySet of_place = CT_KEY_BIT(CT_KEY_FUNCTION) | CT_KEY_BIT(CT_KEY_MODULE) | CT_KEY_BIT(CT_KEY_LOOP) |
                        CT_KEY_BIT(CT_KEY_NEST);
    for (unsigned i = 0; i < keys->count; i++)
        if (!(of_place & CT_KEY_BIT(keys->keys[i])))
            return false;
    return true;
}

CtGrouping *ct_grouping_new(CtTable *table, const CtKeyList *keys, const CtQuery *query)
{
    CtGrouping *grouping = g_new(CtGrouping, 1);
    *grouping = (CtGrouping){
        .table = table,
        .keys = keys,
        .no_inline = query->no_inline,
        .counterparts = query->counterparts,
        .rows = g_hash_table_new_full(hash_identity, identities_equal, g_free, NULL),
        .places = is_by_place(keys) ? ct_numbering_new(sizeof(Place), offsetof(Place, row)) : NULL,
        .callees = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .unknown_frames = g_array_new(FALSE, FALSE, sizeof(CtId)),
    };
    return grouping;
}

void ct_grouping_free(CtGrouping *grouping)
{
    g_hash_table_unref(grouping->rows);
    g_clear_pointer(&grouping->places, ct_numbering_free);
    g_hash_table_unref(grouping->callees);
    g_array_unref(grouping->unknown_frames);
    g_free(grouping->frame_rows[0]);
    g_free(grouping->frame_rows[1]);
    g_free(grouping);
}

static CtRow *find_row(CtGrouping *grouping, const CtLabel *labels, const CtPoint *point, CtRow *parent)
{
    Identity identity = {parent, labels, grouping->keys->count};
    CtRow *row = g_hash_table_lookup(grouping->rows, &identity);
    if (row)
        return row;
    row = ct_table_add_row(grouping->table);
    for (unsigned i = 0; i < identity.count; i++)
        row->labels[i] = labels[i];
    row->parent = parent;
    row->result = point->result_index;
    row->function = point->position.function;
    identity.labels = row->labels;
    g_hash_table_insert(grouping->rows, g_memdup2(&identity, sizeof identity), row);
    return row;
}

/* The function that `loop` brings is the one that the loop is written in, whatever was inlined into it. */
static const CtLoop *loop_that_names(const CtGrouping *grouping, const CtPoint *point)
{
    CtKeySet asked = grouping->keys->asked;
    bool is_brought = asked & CT_KEY_BIT(CT_KEY_LOOP) && !(asked & CT_KEY_BIT(CT_KEY_FUNCTION));
    return is_brought && !grouping->no_inline ? ct_loop_at(point->loops, &point->position, NULL) : NULL;
}

static CtRow *labelled_row(CtGrouping *grouping, const CtPoint *point, CtRow *parent)
{
    const CtLoop *loop = loop_that_names(grouping, point);
    const CtPoint *named = loop ? &(CtPoint){point->result, .position = loop->position} : point;
    CtLabel labels[CT_KEY_COUNT];
    for (unsigned i = 0; i < grouping->keys->count; i++) {
        CtKey key = grouping->keys->keys[i];
        labels[i] = ct_key_label(key, key == CT_KEY_FUNCTION ? named : point, grouping->table);
    }
    if (grouping->counterparts)
        ct_counterparts_rename(grouping->counterparts, grouping->keys, grouping->table, labels);
    CtRow *row = find_row(grouping, labels, point, parent);
    row->inlined |= named->position.inlined != 0;
    row->in_kernel = ct_function_is_in_kernel(point->result, point->position.function);
    return row;
}

CtRow *ct_grouping_row(CtGrouping *grouping, const CtPoint *point, CtRow *parent)
{
    if (!grouping->places)
        return labelled_row(grouping, point, parent);
    Place place = {parent, point->loops ? ct_loop_at(point->loops, &point->position, NULL) : NULL,
                   point->position.function, point->position.inlined};
    Place *known = ct_numbered(grouping->places, ct_number(grouping->places, &place));
    return known->row = known->row ?: labelled_row(grouping, point, parent);
}

CtRow *ct_grouping_row_in_bucket(CtGrouping *grouping, const CtRow *row, const CtAxis *axis, guint bucket)
{
    CtLabel labels[CT_KEY_COUNT];
    for (unsigned i = 0; i < grouping->keys->count; i++)
        labels[i] = i < 2 ? ct_bucket_label(grouping->keys->keys[i], axis, bucket) : row->labels[i];
    CtPoint point = {.result_index = row->result, .position.function = row->function};
    CtRow *found = find_row(grouping, labels, &point, NULL);
    found->inlined |= row->inlined;
    return found;
}

/* A row for where the frames run out. */
static CtRow *placeholder_row(CtGrouping *grouping, const char *name, const CtPoint *point, CtRow *parent)
{
    CtLabel labels[CT_KEY_COUNT] = {0};
    for (unsigned i = 0; i < grouping->keys->count; i++) {
        CtKey key = grouping->keys->keys[i];
        if (key == CT_KEY_FUNCTION)
            labels[i] = ct_table_text(grouping->table, name);
        else if (!ct_needs(ct_key_need(key), CT_NEED_CODE))
            labels[i] = ct_key_label(key, point, grouping->table);
    }
    return find_row(grouping, labels, point, parent);
}

static CtRow *position_row(CtGrouping *grouping, const CtPoint *point, CtSourcePosition position,
                           CtRow *parent)
{
    CtPoint caller = *point;
    caller.position = position;
    caller.work = NULL;
    return ct_grouping_row(grouping, &caller, parent);
}

/* The rows of one real frame: its function, then what was inlined there. */
static CtRow *descend(CtGrouping *grouping, const CtPoint *point, CtSourcePosition innermost, CtRow *parent)
{
    if (!innermost.inlined)
        return position_row(grouping, point, innermost, parent);
    g_autoptr(GArray) positions = g_array_new(FALSE, FALSE, sizeof(CtSourcePosition));
    do
        g_array_append_val(positions, innermost);
    while (ct_position_step_out(point->result, &innermost));
    for (guint i = positions->len; i-- > 0;)
        parent = position_row(grouping, point, g_array_index(positions, CtSourcePosition, i), parent);
    return parent;
}

static CtSourcePosition position_of(const CtGrouping *grouping, const CtPoint *point,
                                    const CtLocation *location)
{
    return ct_position_at(point->result, location->function, location->address, grouping->no_inline);
}

static FrameRows stack_rows(CtGrouping *grouping, const CtPoint *point)
{
    bool cut = ct_stack_is_cut(point->key.stack_end);
    CtId frames = ct_result_count(point->result, CT_FRAMES);
    if (!grouping->frame_rows[cut] || grouping->cached_result[cut] != point->result_index ||
        grouping->cached_frames[cut] != frames) {
        grouping->cached_frames[cut] = frames;
        grouping->cached_result[cut] = point->result_index;
        g_free(grouping->frame_rows[cut]);
        grouping->frame_rows[cut] = g_new0(FrameRows, frames + 1);
        grouping->frame_rows[cut][0].own = cut ? placeholder_row(grouping, CT_CUT_SHORT, point, NULL) : NULL;
    }
    FrameRows *known = grouping->frame_rows[cut];
    g_array_set_size(grouping->unknown_frames, 0);
    for (CtId id = point->key.stack; id && !known[id].own; id = ct_result_frame(point->result, id)->parent)
        g_array_append_val(grouping->unknown_frames, id);
    for (guint i = grouping->unknown_frames->len; i-- > 0;) {
        CtId id = g_array_index(grouping->unknown_frames, CtId, i);
        const CtFrame *frame = ct_result_frame(point->result, id);
        CtSourcePosition position =
            position_of(grouping, point, ct_result_location(point->result, frame->location));
        known[id].own = descend(grouping, point, position, known[frame->parent].own);
        known[id].inferred = frame->inferred ? known[id].own : known[frame->parent].inferred;
    }
    return known[point->key.stack];
}

CtRow *ct_grouping_tree_row(CtGrouping *grouping, const CtPoint *point)
{
    FrameRows rows = stack_rows(grouping, point);
    for (CtRow *row = rows.inferred; row; row = row->parent)
        row->inferred += point->samples;
    if (point->entered_from.function)
        rows.own = descend(grouping, point, position_of(grouping, point, &point->entered_from), rows.own);
    return descend(grouping, point, point->position, rows.own);
}

static CtRow *caller_row(CtGrouping *grouping, const CtPoint *point, const CtCallPath *path, CtRow *parent)
{
    CtRow *row = position_row(grouping, point, path->position, parent);
    row->inferred += path->inferred ? point->samples : 0;
    return row;
}

static bool is_callee(CtGrouping *grouping, const CtCallPath *path, const char *function)
{
    const char *name = ct_position_name(path->result, &path->position);
    void *verdict;
    if (!g_hash_table_lookup_extended(grouping->callees, name, NULL, &verdict)) {
        verdict = GINT_TO_POINTER(ct_function_name_matches(function, name));
        g_hash_table_insert(grouping->callees, g_strdup(name), verdict);
    }
    return verdict != NULL;
}

CtRow *ct_grouping_callers_row(CtGrouping *grouping, const CtPoint *point, const char *function)
{
    CtCallPath path = ct_call_path_start(point, grouping->no_inline);
    while (!is_callee(grouping, &path, function))
        if (!ct_call_path_step(&path))
            return NULL;
    grouping->callee_found = true;

    bool tree = grouping->table->shape == CT_TABLE_CALLERS_TREE;
    CtRow *row = tree ? caller_row(grouping, point, &path, NULL) : NULL;
    bool more = ct_call_path_step(&path);
    /* A function's calls to itself say nothing about who wanted the work done. */
    while (more && !point->is_entry && is_callee(grouping, &path, function))
        more = ct_call_path_step(&path);
    for (; more; more = ct_call_path_step(&path)) {
        row = caller_row(grouping, point, &path, row);
        if (!tree)
            return row;
    }
    if (ct_stack_is_cut(point->key.stack_end))
        return placeholder_row(grouping, CT_CUT_SHORT, point, row);
    bool is_exact = ct_result_event_of_kind(point->result, point->run, CT_EVENT_EDGES);
    return tree ? row : placeholder_row(grouping, is_exact ? UNKNOWN_CALLER : NO_CALLER, point, NULL);
}

bool ct_grouping_check_callee(const CtGrouping *grouping, const char *function, GError **error)
{
    if (grouping->callee_found)
        return true;
    g_autofree void **names = g_hash_table_get_keys_as_array(grouping->callees, NULL);
    g_autofree char *suggestion = ct_suggest(function, (const char *const *)names);
    return ct_fail(error, CT_ERROR_USAGE, "no call stack holds a function '%s'.%s", function,
                   *suggestion ? suggestion : " 'clocktick report --tree' shows those that there are.");
}

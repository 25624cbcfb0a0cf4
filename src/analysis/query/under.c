#include "analysis/query/under.h"

#include "analysis/calls/call_tally.h"
#include "analysis/code/exact_columns.h"
#include "analysis/query/name_match.h"
#include "base/error.h"
#include "base/notes.h"
#include "base/suggest.h"

typedef enum {
    UNKNOWN,
    OUTSIDE = 1 << 0,
    INSIDE = 1 << 1,
} Verdict;

static const double NOTABLE_SHARE = 0.01;

struct CtUnder {
    const char *const *functions;
    bool *was_found;      /* for each of them */
    GHashTable *verdicts; /* by name */
    GArray *frames;       /* a Verdict in a byte for each frame, with its callers */
    GArray *unknown_frames;
    GHashTable *regions; /* by function: the Verdict bits of the places where they were started */
    bool follows_regions;
    GHashTable *refused; /* a set of functions */
    double samples, doubtful_samples;
};

void ct_under_free(CtUnder *under)
{
    g_hash_table_unref(under->regions);
    g_hash_table_unref(under->refused);
    g_array_unref(under->unknown_frames);
    g_array_unref(under->frames);
    g_hash_table_unref(under->verdicts);
    g_free(under->was_found);
    g_free(under);
}

static bool is_sought(CtUnder *under, const char *name)
{
    Verdict verdict = GPOINTER_TO_INT(g_hash_table_lookup(under->verdicts, name));
    if (verdict != UNKNOWN)
        return verdict == INSIDE;
    verdict = OUTSIDE;
    for (size_t i = 0; under->functions[i]; i++) {
        if (ct_function_name_matches(under->functions[i], name)) {
            under->was_found[i] = true;
            verdict = INSIDE;
        }
    }
    g_hash_table_insert(under->verdicts, g_strdup(name), GINT_TO_POINTER(verdict));
    return verdict == INSIDE;
}

static Verdict starts_of(const CtUnder *under, CtId region)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(under->regions, GUINT_TO_POINTER(region)));
}

/* With what is inlined there, whatever the view does with that. */
static bool holds_at(CtUnder *under, CtResult *result, CtId function, uint64_t address)
{
    CtSourcePosition position = ct_position_at(result, function, address, false);
    bool holds = under->follows_regions && starts_of(under, function) == INSIDE;
    do
        holds |= is_sought(under, ct_position_name(result, &position));
    while (ct_position_step_out(result, &position));
    return holds;
}

static bool stack_holds(CtUnder *under, CtResult *result, CtId stack)
{
    g_array_set_size(under->frames, MAX(under->frames->len, stack + 1));
    uint8_t *verdicts = (uint8_t *)under->frames->data;
    g_array_set_size(under->unknown_frames, 0);
    for (CtId id = stack; id && verdicts[id] == UNKNOWN; id = ct_result_frame(result, id)->parent)
        g_array_append_val(under->unknown_frames, id);
    for (guint i = under->unknown_frames->len; i-- > 0;) {
        CtId id = g_array_index(under->unknown_frames, CtId, i);
        const CtFrame *frame = ct_result_frame(result, id);
        const CtLocation *call = ct_result_location(result, frame->location);
        bool holds = holds_at(under, result, call->function, call->address);
        verdicts[id] = holds || verdicts[frame->parent] == INSIDE ? INSIDE : OUTSIDE;
    }
    return verdicts[stack] == INSIDE;
}

static void note_start(CtUnder *under, CtResult *result, CtId location, CtId callers)
{
    CtId function = ct_result_location(result, location)->function;
    const char *name = ct_result_function(result, function)->name, *mark = strstr(name, CT_REGION_MARK);
    if (!mark)
        return;
    g_autofree char *host = g_strndup(name, mark - name); /* which may have started it with a tail call */
    Verdict verdict = is_sought(under, host) || stack_holds(under, result, callers) ? INSIDE : OUTSIDE;
    g_hash_table_insert(under->regions, GUINT_TO_POINTER(function),
                        GINT_TO_POINTER(starts_of(under, function) | verdict));
}

static void find_starts(CtUnder *under, CtResult *result, CtId event)
{
    g_autoptr(GPtrArray) entries =
        ct_tally_with_calls(result, event, &(CtScope){CT_NEED_STACK | CT_NEED_THREAD});
    for (guint i = 0; i < entries->len; i++) {
        const CtTallyKey *key = &((const CtTallyEntry *)entries->pdata[i])->key;
        const CtThread *thread = ct_result_thread(result, key->thread);
        if (thread->tid != thread->pid || key->stack_end != CT_STACK_COMPLETE)
            continue;
        note_start(under, result, key->location, key->stack);
        for (CtId id = key->stack; id; id = ct_result_frame(result, id)->parent)
            note_start(under, result, ct_result_frame(result, id)->location,
                       ct_result_frame(result, id)->parent);
    }
}

static bool has_regions(const CtResult *result)
{
    for (CtId id = 1; id <= ct_result_count(result, CT_FUNCTIONS); id++)
        if (strstr(ct_result_function(result, id)->name, CT_REGION_MARK))
            return true;
    return false;
}

static void find_regions(CtUnder *under, CtResults *results)
{
    const CtResult *first = ct_results_get(results, 0, NULL); /* they all have the same functions */
    if (!first || !has_regions(first))
        return;
    for (guint index = 0; index < ct_results_count(results); index++) {
        CtResult *result = ct_results_get(results, index, NULL);
        CtId sampled_run = 0; /* a run's first sampled event stands for it */
        for (CtId id = 1; result && id <= ct_result_count(result, CT_EVENTS); id++) {
            const CtEvent *event = ct_result_event(result, id);
            if (event->kind == CT_EVENT_EDGES ||
                (event->method == CT_METHOD_SAMPLED && event->run != sampled_run))
                find_starts(under, result, id);
            sampled_run = event->method == CT_METHOD_SAMPLED ? event->run : sampled_run;
        }
    }
    under->follows_regions = true;
    g_array_set_size(under->frames, 0);
}

CtUnder *ct_under_new(const CtQuery *query, CtResults *results)
{
    if (!ct_query_has_under(query))
        return NULL;
    CtUnder *under = g_new(CtUnder, 1);
    *under = (CtUnder){
        .functions = query->under,
        .was_found = g_new0(bool, g_strv_length((char **)query->under)),
        .verdicts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .frames = g_array_new(false, true, sizeof(uint8_t)),
        .unknown_frames = g_array_new(false, false, sizeof(CtId)),
        .regions = g_hash_table_new(NULL, NULL),
        .refused = g_hash_table_new(NULL, NULL),
    };
    find_regions(under, results);
    return under;
}

bool ct_under_accepts(CtUnder *under, const CtPoint *point)
{
    CtResult *result = point->result;
    const CtLocation *call = &point->entered_from;
    bool holds = stack_holds(under, result, point->key.stack);
    holds |= call->function && holds_at(under, result, call->function, call->address);
    if (point->is_entry)
        holds |= is_sought(under, ct_position_name(result, &point->position)) ||
                 starts_of(under, point->position.function) == INSIDE;
    else
        holds |= holds_at(under, result, point->position.function, point->position.address);
    under->samples += point->samples;
    if (!holds && point->key.stack_end != CT_STACK_COMPLETE)
        under->doubtful_samples += point->samples;
    if (!holds && point->entries != 0)
        g_hash_table_add(under->refused, GUINT_TO_POINTER(point->position.function));
    return holds;
}

bool ct_under_has_refused(const CtUnder *under, CtId function)
{
    return g_hash_table_contains(under->refused, GUINT_TO_POINTER(function));
}

/* An exact run's samples have no stacks, and its counts do only with paths. */
static bool has_stacks(const CtResult *result)
{
    for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++)
        if (ct_result_event(result, id)->kind == CT_EVENT_PATHS)
            return true;
    return !ct_result_is_exact(result) && ct_result_count(result, CT_FRAMES) > 0;
}

bool ct_under_check_results(const CtQuery *query, CtResults *results, GError **error)
{
    for (guint index = 0; ct_query_has_under(query) && index < ct_results_count(results); index++) {
        const CtResult *result = ct_results_get(results, index, error);
        if (!result)
            return false;
        if (!has_stacks(result))
            return ct_fail(
                error, CT_ERROR_INPUT,
                "--under needs call stacks, and %s has none. Record them with 'clocktick record %s-g "
                "-- ./program'.",
                ct_result_path(result), ct_result_is_exact(result) ? "--exact " : "");
    }
    return true;
}

bool ct_under_check_names(const CtUnder *under, GError **error)
{
    for (size_t i = 0; under->functions[i]; i++) {
        if (under->was_found[i])
            continue;
        g_autofree void **names = g_hash_table_get_keys_as_array(under->verdicts, NULL);
        g_autofree char *suggestion = ct_suggest(under->functions[i], (const char *const *)names);
        return ct_fail(error, CT_ERROR_USAGE, "no call stack holds a function '%s'.%s", under->functions[i],
                       *suggestion ? suggestion : " 'clocktick report --tree' shows those that there are.");
    }
    return true;
}

void ct_under_add_notes(const CtUnder *under, GPtrArray *notes)
{
    unsigned divided = 0;
    GHashTableIter regions;
    g_hash_table_iter_init(&regions, under->regions);
    for (void *starts; g_hash_table_iter_next(&regions, NULL, &starts);)
        divided += GPOINTER_TO_INT(starts) == (INSIDE | OUTSIDE);
    if (divided > 0)
        ct_notes_add(notes,
                     "%u OpenMP region%s ran both under %s and elsewhere, and count%s only on the thread "
                     "that started %s.",
                     divided, divided == 1 ? "" : "s", *under->functions, divided == 1 ? "s" : "",
                     divided == 1 ? "it" : "them");
    if (under->doubtful_samples > NOTABLE_SHARE * under->samples)
        ct_notes_add(
            notes,
            "%.0f%% of all samples are left out because their stacks are cut short or missing, and may "
            "belong under %s too.",
            100 * under->doubtful_samples / under->samples, *under->functions);
}

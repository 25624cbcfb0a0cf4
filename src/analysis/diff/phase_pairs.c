/* Addresses and kinds of instruction change with the compiler's options. The source's functions do not,
 * inlined or not, so phases are paired by those. Lines, which an edit moves, only decide between loops of one
 * function. */
#include "analysis/diff/phase_pairs.h"

#include <math.h>

static const double LEAST_LIKENESS = 0.4;
static const double LINE_WEIGHT = 0.25;
/* A lone phase joins a pair whose other side has this much of its work to spare. */
static const double LEAST_SURPLUS = 0.3;

typedef struct {
    CtPhases *phases;
    guint count; /* without spin-waiting */
    double weights[CT_PHASE_LIMIT];
    guint numbers[CT_PHASE_LIMIT + 1]; /* the new ones; 0 while a phase is lone */
} Side;

static Side side_of(CtPhases *phases)
{
    Side side = {phases, phases->routines->phase_count};
    for (guint phase = 0; phase < side.count; phase++)
        side.weights[phase] = ct_routines_weight(phases->routines, phase);
    return side;
}

/* Adds, for each phase of one and each of the other, the share that they have in common. */
static void add_likeness(const CtRoutines *old, const CtRoutines *new, const Side *before, const Side *after,
                         double weight, double likeness[][CT_PHASE_LIMIT])
{
    for (guint i = 0; i < old->all->len; i++) {
        const CtRoutine *left = old->all->pdata[i];
        const CtRoutine *right = g_hash_table_lookup(new->by_name, left->name);
        for (guint a = 0; right && a < before->count; a++)
            for (guint b = 0; left->phases[a].own > 0 && b < after->count; b++)
                if (right->phases[b].own > 0)
                    likeness[a][b] += weight * MIN(left->phases[a].own / before->weights[a],
                                                   right->phases[b].own / after->weights[b]);
    }
}

/* Without debug information, what one build inlined has other functions than in the other. Their caller is
 * the same, and is the label. */
static void pair_alike(Side *before, Side *after)
{
    double likeness[CT_PHASE_LIMIT][CT_PHASE_LIMIT] = {0};
    add_likeness(before->phases->routines, after->phases->routines, before, after, 1, likeness);
    add_likeness(before->phases->lines, after->phases->lines, before, after, LINE_WEIGHT, likeness);
    for (guint a = 0; a < before->count; a++)
        for (guint b = 0; b < after->count; b++)
            if (g_str_equal(before->phases->phases[a].label, after->phases->phases[b].label))
                likeness[a][b] += LEAST_LIKENESS;
    for (;;) {
        double best = nextafter(LEAST_LIKENESS, 0);
        int pair[2] = {-1, -1};
        for (guint a = 0; a < before->count; a++) {
            for (guint b = 0; b < after->count && !before->numbers[a]; b++) {
                if (!after->numbers[b] && likeness[a][b] > best) {
                    best = likeness[a][b];
                    pair[0] = (int)a;
                    pair[1] = (int)b;
                }
            }
        }
        if (pair[0] < 0)
            return;
        before->numbers[pair[0]] = after->numbers[pair[1]] = pair[1] + 1;
    }
}

/* `routine` may be NULL. */
static double weight_in(const Side *side, const CtRoutine *routine, guint number)
{
    double weight = 0;
    for (guint phase = 0; routine && phase < side->count; phase++)
        weight += side->numbers[phase] == number ? routine->phases[phase].own : 0;
    return weight;
}

/* The share of a lone phase that the other side of a pair ran, beyond what its own side accounts for. */
static double surplus_for(const Side *side, guint phase, const Side *other, guint number)
{
    const GPtrArray *routines = side->phases->routines->all;
    double surplus = 0;
    for (guint i = 0; i < routines->len; i++) {
        const CtRoutine *routine = routines->pdata[i];
        const CtRoutine *there = g_hash_table_lookup(other->phases->routines->by_name, routine->name);
        double spare = weight_in(other, there, number) - weight_in(side, routine, number);
        surplus += MAX(MIN(spare, routine->phases[phase].own), 0);
    }
    return surplus / side->weights[phase];
}

static void join_lone(Side *side, const Side *other)
{
    for (guint phase = 0; phase < side->count; phase++) {
        double best = LEAST_SURPLUS;
        guint chosen = side->numbers[phase];
        for (guint i = 0; !side->numbers[phase] && i < other->count; i++) {
            double surplus = other->numbers[i] ? surplus_for(side, phase, other, other->numbers[i]) : 0;
            if (surplus > best) {
                best = surplus;
                chosen = other->numbers[i];
            }
        }
        side->numbers[phase] = chosen;
    }
}

/* Those of its phases with that number, joined; or NULL if it has none. */
static char *label_of(const Side *side, guint number, bool *is_named)
{
    g_autoptr(GString) label = g_string_new(NULL);
    for (guint phase = 0; phase < side->phases->count; phase++) {
        if (side->numbers[phase] != number)
            continue;
        g_string_append_printf(label, "%s%s", label->len ? " + " : "", side->phases->phases[phase].label);
        *is_named |= side->phases->phases[phase].is_named;
    }
    return label->len ? g_strdup(label->str) : NULL;
}

static char *common_label(const Side *before, const Side *after, guint number)
{
    bool old_is_named = false, new_is_named = false;
    g_autofree char *old = label_of(before, number, &old_is_named);
    g_autofree char *new = label_of(after, number, &new_is_named);
    if (!new || (old_is_named && !new_is_named))
        return g_strdup(old ?: "");
    return g_steal_pointer(&new);
}

static void renumber(const Side *side, const GPtrArray *labels)
{
    CtPhases *phases = side->phases;
    for (guint index = 0; index < phases->result_count; index++)
        ct_phase_map_settle(phases->maps[index], side->numbers);
    for (guint i = 0; i < phases->count; i++)
        ct_phase_clear(&phases->phases[i]);
    phases->spin = phases->spin ? side->numbers[phases->spin - 1] : 0;
    for (guint index = 0; index < phases->result_count; index++)
        phases->maps[index]->spin = phases->spin;
    phases->count = labels->len;
    phases->phases = g_renew(CtPhase, phases->phases, labels->len + 1);
    for (guint i = 0; i < labels->len; i++)
        phases->phases[i] = (CtPhase){g_strdup(labels->pdata[i]), NULL, NAN, NAN};
}

void ct_phases_pair(CtPhases *before, CtPhases *after)
{
    Side old = side_of(before), new = side_of(after);
    pair_alike(&old, &new);
    join_lone(&old, &new);
    join_lone(&new, &old);
    for (guint phase = 0; phase < after->count; phase++)
        new.numbers[phase] = new.numbers[phase] ?: phase + 1;
    if (before->spin)
        old.numbers[before->spin - 1] = after->spin;
    guint count = after->count;
    for (guint phase = 0; phase < before->count; phase++)
        old.numbers[phase] = old.numbers[phase] ?: ++count;

    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    for (guint number = 1; number <= count; number++)
        g_ptr_array_add(labels, common_label(&old, &new, number));
    renumber(&old, labels);
    renumber(&new, labels);
}

#include "phases/routines.h"

#include "phases/finder.h"
#include "phases/label.h"

/* A routine's score is the share of the phase that ran under it, less that share of the rest of the run. */
static const double LEAST_SCORE = 0.7;
static const double NEARLY_BEST = 0.88;

static void free_routine(void *data)
{
    g_free(((CtRoutine *)data)->name);
    g_free(data);
}

CtRoutines *ct_routines_new(guint phase_count)
{
    CtRoutines *routines = g_new(CtRoutines, 1);
    *routines = (CtRoutines){phase_count, g_ptr_array_new_with_free_func(free_routine),
                             g_hash_table_new(g_str_hash, g_str_equal)};
    return routines;
}

void ct_routines_free(CtRoutines *routines)
{
    g_hash_table_unref(routines->by_name);
    g_ptr_array_unref(routines->all);
    g_free(routines);
}

CtRoutine *ct_routines_get(CtRoutines *routines, const char *name, bool in_library)
{
    CtRoutine *routine = g_hash_table_lookup(routines->by_name, name);
    if (!routine) {
        routine = g_malloc0(sizeof *routine + routines->phase_count * sizeof(CtRoutineWeights));
        routine->name = g_strdup(name);
        routine->in_library = in_library;
        g_ptr_array_add(routines->all, routine);
        g_hash_table_insert(routines->by_name, routine->name, routine);
    }
    return routine;
}

double ct_routines_weight(const CtRoutines *routines, guint phase)
{
    double weight = 0;
    for (guint i = 0; i < routines->all->len; i++)
        weight += ((const CtRoutine *)routines->all->pdata[i])->phases[phase].own;
    return weight;
}

/* `weights` are the phases'. A library's routine counts only as the program's way into the library. */
static double score_of(const CtRoutines *routines, const CtRoutine *routine, guint phase,
                       const double *weights)
{
    static const char *const starts[] = {"_start", "main", "MAIN__", NULL};
    if (routine->is_nameless || g_strv_contains(starts, routine->name) || !(weights[phase] > 0))
        return 0;
    double elsewhere = 0, rest = 0;
    for (guint other = 0; other < routines->phase_count; other++) {
        elsewhere += other == phase ? 0 : routine->phases[other].under;
        rest += other == phase ? 0 : weights[other];
    }
    double inside = routine->in_library ? routine->phases[phase].entered : routine->phases[phase].under;
    return inside / weights[phase] - (rest > 0 ? elsewhere / rest : 0);
}

static double height_of(const CtRoutine *routine, guint phase)
{
    return routine->phases[phase].height / routine->phases[phase].under;
}

/* NULL if none scores well enough. */
static const CtRoutine *choose(const CtRoutines *routines, guint phase, const double *weights,
                               bool in_library)
{
    CtRoutine *const *all = (CtRoutine *const *)routines->all->pdata;
    double least = LEAST_SCORE;
    for (guint i = 0; i < routines->all->len; i++)
        if (all[i]->in_library == in_library)
            least = MAX(least, NEARLY_BEST * score_of(routines, all[i], phase, weights));
    const CtRoutine *innermost = NULL;
    for (guint i = 0; i < routines->all->len; i++)
        if (all[i]->in_library == in_library && score_of(routines, all[i], phase, weights) >= least &&
            (!innermost || height_of(all[i], phase) < height_of(innermost, phase)))
            innermost = all[i];
    return innermost;
}

static char *label_by_caller(const CtRoutines *routines, guint phase, const double *weights)
{
    const CtRoutine *own = choose(routines, phase, weights, false);
    const CtRoutine *library = choose(routines, phase, weights, true);
    if (own && library && height_of(library, phase) < height_of(own, phase))
        return g_strconcat(own->name, " + ", library->name, NULL);
    return own || library ? g_strdup((own ?: library)->name) : NULL;
}

char **ct_routines_labels(const CtRoutines *routines)
{
    double weights[CT_PHASE_LIMIT];
    guint same[CT_PHASE_LIMIT];
    g_autoptr(CtLabeller) labeller = ct_labeller_new(false);
    for (guint phase = 0; phase < routines->phase_count; phase++) {
        weights[phase] = ct_routines_weight(routines, phase);
        same[phase] = phase;
        for (guint i = 0; i < routines->all->len; i++) {
            const CtRoutine *routine = routines->all->pdata[i];
            if (routine->phases[phase].own > 0)
                ct_labeller_add(labeller, phase, routine->name, routine->in_library,
                                routine->phases[phase].own);
        }
    }
    char **labels = ct_labeller_labels(labeller, same, routines->phase_count);
    g_autoptr(GPtrArray) callers = g_ptr_array_new_with_free_func(g_free);
    for (guint phase = 0; phase < routines->phase_count; phase++)
        g_ptr_array_add(callers, label_by_caller(routines, phase, weights));
    for (guint phase = 0; phase < routines->phase_count; phase++) {
        const char *caller = callers->pdata[phase];
        bool is_unique = caller != NULL;
        for (guint other = 0; is_unique && other < routines->phase_count; other++)
            is_unique = other == phase || (g_strcmp0(caller, callers->pdata[other]) != 0 &&
                                           !g_str_equal(caller, labels[other]));
        if (is_unique) {
            g_free(labels[phase]);
            labels[phase] = g_strdup(caller);
        }
    }
    return labels;
}

#include "phases/label.h"

#include <string.h>

#include "phases/finder.h"

/* A second function is named if it sets the phase apart at least this well, beside the first. */
static const double SECOND_SCORE = 0.4;
/* A function of the program's own leads a phase that is spent in libraries if this much of it runs there. */
static const double EXCLUSIVE_SHARE = 0.7;
static const double LEAST_OWN_SHARE = 0.0002;

enum {
    LONGEST_NAME = 48,
};

typedef struct {
    guint piece;
    double weight;
} Part;

typedef struct {
    char *name;
    bool in_library;
    GArray *parts;
} Function;

struct CtLabeller {
    GHashTable *by_name;
    GPtrArray *functions; /* in the order first seen, which makes ties come out the same each time */
    bool for_keys;
};

typedef struct {
    const Function *function;
    double score;
} Candidate;

typedef struct {
    double weight;
    Candidate first;
    Candidate second;
    Candidate own;
} Phase;

static void free_function(void *data)
{
    Function *function = data;
    g_free(function->name);
    g_array_unref(function->parts);
    g_free(function);
}

CtLabeller *ct_labeller_new(bool for_keys)
{
    CtLabeller *labeller = g_new(CtLabeller, 1);
    *labeller = (CtLabeller){g_hash_table_new(g_str_hash, g_str_equal),
                             g_ptr_array_new_with_free_func(free_function), for_keys};
    return labeller;
}

void ct_labeller_free(CtLabeller *labeller)
{
    g_hash_table_unref(labeller->by_name);
    g_ptr_array_unref(labeller->functions);
    g_free(labeller);
}

void ct_labeller_add(CtLabeller *labeller, guint piece, const char *name, bool in_library, double weight)
{
    Function *function = g_hash_table_lookup(labeller->by_name, name);
    if (!function) {
        function = g_new(Function, 1);
        *function = (Function){g_strdup(name), in_library, g_array_new(FALSE, FALSE, sizeof(Part))};
        g_hash_table_insert(labeller->by_name, function->name, function);
        g_ptr_array_add(labeller->functions, function);
    }
    for (guint i = function->parts->len; i-- > 0;) {
        if (g_array_index(function->parts, Part, i).piece == piece) {
            g_array_index(function->parts, Part, i).weight += weight;
            return;
        }
    }
    g_array_append_vals(function->parts, &(Part){piece, weight}, 1);
}

static double weigh(const Function *function, const guint *phase_of_piece, double weights[CT_PHASE_LIMIT])
{
    double total = 0;
    for (guint i = 0; i < function->parts->len; i++) {
        const Part *part = &g_array_index(function->parts, Part, i);
        weights[phase_of_piece[part->piece]] += part->weight;
        total += part->weight;
    }
    return total;
}

/* A function's score is its share of the phase, less its share of everything else. */
static void consider(const Function *function, double inside, double outside, double run_weight, Phase *phase)
{
    double share = inside / phase->weight;
    double rest = run_weight - phase->weight;
    Candidate candidate = {function, share - (rest > 0 ? outside / rest : 0)};
    if (!phase->first.function || candidate.score > phase->first.score) {
        phase->second = phase->first;
        phase->first = candidate;
    } else if (candidate.score > phase->second.score) {
        phase->second = candidate;
    }
    if (!function->in_library && inside >= EXCLUSIVE_SHARE * (inside + outside) && share >= LEAST_OWN_SHARE &&
        candidate.score > phase->own.score)
        phase->own = candidate;
}

/* A key has it without its parameters, and cut to length. */
static void append_name(GString *label, const Function *function, bool for_key)
{
    g_string_append(label, label->len ? " + " : "");
    if (!for_key) {
        g_string_append(label, function->name);
        return;
    }
    const char *parameters = strchr(function->name + (*function->name == '('), '(');
    bool trims = parameters && parameters[-1] != ' ';
    g_autofree char *name = g_utf8_make_valid(function->name, trims ? parameters - function->name : -1);
    g_autofree char *start = g_utf8_substring(name, 0, MIN(g_utf8_strlen(name, -1), LONGEST_NAME));
    g_string_append_printf(label, "%s%s", start, strlen(start) < strlen(name) ? "…" : "");
}

static char *compose(const Phase *phase, char **earlier, bool for_key)
{
    g_autoptr(GString) label = g_string_new(phase->first.function ? "" : "[unknown]");
    bool own_leads = phase->own.function && phase->first.function->in_library;
    if (own_leads)
        append_name(label, phase->own.function, for_key);
    if (phase->first.function)
        append_name(label, phase->first.function, for_key);
    if (!own_leads && phase->second.function && phase->second.score > SECOND_SCORE * phase->first.score)
        append_name(label, phase->second.function, for_key);
    char *unique = g_strdup(label->str);
    for (int number = 2; g_strv_contains((const char *const *)earlier, unique); number++) {
        g_free(unique);
        unique = g_strdup_printf("%s #%d", label->str, number);
    }
    return unique;
}

char **ct_labeller_labels(const CtLabeller *labeller, const guint *phase_of_piece, guint count)
{
    double totals[CT_PHASE_LIMIT] = {0};
    double run_weight = 0;
    for (guint i = 0; i < labeller->functions->len; i++)
        run_weight += weigh(labeller->functions->pdata[i], phase_of_piece, totals);
    Phase phases[CT_PHASE_LIMIT] = {0};
    for (guint i = 0; i < labeller->functions->len; i++) {
        const Function *function = labeller->functions->pdata[i];
        double weights[CT_PHASE_LIMIT] = {0};
        double total = weigh(function, phase_of_piece, weights);
        for (guint phase = 0; phase < count; phase++) {
            phases[phase].weight = totals[phase];
            if (weights[phase] > 0)
                consider(function, weights[phase], total - weights[phase], run_weight, &phases[phase]);
        }
    }
    char **labels = g_new0(char *, count + 1);
    for (guint phase = 0; phase < count; phase++)
        labels[phase] = compose(&phases[phase], labels, labeller->for_keys);
    return labels;
}

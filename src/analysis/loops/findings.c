/* A finding that explains another stands alone: a loop that strides or calls exp is scalar because of that.
 */
#include "analysis/loops/findings.h"

#include <math.h>

#include "base/number.h"
#include "base/order.h"
#include "base/text.h"

enum {
    LISTED_ROUTINES = 3,
    /* A scalar loop with fewer passes would not fill a vector, and a vector loop with fewer is mostly set-up.
     */
    FEWEST_SCALAR_TRIPS = 4,
    FEWEST_VECTOR_TRIPS = 2,
    /* A multiple of this many bytes reaches at most a quarter of a cache's sets. */
    CONFLICTING_STRIDE = 256,
};

/* Shares of a loop's instructions: in arithmetic, for it to be about floating point; in divisions, each of
 * which takes as long as ten others; and outside its vector body. */
static const double FLOATING_SHARE = 0.1;
static const double DIVIDING_SHARE = 0.025;
static const double LEFT_OVER_SHARE = 1.0 / 3;
/* Of its accesses to arrays. */
static const double ACCESS_SHARE = 0.1;
/* Every model copies a little, as for its halos, so a copy that the source asks for must cost this much more.
 */
static const double COPYING_FACTOR = 4;
/* Of its own cost, for calls to matter. */
static const double CALLING_SHARE = 0.1;

static double sum_of(const double by_class[CT_CLASS_COUNT])
{
    double sum = 0;
    for (int kind = 0; kind < CT_CLASS_COUNT; kind++)
        sum += by_class[kind];
    return sum;
}

int ct_loop_vector_bits(const CtLoopEvidence *evidence)
{
    CtClass usual = CT_CLASS_SCALAR_FP;
    for (CtClass kind = 0; kind < CT_CLASS_COUNT; kind++)
        usual = evidence->flops[kind] >= evidence->flops[usual] ? kind : usual;
    return sum_of(evidence->flops) > 0 ? (int)ct_class_bits(usual) : -1;
}

static bool is_floating(const CtLoopEvidence *evidence)
{
    return sum_of(evidence->arithmetic) >= FLOATING_SHARE * evidence->instructions;
}

static char *find_strided(const CtLoopCase *loop)
{
    const CtLoopEvidence *evidence = loop->evidence;
    const CtCrossing *crossing = &evidence->crossing;
    double crossed = evidence->skipping + (crossing->reference ? evidence->variable : 0);
    if (crossed <= ACCESS_SHARE * evidence->accesses)
        return NULL;
    GString *text = g_string_new(NULL);
    const char *dimension = evidence->is_fortran ? "first" : "last";
    if (crossing->reference)
        g_string_printf(text, "%s is not the %s subscript of %s, so each", crossing->index ?: "The section",
                        dimension, crossing->reference);
    else
        g_string_printf(text, "In %.0f%% of its accesses, each", 100 * crossed / evidence->accesses);
    if (evidence->skipping > 0)
        g_string_append_printf(text, " pass jumps %s bytes. ",
                               ct_format_number((double)evidence->stride, CT_NUMBERS_GROUPED).text);
    else
        g_string_append_printf(text, " pass jumps a whole %s. ", evidence->is_fortran ? "column" : "row");
    if (crossing->is_transpose)
        g_string_append(text, "Another array runs the other way, so work in tiles of about 32 by 32.");
    else if (crossing->better)
        g_string_append_printf(text, "Interchange the loops, so that %s is innermost.", crossing->better);
    else if (crossing->reference)
        g_string_append_printf(text, "Store the array with that dimension %s.", dimension);
    else
        g_string_append_printf(text, "Make the loop over the %s subscript the innermost.", dimension);
    return g_string_free(text, false);
}

static char *find_gathers(const CtLoopCase *loop)
{
    const CtLoopEvidence *evidence = loop->evidence;
    if (evidence->indirect <= ACCESS_SHARE * evidence->accesses)
        return NULL;
    return g_strdup_printf(
        "%.0f%% of its accesses go through an index that it has just read, and so move one element "
        "at a time. Store the data in the order of use, or loop innermost over a direct subscript.",
        100 * evidence->indirect / evidence->accesses);
}

static char *find_conflicts(const CtLoopCase *loop)
{
    const int64_t stride = loop->evidence->stride;
    if (!loop->traffic.conflict_level)
        return NULL;
    g_autofree char *cause =
        stride > 0 && stride % CONFLICTING_STRIDE == 0
            ? g_strdup_printf("its stride of %s bytes uses",
                              ct_format_number((double)stride, CT_NUMBERS_GROUPED).text)
            : g_strdup_printf("the arrays or %s that it uses lie a large power of two apart, and share",
                              loop->evidence->is_fortran ? "columns" : "rows");
    return g_strdup_printf(
        "%.0f%% of its %s misses are conflicts: %s only a few of the cache's sets. Pad the %s "
        "dimension by 64 bytes.",
        100 * loop->traffic.conflict_share, loop->traffic.conflict_level, cause,
        loop->evidence->is_fortran ? "first" : "last");
}

/* Faster arithmetic gains little where the data is slow to come. */
static const char *memory_caveat(const CtLoopCase *loop)
{
    return g_strcmp0(loop->traffic.feeder, "memory") == 0
               ? " Its data comes from memory, so first see with 'clocktick roofline' whether that bounds it."
               : "";
}

static char *find_copying_loop(const CtLoopCase *loop)
{
    const CtLoopEvidence *evidence = loop->evidence;
    bool copies =
        evidence->loads > evidence->stores / 2 && evidence->stores > FLOATING_SHARE * evidence->instructions;
    if (!evidence->is_array_statement || !copies || sum_of(evidence->flops) > 0 ||
        evidence->other_calls > 0 || evidence->indirect > 0)
        return NULL;
    if (evidence->is_argument)
        return g_strdup(
            "It only copies an argument to or from a temporary array. Pass a contiguous section, or "
            "give the routine an assumed-shape argument.");
    if (loop->share < COPYING_FACTOR * loop->least_share)
        return NULL;
    return g_strdup(
        "It only copies an array. Use the data where it is; -Warray-temporaries shows whether the "
        "compiler added the copy.");
}

static char *find_short_trips(const CtLoopCase *loop)
{
    const CtLoopEvidence *evidence = loop->evidence;
    const char *remedy = "Make a longer loop the innermost, or merge this one with the loop around it.";
    double ran = evidence->instructions - evidence->parts[CT_PART_FALLBACK];
    if (!is_floating(evidence) || evidence->recurrences > 0 || evidence->other_calls > 0)
        return NULL;
    if (!evidence->body_bits)
        return loop->trip_count < FEWEST_SCALAR_TRIPS
                   ? g_strdup_printf("It makes only %.2g passes each time, too few for vectors. %s",
                                     loop->trip_count, remedy)
                   : NULL;
    if (ran - evidence->innermost_body >= LEFT_OVER_SHARE * evidence->instructions)
        return g_strdup_printf(
            "Its trips are too short for its %u-bit vectors: the vector body has %.0f%% of its %s. %s",
            evidence->body_bits, 100 * evidence->innermost_body / evidence->instructions,
            evidence->is_counted ? "instructions" : "samples", remedy);
    return loop->trip_count < FEWEST_VECTOR_TRIPS
               ? g_strdup_printf("It makes only %.2g passes of %u-bit vectors each time. %s",
                                 loop->trip_count, evidence->body_bits, remedy)
               : NULL;
}

static char *explain_scalar(const CtLoopEvidence *evidence)
{
    double half = evidence->instructions / 2;
    if (evidence->parts[CT_PART_FALLBACK] > half)
        return g_strdup_printf(
            "its vector version is passed over, since a test finds that the arrays overlap or have "
            "gaps. %s",
            evidence->is_fortran ? "Give it separate, contiguous arrays." : "Give it separate arrays.");
    if (evidence->other_calls > 0)
        return g_strdup_printf(
            "it calls %s. Move the loop into that routine, or let the compiler inline it (-flto).",
            evidence->callee ?: "a routine");
    if (evidence->recurrences > half)
        return g_strdup(
            "each pass needs a result of the one before. Put a loop over independent columns inside it.");
    if (evidence->sums > half && evidence->extremes > evidence->arithmetic[CT_CLASS_SCALAR_FP] / 2)
        return g_strdup("each step of its minimum or maximum waits for the one before. If there are no NaNs, "
                        "build with -O3 -ffinite-math-only -fno-signed-zeros.");
    if (evidence->sums > half)
        return g_strdup("each addition to its sum waits for the one before. Keep several partial sums, as "
                        "-ffast-math would; that changes the rounding.");
    if (evidence->inner_branches > 0)
        return g_strdup_printf(
            "it branches. Compute both cases and choose with %s, and build with -O3 -fno-trapping-math.",
            evidence->is_fortran ? "merge, min or max" : "?:");
    return g_strdup(
        "it was not vectorised. Build with -O3, or if you already do, see why with -fopt-info-vec-missed.");
}

static char *find_scalar(const CtLoopCase *loop)
{
    const CtLoopEvidence *evidence = loop->evidence;
    double scalar = evidence->flops[CT_CLASS_SCALAR_FP] / sum_of(evidence->flops);
    bool waits = evidence->sums + evidence->recurrences > evidence->instructions / 2;
    if (evidence->arithmetic[CT_CLASS_SCALAR_FP] < FLOATING_SHARE * evidence->instructions ||
        !(scalar > 0.5 || waits))
        return NULL;
    /* A search that may stop at any element has no vector form to offer. */
    if (evidence->exit_tests > 1.5 * evidence->passes && !waits)
        return NULL;
    g_autofree char *cause = explain_scalar(evidence);
    return g_strdup_printf("%.0f%% of its FLOPs are scalar: %s%s", 100 * scalar, cause, memory_caveat(loop));
}

static char *find_narrow_vectors(const CtLoopCase *loop)
{
    const CtLoopEvidence *evidence = loop->evidence;
    int bits = ct_loop_vector_bits(evidence);
    if (bits <= 0 || bits >= (int)evidence->cpu_bits || !is_floating(evidence))
        return NULL;
    g_autofree char *flag =
        evidence->avx > 0 ? g_strdup_printf("-march=native -mprefer-vector-width=%u", evidence->cpu_bits)
                          : g_strdup("-march=native");
    return g_strdup_printf("It uses %d of this CPU's %u vector bits. Build with %s.%s", bits,
                           evidence->cpu_bits, flag, memory_caveat(loop));
}

static char *find_divides(const CtLoopCase *loop)
{
    const CtLoopEvidence *evidence = loop->evidence;
    double all = evidence->divisions + evidence->roots + evidence->integer_divisions;
    if (all < DIVIDING_SHARE * evidence->instructions)
        return NULL;
    const char *what = "a division";
    const char *remedy =
        "Put quotients over a common denominator, or keep the reciprocals of those that recur.";
    if (evidence->integer_divisions > all / 2) {
        what = "an integer division";
        remedy = "Replace mod and / by a counter that wraps round, or make the divisor a constant.";
    } else if (evidence->roots > all / 2) {
        what = "a square root";
        remedy = "Work with the squares where you can, or in single precision.";
    } else if (evidence->invariant_divisions > 0) {
        remedy =
            "A divisor is the same in every pass, so multiply by its reciprocal; that changes the rounding.";
    }
    return g_strdup_printf("One instruction in %.0f is %s, which takes as long as about ten others. %s",
                           evidence->instructions / all, what, remedy);
}

static const char *remedy_for_calls(const CtLoopEvidence *evidence, CtRoutineKind kind)
{
    if (kind == CT_ROUTINE_MATH)
        return evidence->is_fortran
                   ? "Compute the values in a simple loop of their own, for which -O3 calls a vector version."
                   : "Compute the values in a simple loop of their own, for which -O3 -ffast-math calls a "
                     "vector version.";
    if (kind == CT_ROUTINE_ALLOCATION)
        return evidence->is_fortran
                   ? "Allocate once and reuse the array; -fstack-arrays does so for the compiler's own."
                   : "Allocate once, and reuse the memory.";
    return evidence->is_fortran
               ? "Use the data where it is; -Warray-temporaries shows the copies that the compiler added."
               : "Use the data where it is, or swap pointers.";
}

static char *describe_calls(const CtLoopCase *loop, CtRoutineKind kind, double share)
{
    const CtCallEvidence *calls = &loop->evidence->routines[kind];
    g_autofree char *names = ct_text_list(calls->names, LISTED_ROUTINES);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "It calls %s%s", kind == CT_ROUTINE_MATH ? "the scalar " : "", names);
    if (loop->evidence->is_counted)
        g_string_append_printf(text, " %s time%s", ct_format_number(calls->calls, CT_NUMBERS_SI).text,
                               calls->calls == 1 ? "" : "s");
    if (calls->line)
        g_string_append_printf(text, " (line %u)", calls->line);
    g_string_append_printf(text, ", which costs about %.*f%% of the whole. %s", share < 0.1, 100 * share,
                           remedy_for_calls(loop->evidence, kind));
    return g_string_free(text, false);
}

typedef struct {
    const char *kind;
    char *text;
    double share;
} Finding;

static bool add(GArray *findings, const char *kind, char *text, double share)
{
    if (text)
        g_array_append_vals(findings, &(Finding){kind, text, share}, 1);
    return text != NULL;
}

static void add_own_findings(const CtLoopCase *loop, bool is_explained, GArray *findings)
{
    static const struct {
        const char *kind;
        char *(*find)(const CtLoopCase *loop);
    } causes[] = {
        {"copies", find_copying_loop},     {"strided", find_strided}, {"gathers", find_gathers},
        {"short-trips", find_short_trips}, {"scalar", find_scalar},   {"narrow-vectors", find_narrow_vectors},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(causes) && !loop->evidence->has_inner_loops; i++) {
        if (is_explained && causes[i].find == find_short_trips)
            break;
        if (add(findings, causes[i].kind, causes[i].find(loop), loop->share))
            break;
    }
    add(findings, "conflicts", find_conflicts(loop), loop->share);
    add(findings, "divides", find_divides(loop), loop->share);
}

static int compare_findings(const void *left, const void *right)
{
    return CT_COMPARE(((const Finding *)right)->share, ((const Finding *)left)->share);
}

double ct_loop_findings(const CtLoopCase *loop, GPtrArray *findings)
{
    static const char *const kinds[CT_ROUTINE_NONE] = {"math-calls", "allocates", "copies"};
    if (loop->evidence->is_library)
        return 0;
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(Finding));
    double stake = 0;
    for (CtRoutineKind kind = 0; kind < CT_ROUTINE_NONE; kind++) {
        double share = loop->call_shares[kind];
        if (share >= MAX(loop->least_share, CALLING_SHARE * loop->share) &&
            loop->evidence->routines[kind].names) {
            add(found, kinds[kind], describe_calls(loop, kind, share), share);
            stake += share;
        }
    }
    guint calls = found->len;
    if (loop->evidence->instructions > 0 && loop->share + stake >= loop->least_share)
        add_own_findings(loop, calls > 0, found);
    stake += found->len > calls ? loop->share : 0;
    g_array_sort(found, compare_findings);
    for (guint i = 0; i < found->len; i++) {
        g_ptr_array_add(findings, g_strdup(g_array_index(found, Finding, i).kind));
        g_ptr_array_add(findings, g_array_index(found, Finding, i).text);
    }
    return stake;
}

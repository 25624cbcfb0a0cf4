#include "analysis/roofline/conclusion.h"

#include <math.h>

#include "base/notes.h"
#include "base/text.h"

enum {
    NAMED_ROWS = 3,
};

/* Of the time. */
static const double NOTABLE_SHARE = 0.1;

/* The simulated bytes and the ceilings may each be out by a tenth. */
static const double WELL_ABOVE = 1.25;

/* A group is a bound that its rows are near, or one of these. */
enum {
    FAR = CT_BOUND_COUNT,
    SPINNING,
    UNPLACED,
    GROUP_COUNT,
};

typedef struct {
    int kind;
    double share;
    const CtRooflinePoint *largest;
} Group;

static double nearness(const CtRooflinePoint *point)
{
    return point->standing.bound == CT_BOUND_COUNT ? NAN : point->standing.shares[point->standing.bound];
}

static int group_of(const CtRooflinePoint *point)
{
    if (isnan(nearness(point)))
        return point->spins ? SPINNING : UNPLACED;
    return nearness(point) >= CT_NEAR_A_CEILING ? (int)point->standing.bound : FAR;
}

static const char *remedy_for(const CtRooflinePoint *point, const CtCeilings *ceilings)
{
    CtCeiling ceiling = point->standing.ceiling;
    switch (point->standing.bound) {
    case CT_BOUND_COMPUTE:
        if (point->standing.lacks_fusing)
            return "That allows for its lack of fused multiply-adds, which -march=native would bring.";
        return ceiling % CT_WIDTH_COUNT < CT_WIDTH_512 && ceilings->one[ceiling + 1] > 0
                   ? "Wider vectors have a higher ceiling."
                   : "Only less arithmetic can make it much faster.";
    case CT_BOUND_L1:
        return "Keep more values in registers, as by unrolling an outer loop.";
    case CT_BOUND_L2:
        return "Work on blocks that fit L1.";
    case CT_BOUND_LLC:
        return "Work on blocks that fit L2.";
    default:
        return "Faster arithmetic will not help, so move fewer bytes: merge loops over the same arrays, work "
               "on "
               "blocks that fit the caches, or store smaller numbers.";
    }
}

static void describe_group(const Group *group, const CtCeilings *ceilings, GString *text)
{
    static const char *const states[GROUP_COUNT] = {
        "is limited by arithmetic",
        "is limited by L1's bandwidth",
        "is limited by L2's bandwidth",
        "is limited by the last level's bandwidth",
        "is limited by memory's bandwidth",
        [FAR] = "is near no ceiling",
        [SPINNING] = "is spin-waiting",
        [UNPLACED] = "cannot be placed, for want of a ceiling or of its traffic",
    };
    const CtRooflinePoint *point = group->largest;
    g_string_append_printf(text, "%.0f%% of the time %s", 100 * group->share, states[group->kind]);
    if (group->kind > FAR) {
        g_string_append_c(text, '.');
        return;
    }
    g_string_append_printf(text, ": %s reaches %.*f%% of the %s ceiling. ", point->name,
                           nearness(point) < 0.01, 100 * nearness(point),
                           ct_ceiling_name(point->standing.ceiling));
    g_string_append(
        text,
        group->kind < FAR
            ? remedy_for(point, ceilings)
            : "Something that a roofline does not show holds such code back, such as its other instructions, "
              "a division, its last result or a miss's latency; 'clocktick loops' looks for it.");
}

static int compare_groups(const void *left, const void *right)
{
    double a = ((const Group *)left)->share, b = ((const Group *)right)->share;
    return (a < b) - (a > b);
}

char *ct_roofline_verdict(const char *reservation, const GArray *points, const CtCeilings *ceilings)
{
    Group groups[GROUP_COUNT] = {0};
    for (guint i = 0; i < points->len; i++) {
        const CtRooflinePoint *point = &g_array_index(points, CtRooflinePoint, i);
        Group *group = &groups[group_of(point)];
        group->kind = group_of(point);
        group->share += point->share;
        if (!group->largest || point->share > group->largest->share)
            group->largest = point;
    }
    qsort(groups, GROUP_COUNT, sizeof *groups, compare_groups);
    GString *text = g_string_new(reservation);
    for (int i = 0; i < GROUP_COUNT && groups[i].largest && (i == 0 || groups[i].share >= NOTABLE_SHARE); i++)
        describe_group(&groups[i], ceilings, g_string_append(text, i > 0 ? " " : ""));
    return g_string_free(text, points->len == 0);
}

void ct_note_above_ceilings(const GArray *points, GPtrArray *notes)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < points->len; i++)
        if (nearness(&g_array_index(points, CtRooflinePoint, i)) > WELL_ABOVE)
            g_ptr_array_add(names, (char *)g_array_index(points, CtRooflinePoint, i).name);
    g_autofree char *list = ct_text_list(names, NAMED_ROWS);
    if (names->len > 0)
        ct_notes_add(notes,
                     "%s seem%s to be well above a ceiling. The real caches may keep more than the simulated "
                     "ones, the native run may have done less work, or the ceilings may be too low.",
                     list, names->len == 1 ? "s" : "");
}

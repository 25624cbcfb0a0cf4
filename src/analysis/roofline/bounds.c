#include "analysis/roofline/bounds.h"

#include <math.h>

static const double NOTABLE_PENALTY = 1.25;

const char *ct_bound_name(CtBound bound)
{
    static const char *const names[CT_BOUND_COUNT + 1] = {"compute", "l1", "l2", "llc", "memory"};
    return names[bound];
}

CtCeiling ct_level_ceiling(CtBound level)
{
    return level == CT_BOUND_MEMORY ? CT_CEILING_MEMORY : CT_CEILING_L1 + (level - CT_BOUND_L1);
}

CtStanding ct_standing_under(const CtCeilings *ceilings, const CtDemand *demand)
{
    double shares[CT_CEILING_COUNT];
    for (CtCeiling i = 0; i < CT_CEILING_COUNT; i++) {
        double most = demand->seconds * ct_ceiling_per_thread(ceilings, i, demand->threads);
        shares[i] = demand->amounts[i] == 0 ? 0 : demand->amounts[i] / most;
    }
    /* All widths use the same units, so their times add up. */
    CtStanding standing = {0};
    double unfused = ceilings->one[CT_CEILING_UNFUSED], as_if_fused = 0;
    double penalty = unfused > 0 ? fmax(ceilings->one[CT_CEILING_DOUBLE + CT_WIDTH_128] / unfused, 1) : 1;
    for (CtCeiling i = 0; !ct_ceiling_is_bandwidth(i); i++) {
        double slowing =
            demand->unfused[i] > 0 ? 1 + (penalty - 1) * demand->unfused[i] / demand->amounts[i] : 1;
        standing.shares[CT_BOUND_COMPUTE] += shares[i] * slowing;
        as_if_fused += shares[i];
        standing.arithmetic = shares[i] > shares[standing.arithmetic] ? i : standing.arithmetic;
    }
    standing.ceiling = standing.arithmetic;
    standing.lacks_fusing = standing.shares[CT_BOUND_COMPUTE] > NOTABLE_PENALTY * as_if_fused;
    CtCeiling memory = shares[CT_CEILING_MEMORY_READ] > shares[CT_CEILING_MEMORY] ? CT_CEILING_MEMORY_READ
                                                                                  : CT_CEILING_MEMORY;
    CtBound busiest = CT_BOUND_L1;
    for (CtBound level = CT_BOUND_L1; level < CT_BOUND_COUNT; level++) {
        standing.shares[level] = shares[level == CT_BOUND_MEMORY ? memory : ct_level_ceiling(level)];
        if (standing.shares[level] > fmax(standing.shares[busiest], 0))
            busiest = level;
    }
    if (standing.shares[busiest] > standing.shares[CT_BOUND_COMPUTE]) {
        standing.bound = busiest;
        standing.ceiling = busiest == CT_BOUND_MEMORY ? memory : ct_level_ceiling(busiest);
    }
    if (isnan(standing.shares[CT_BOUND_COMPUTE] + standing.shares[CT_BOUND_MEMORY]) ||
        !(standing.shares[standing.bound] > 0))
        standing.bound = CT_BOUND_COUNT;
    return standing;
}

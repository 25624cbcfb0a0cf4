/* An interval founds a cluster if it is far from every founder so far. What counts as far grows as the room
 * is used up, so that code which first runs late in the run can still have a cluster of its own.
 *
 * The distance between two signatures is 1 less what they share, which is the sum of the smaller of each bin.
 * So only the bins that an interval has used need be looked at. */
#include "phases/clusterer.h"

#include <stdbool.h>

enum {
    LANES = 16, /* founders whose bins lie side by side, and are compared at once */
};

G_STATIC_ASSERT(CT_CLUSTER_LIMIT % LANES == 0);

static const float SURELY_SAME = 0.1F;
static const float FAR_WHEN_EMPTY = 0.2F;
static const float FAR_WHEN_FULL = 0.9F;

/* Every cluster keeps a count for each block that it ran, so large programs get fewer clusters. */
static const double BLOCK_BUDGET = 100000;

typedef struct {
    float bins[CT_SIGNATURE_BINS][LANES];
} Founders;

struct CtClusterer {
    Founders groups[CT_CLUSTER_LIMIT / LANES];
    guint count;
    double blocks;
};

CtClusterer *ct_clusterer_new(void)
{
    return g_new0(CtClusterer, 1);
}

void ct_clusterer_free(CtClusterer *clusterer)
{
    g_free(clusterer);
}

static void measure_distances(const Founders *founders, const CtSparseSignature *signature, float *distances)
{
    float scale = 1 / (float)signature->sum;
    float shared[LANES] = {0};
    for (guint i = 0; i < signature->used_count; i++) {
        const float *theirs = founders->bins[signature->used[i]];
        float own = scale * (float)signature->bins[signature->used[i]];
#pragma GCC unroll 4 /* the vectors that it becomes, so that the sums stay in registers */
        for (int lane = 0; lane < LANES; lane++)
            shared[lane] += MIN(theirs[lane], own);
    }
    for (int lane = 0; lane < LANES; lane++)
        distances[lane] = 1 - shared[lane];
}

guint ct_clusterer_find(const CtClusterer *clusterer, const CtSparseSignature *signature, guint likely)
{
    if (signature->sum == 0)
        return likely ?: clusterer->count;
    float distances[CT_CLUSTER_LIMIT];
    size_t measured = (likely - 1) / LANES;
    if (likely) {
        measure_distances(&clusterer->groups[measured], signature, distances + measured * LANES);
        if (distances[likely - 1] < SURELY_SAME)
            return likely;
    }
    for (size_t group = 0; group * LANES < clusterer->count; group++)
        if (group != measured)
            measure_distances(&clusterer->groups[group], signature, distances + group * LANES);
    guint nearest = 0;
    float least = G_MAXFLOAT;
    for (guint i = 0; i < clusterer->count; i++) {
        if (distances[i] < least) {
            least = distances[i];
            nearest = i + 1;
        }
    }
    double used = MAX((double)clusterer->count / CT_CLUSTER_LIMIT, MIN(clusterer->blocks / BLOCK_BUDGET, 1));
    bool is_near = least < FAR_WHEN_EMPTY + (FAR_WHEN_FULL - FAR_WHEN_EMPTY) * used;
    return is_near || clusterer->count == CT_CLUSTER_LIMIT ? nearest : 0;
}

guint ct_clusterer_add(CtClusterer *clusterer, const CtSparseSignature *signature, size_t blocks)
{
    Founders *founders = &clusterer->groups[clusterer->count / LANES];
    for (guint i = 0; i < signature->used_count; i++) {
        guint bin = signature->used[i];
        founders->bins[bin][clusterer->count % LANES] = (float)signature->bins[bin] / (float)signature->sum;
    }
    clusterer->blocks += (double)blocks;
    return ++clusterer->count;
}

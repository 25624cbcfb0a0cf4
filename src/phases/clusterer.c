/* An interval founds a cluster if it is far from every founder so far. What counts as far grows as the room
 * is used up, so that code which first runs late in the run can still have a cluster of its own. */
#include "phases/clusterer.h"

static const float SURELY_SAME = 0.1F;
static const float FAR_WHEN_EMPTY = 0.2F;
static const float FAR_WHEN_FULL = 0.9F;

/* Every cluster keeps a count for each block that it ran, so large programs get fewer clusters. */
static const double BLOCK_BUDGET = 100000;

struct CtClusterer {
    CtSignature founders[CT_CLUSTER_LIMIT];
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

guint ct_clusterer_assign(CtClusterer *clusterer, const CtSignature *signature, size_t blocks, guint likely)
{
    if (likely && ct_signature_distance(&clusterer->founders[likely - 1], signature) < SURELY_SAME)
        return likely;
    guint nearest = 0;
    float least = G_MAXFLOAT;
    for (guint i = 0; i < clusterer->count; i++) {
        float distance = ct_signature_distance(&clusterer->founders[i], signature);
        if (distance < least) {
            least = distance;
            nearest = i + 1;
        }
    }
    double used = MAX((double)clusterer->count / CT_CLUSTER_LIMIT, MIN(clusterer->blocks / BLOCK_BUDGET, 1));
    if (clusterer->count == CT_CLUSTER_LIMIT ||
        least < FAR_WHEN_EMPTY + (FAR_WHEN_FULL - FAR_WHEN_EMPTY) * used)
        return nearest;
    clusterer->blocks += (double)blocks;
    clusterer->founders[clusterer->count++] = *signature;
    return clusterer->count;
}

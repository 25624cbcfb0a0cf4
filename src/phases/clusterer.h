/* Sorts a run's intervals, as they close, into a bounded number of fine clusters. Deterministic. */
#pragma once

#include "phases/signature.h"

enum {
    CT_CLUSTER_LIMIT = 96,
};

typedef struct CtClusterer CtClusterer;

CtClusterer *ct_clusterer_new(void);
void ct_clusterer_free(CtClusterer *clusterer);

/* The cluster, from 1, of an interval that ran `blocks` different blocks. `likely` is tried first: that of
 * the interval before, or 0. */
guint ct_clusterer_assign(CtClusterer *clusterer, const CtSignature *signature, size_t blocks, guint likely);

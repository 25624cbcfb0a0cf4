/* Sorts a run's intervals, as they close, into a bounded number of fine clusters. Deterministic. */
#pragma once

#include "phases/signature.h"

enum {
    CT_CLUSTER_LIMIT = 96,
};

typedef struct CtClusterer CtClusterer;

CtClusterer *ct_clusterer_new(void);
void ct_clusterer_free(CtClusterer *clusterer);

/* The cluster, from 1, that an interval belongs to, or 0 if it should found one. `likely` is tried first:
 * that of the interval before, or 0. */
guint ct_clusterer_find(const CtClusterer *clusterer, const CtSparseSignature *signature, guint likely);

/* Founds a cluster with an interval for which none was found, and which ran so many `blocks`. */
guint ct_clusterer_add(CtClusterer *clusterer, const CtSparseSignature *signature, size_t blocks);

/* Weighted lists of call paths. */
#pragma once

#include "analysis/calls/routes.h"

/* Whose paths they are: a function or a part of it, in whatever context is told apart. */
typedef struct {
    CtId function;
    uint32_t part;
    CtId thread;
    CtId cluster;
    uint32_t phase;
} CtPathOwner;

typedef struct {
    CtPathOwner owner;
    CtId stack;
    double reached; /* its weight, and that of the paths before it in its list */
} CtPathShare;

typedef struct {
    const CtPathShare *shares;
    guint count;
} CtPathList;

typedef struct CtPathShares CtPathShares;

CtPathShares *ct_path_shares_new(void);
void ct_path_shares_free(CtPathShares *shares);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtPathShares, ct_path_shares_free)

/* Add all of them, finish, and then find. A path is dropped unless its weights add up to more than 0. */
void ct_path_shares_add(CtPathShares *shares, CtPathOwner owner, CtId stack, double weight);
void ct_path_shares_finish(CtPathShares *shares);
CtPathList ct_path_shares_find(const CtPathShares *shares, CtPathOwner owner);

static inline double ct_path_list_weight(CtPathList list)
{
    return list.count ? list.shares[list.count - 1].reached : 0;
}

/* `from` and `to` bound the path's part of the whole, which runs from 0 to 1. */
typedef void CtPathVisitor(CtId stack, double from, double to, void *data);

/* Visits each path or, if there are more than `most`, that many picks at even steps through their weights.
 * Successive values of `turn` spread those picks, so that over many calls each path gets its share. */
void ct_path_list_visit(CtPathList list, guint most, guint turn, CtPathVisitor *visit, void *data);

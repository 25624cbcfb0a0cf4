#include "analysis/calls/path_shares.h"

#include <math.h>
#include <string.h>

struct CtPathShares {
    CtNumbering *numbering; /* until it is finished */
    GArray *shares;
};

CtPathShares *ct_path_shares_new(void)
{
    CtPathShares *shares = g_new(CtPathShares, 1);
    shares->numbering = ct_numbering_new(sizeof(CtPathShare), offsetof(CtPathShare, reached));
    shares->shares = g_array_ref(ct_numbering_records(shares->numbering));
    return shares;
}

void ct_path_shares_free(CtPathShares *shares)
{
    g_clear_pointer(&shares->numbering, ct_numbering_free);
    g_array_unref(shares->shares);
    g_free(shares);
}

void ct_path_shares_add(CtPathShares *shares, CtPathOwner owner, CtId stack, double weight)
{
    uint32_t number = ct_number(shares->numbering, &(CtPathShare){owner, stack});
    ((CtPathShare *)ct_numbered(shares->numbering, number))->reached += weight;
}

static int compare_owners(const CtPathOwner *a, const CtPathOwner *b)
{
    return memcmp(a, b, sizeof *a);
}

static int compare_shares(const void *left, const void *right)
{
    const CtPathShare *a = left, *b = right;
    return compare_owners(&a->owner, &b->owner) ?: CT_COMPARE(a->stack, b->stack);
}

void ct_path_shares_finish(CtPathShares *shares)
{
    g_clear_pointer(&shares->numbering, ct_numbering_free);
    g_array_sort(shares->shares, compare_shares);
    CtPathShare *all = (CtPathShare *)shares->shares->data;
    guint kept = 0;
    for (guint i = 0; i < shares->shares->len; i++)
        if (all[i].reached > 0)
            all[kept++] = all[i];
    g_array_set_size(shares->shares, kept);
    for (guint i = 1; i < kept; i++)
        if (compare_owners(&all[i].owner, &all[i - 1].owner) == 0)
            all[i].reached += all[i - 1].reached;
}

CtPathList ct_path_shares_find(const CtPathShares *shares, CtPathOwner owner)
{
    const CtPathShare *all = (const CtPathShare *)shares->shares->data;
    guint first = CT_PARTITION_POINT(i, shares->shares->len, compare_owners(&all[i].owner, &owner) < 0);
    guint end = CT_PARTITION_POINT(i, shares->shares->len, compare_owners(&all[i].owner, &owner) <= 0);
    return first < end ? (CtPathList){all + first, end - first} : (CtPathList){0};
}

void ct_path_list_visit(CtPathList list, guint most, guint turn, CtPathVisitor *visit, void *data)
{
    static const double golden_step = 0.6180339887498949;
    double weight = ct_path_list_weight(list);
    double offset = fmod(turn * golden_step, 1);
    double from = 0;
    for (guint part = 0; part < MIN(list.count, most); part++) {
        bool picks = list.count > most;
        double pick = weight * (part + offset) / most;
        guint index = picks ? CT_PARTITION_POINT(i, list.count - 1, list.shares[i].reached <= pick) : part;
        double to = picks ? (part + 1.0) / most : list.shares[index].reached / weight;
        visit(list.shares[index].stack, from, to, data);
        from = to;
    }
}

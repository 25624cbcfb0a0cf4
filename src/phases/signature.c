#include "phases/signature.h"

#include <math.h>

enum {
    LANES = 8, /* separate sums, which the compiler may keep in one vector */
};

uint32_t ct_feature(const char *name, uint64_t detail)
{
    uint64_t hash = (((uint64_t)g_str_hash(name) << 32) ^ detail) * 0x9e3779b97f4a7c15;
    hash = (hash ^ (hash >> 32)) * 0xd6e8feb86659fd93;
    return hash >> 32;
}

void ct_signature_normalise(CtSignature *signature)
{
    static const CtSignature nothing;
    float sum = 2 * ct_signature_distance(signature, &nothing);
    float scale = sum > 0 ? 1 / sum : 0;
    for (int i = 0; i < CT_SIGNATURE_BINS; i++)
        signature->bins[i] *= scale;
}

float ct_signature_distance(const CtSignature *a, const CtSignature *b)
{
    float sums[LANES] = {0};
    for (int i = 0; i < CT_SIGNATURE_BINS; i += LANES)
        for (int lane = 0; lane < LANES; lane++)
            sums[lane] += fabsf(a->bins[i + lane] - b->bins[i + lane]);
    float sum = 0;
    for (int lane = 0; lane < LANES; lane++)
        sum += sums[lane];
    return sum / 2;
}

void ct_signature_blend(CtSignature *signature, const CtSignature *other, float share)
{
    for (int i = 0; i < CT_SIGNATURE_BINS; i++)
        signature->bins[i] += share * (other->bins[i] - signature->bins[i]);
}

void ct_sparse_signature_empty(CtSparseSignature *signature)
{
    for (guint i = 0; i < signature->used_count; i++)
        signature->bins[signature->used[i]] = 0;
    signature->used_count = 0;
    signature->sum = 0;
}

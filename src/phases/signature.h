/* Which code ran, as shares of a fixed number of bins, so that any two pieces of a run can be compared. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    CT_SIGNATURE_BINS = 1024,
};

typedef struct {
    float bins[CT_SIGNATURE_BINS];
} CtSignature;

/* Names a piece of code by text and a number, never by a run-time address, so that it is the same in every
 * run and on every rank. */
uint32_t ct_feature(const char *name, uint64_t detail);

/* Two bins each, so that two hot loops which share one bin still look different. */
static inline void ct_signature_add(CtSignature *signature, uint32_t feature, double weight)
{
    signature->bins[feature % CT_SIGNATURE_BINS] += (float)weight;
    signature->bins[(feature / CT_SIGNATURE_BINS) % CT_SIGNATURE_BINS] += (float)weight;
}

/* Makes the bins sum to 1, unless all are 0. The functions below take signatures in that form. */
void ct_signature_normalise(CtSignature *signature);

/* The share of one that is not in the other: 0 for the same code, 1 for none in common. */
float ct_signature_distance(const CtSignature *a, const CtSignature *b);

/* Moves `signature` towards `other` by `share`, from 0 to 1. */
void ct_signature_blend(CtSignature *signature, const CtSignature *other, float share);

/* A signature that is not normalised, and knows which bins it has used. One that is all zeros is empty. */
typedef struct {
    int64_t bins[CT_SIGNATURE_BINS];
    int64_t sum;
    guint used_count;
    uint16_t used[CT_SIGNATURE_BINS + 1]; /* the last is only ever scratch */
} CtSparseSignature;

static inline void ct_sparse_signature_add_to_bin(CtSparseSignature *signature, uint16_t bin, int64_t weight)
{
    signature->used[signature->used_count] = bin;
    signature->used_count += signature->bins[bin] == 0;
    signature->bins[bin] += weight;
    signature->sum += weight;
}

/* As ct_signature_add. A weight under 1 is left out, and so is one that could overflow the sum. */
static inline void ct_sparse_signature_add(CtSparseSignature *signature, uint32_t feature, int64_t weight)
{
    if (weight <= 0 || weight > (INT64_MAX - signature->sum) >> 1)
        return;
    ct_sparse_signature_add_to_bin(signature, feature % CT_SIGNATURE_BINS, weight);
    ct_sparse_signature_add_to_bin(signature, (feature / CT_SIGNATURE_BINS) % CT_SIGNATURE_BINS, weight);
}

void ct_sparse_signature_empty(CtSparseSignature *signature);

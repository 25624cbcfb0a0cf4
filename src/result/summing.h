/* Adds up measurements that differ only in time and value. */
#pragma once

#include "result/model.h"

typedef struct CtSumming CtSumming;

CtSumming *ct_summing_new(void);
void ct_summing_free(CtSumming *summing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtSumming, ct_summing_free)

void ct_summing_add(CtSumming *summing, const CtMeasurement *measurements, size_t count);

/* Gives the sums one by one, each spanning all the times seen. False after the last. */
bool ct_summing_next(CtSumming *summing, CtMeasurement *sum);

/* Joins results into one, a result at a time. Runs stay apart; the code and sources that they share are
 * stored once, so memory grows with what is distinct and not with the number of results. */
#pragma once

#include "result/reader.h"
#include "result/writer.h"

typedef struct CtMerge CtMerge;

/* `writer` must outlive it. */
CtMerge *ct_merge_new(CtWriter *writer);
void ct_merge_free(CtMerge *merge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtMerge, ct_merge_free)

/* Copies everything, and commits. */
bool ct_merge_add(CtMerge *merge, CtResult *result, GError **error);

/* Works out the callers that lay beyond a sample's copy of the stack, where that can be done soundly. */
#pragma once

#include "ingest/stacks_witness.h"

/* A frame whose caller is wanted. */
typedef struct {
    CtSite *site;
    uint64_t cfa;      /* or 0 if not known */
    GPtrArray *linked; /* CtSite: its first callers, where the kernel found them by frame pointers */
} CtCut;

/* It remembers its reasoning, so it holds only until more witnesses are gathered. */
typedef struct CtRecovery CtRecovery;

CtRecovery *ct_recovery_new(CtUnwinder *unwinder, CtCallGraph *graph, const CtWitnesses *witnesses);
void ct_recovery_free(CtRecovery *recovery);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtRecovery, ct_recovery_free)

/* Fills the empty `sites` with each caller's CtSite, innermost first. One that is known only by its function
 * stands at that function's first byte. */
CtStackEnd ct_recovery_extend(CtRecovery *recovery, const CtCut *cut, GPtrArray *sites);

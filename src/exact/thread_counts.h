/* One thread's exact counts. Each of its intervals is put in a cluster, and its blocks' counts are added to
 * that cluster's. Times are nanoseconds from the start of the run. */
#pragma once

#include "exact/counters.h"
#include "exact/history.h"

typedef struct CtLedger CtLedger;

/* `books` and `code` must outlive it. */
CtLedger *ct_ledger_new(CtBooks *books, CtCode *code, CtId thread, uint64_t start);
void ct_ledger_free(CtLedger *ledger);

/* `counts` are CtBlockCounts of blocks that `code` knows. */
void ct_ledger_add_interval(CtLedger *ledger, const GArray *counts, uint64_t end);

/* These counts are from before measuring started, and are taken off the next interval's. */
void ct_ledger_leave_out(CtLedger *ledger, const GArray *counts);

/* Enters the counts of an open interval, so that the result has them should the recorder die. They are taken
 * back when the interval closes. */
void ct_ledger_add_provisional(CtLedger *ledger, const GArray *counts);

/* Writes what has been added, and the corrections for the thread in `slot`. */
void ct_ledger_flush(CtLedger *ledger, uint32_t slot, uint64_t now);

/* As ct_history_cluster_at. */
CtId ct_ledger_cluster_at(CtLedger *ledger, uint64_t time);

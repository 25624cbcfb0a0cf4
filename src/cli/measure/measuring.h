/* What `stat` and `record` share: from the options to the runs that will be made. */
#pragma once

#include "cli/command.h"
#include "collect/session/session.h"
#include "events/schedule/selection.h"

/* --multi-run and --cpu. */
extern const CtOption ct_measuring_options[];

/* The events of -e and --analysis or else of `defaults`, for this machine or --cpu, and a set for each
 * --metric. A recording also gets `defaults` if its analysis has nothing to sample. */
CtSelection *ct_measuring_select(const CtArguments *arguments, const char *defaults, bool for_sampling,
                                 GPtrArray *notes, GError **error);

/* The passes, as ct_schedule gives them, proved on this machine's counters wherever they can be opened. */
GPtrArray *ct_measuring_schedule(const CtArguments *arguments, const CtSelection *selection,
                                 bool for_sampling, GPtrArray *notes, GError **error);

/* The memory controllers' events, as a pass. NULL if this machine or this user cannot count them. `selection`
 * is set to what they borrow from. */
GPtrArray *ct_measuring_memory_traffic(CtSelection **selection);

/* Refuses a target that `option` cannot measure more than once. */
bool ct_measuring_check_rerun(const CtTarget *target, const char *option, GPtrArray *notes, GError **error);

/* `count` runs that are all made in one way. The caller frees them. */
CtRunPlan *ct_measuring_repeat(const CtRunPlan *plan, guint count);

/* A name for a result that is not to be kept. Freeing it removes the result. */
typedef char CtScratch;
CtScratch *ct_scratch_new(GError **error);
void ct_scratch_free(CtScratch *path);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtScratch, ct_scratch_free)

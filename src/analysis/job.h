/* Checks that a set of runs is one whole parallel job. */
#pragma once

#include "result/model.h"

typedef struct CtJob CtJob;

CtJob *ct_job_new(void);
void ct_job_free(CtJob *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtJob, ct_job_free)

/* One that is not a rank is ignored. */
void ct_job_add_run(CtJob *job, const CtRun *run);

/* "4 ranks on 2 hosts", or NULL with fewer than two ranks. The caller frees it. */
char *ct_job_describe(const CtJob *job);

/* Warns of ranks that are missing, repeated or left over from another job. */
void ct_job_add_notes(const CtJob *job, GPtrArray *notes);

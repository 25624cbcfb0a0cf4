/* What --dry-run prints: each event with its run, group, encoding and CPUs. */
#pragma once

#include "collect/sample/plan.h"
#include "collect/target/target.h"
#include "render/style.h"

typedef struct {
    const char *verb; /* "count" or "record" */
    const CtTarget *target;
    const char *path; /* or NULL */
    const char *cpu;  /* the model that --cpu named, or NULL */
    const GPtrArray *passes;
    const GPtrArray *plans; /* a CtSamplePlan or NULL for each pass; NULL if nothing is sampled */
    bool per_cpu;
} CtDryRun;

/* To standard error, with the notes. */
void ct_dry_run_print(const CtDryRun *run, const CtStyle *style, const GPtrArray *notes);

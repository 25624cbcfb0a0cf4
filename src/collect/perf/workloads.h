/* Short loops whose counts are known, to try events on. data/checks.ini says what a turn of each must count.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct CtWorkload CtWorkload;

/* NULL if this processor lacks its instructions, or if there is no memory for it. */
CtWorkload *ct_workload_new(const char *name);
void ct_workload_free(CtWorkload *workload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtWorkload, ct_workload_free)

uint64_t ct_workload_turns(const CtWorkload *workload);

/* Takes its data out of the caches. That comes before each run, and is not to be counted. */
void ct_workload_prepare(const CtWorkload *workload);

void ct_workload_run(const CtWorkload *workload);

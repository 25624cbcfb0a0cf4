/* Facts about this machine that metrics and messages need. */
#pragma once

#include <stdbool.h>

/* The values of the formulas' #literals, as terms: "smt_on=1,num_packages=2,...". One that cannot be found is
 * left out. `whole_cpus` says that every CPU is being measured. The caller frees it. */
char *ct_machine_literals(bool whole_cpus);

/* A clause, not to be freed, for a machine without counters: "this virtual machine has no PMU ...". */
const char *ct_no_pmu_clause(void);

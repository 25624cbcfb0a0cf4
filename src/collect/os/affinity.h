/* Keeps this thread on some CPUs for a while: a core type's events run only while it is on such a core. */
#pragma once

#include <glib.h>
#include <sched.h>
#include <stdbool.h>

enum {
    CT_AFFINITY_SETS = 8, /* of 1,024 CPUs each, which is as many as Linux can have */
};

typedef struct {
    cpu_set_t before[CT_AFFINITY_SETS];
    bool is_changed;
} CtAffinity;

/* `affinity` starts as zeros. `cpus` holds int, and NULL is any. False if the thread may run on none of them.
 */
bool ct_affinity_narrow(CtAffinity *affinity, const GArray *cpus);

/* The CPUs that this thread may run on, as an array of int. */
GArray *ct_affinity_cpus(void);

void ct_affinity_restore(CtAffinity *affinity);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtAffinity, ct_affinity_restore)

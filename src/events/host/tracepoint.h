/* The kernel's tracepoints, which tracefs lists. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Whether tracefs can be read and has a group of tracepoints that matches, such as "sched" or "*". */
bool ct_tracepoint_has_system(const char *system);

/* The "system:event" names that match; either part may hold * and ?. NULL if there are none, or if tracefs
 * is not mounted or not readable, with what to do about it. */
GStrv ct_tracepoints_match(const char *system, const char *event, GError **error);

/* The config of a name that ct_tracepoints_match gave. */
bool ct_tracepoint_id(const char *name, uint64_t *id, GError **error);

/* The names that may be systems; none if tracefs cannot be read. The caller frees them. */
GStrv ct_tracepoint_systems(void);

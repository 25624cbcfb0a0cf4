/* The limits that a cluster sets are meant for the program. The recorder takes all that the hard limits
 * allow, and fits itself into that. */
#pragma once

#include <glib.h>
#include <stdbool.h>

void ct_limits_raise(void);

/* In a forked child: puts back the limits that this process was started with. */
void ct_limits_restore(void);

/* Refuses, naming the limit, if too few descriptors or too little memory is left to record anything.
 * `held` of the descriptors that recording takes are already open. */
bool ct_limits_check(unsigned held, GError **error);

/* How many of `wanted` more descriptors cannot be opened. */
unsigned ct_limits_missing_descriptors(unsigned wanted);

/* Whether there is a limit on memory. It allocates nothing. */
bool ct_limits_bound_memory(void);

/* `size`, or less if that would take a large part of the memory that the limits leave. */
size_t ct_limits_fit_memory(size_t size);

/* Names the limit in the error of a write that it has stopped. Call it on the thread that wrote. */
void ct_limits_explain(GError *error);

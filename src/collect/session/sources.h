/* Drives the sources of one run as one. Each function does for a GArray of CtSource what source.h says. They
 * start in their order, and stop in the reverse. */
#pragma once

#include "collect/session/source.h"

void ct_sources_start(const GArray *sources);
void ct_sources_stop(const GArray *sources);

/* The first source that has more takes the time until `deadline`. Those after it hand over what they have. */
bool ct_sources_feed(const GArray *sources, uint64_t deadline);
void ct_sources_account(const GArray *sources, bool last);
bool ct_sources_take_samples(const GArray *sources);
uint64_t ct_sources_samples(const GArray *sources);
void ct_sources_release(const GArray *sources);

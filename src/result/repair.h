/* Holds what was read from a file to the promises of model.h, where a field's type and range alone do not.
 * Each function changes what breaks one, and returns false if anything did. Private to result/. */
#pragma once

#include "result/model.h"

enum {
    CT_STACK_DEPTH_LIMIT = 1 << 16,
    CT_INLINE_DEPTH_LIMIT = 1 << 10,
    CT_EXTENT_LIMIT = 1 << 12, /* many times the translator's longest block */
};

/* For these three, `rows` is indexed by id. */
bool ct_repair_events(GArray *rows);

/* Cuts the stacks that run in a circle. */
bool ct_repair_frames(GArray *rows);

/* Cuts the stacks that are deeper than the limit. They must have been repaired. */
bool ct_limit_frames(GArray *rows);

/* Likewise for the inlined calls of one function. */
bool ct_limit_inlines(CtInline *inlines, size_t count);

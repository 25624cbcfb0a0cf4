/* The buckets that a timeline divides a run into. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    CT_BUCKET_LIMIT = 100000,
};

typedef struct {
    guint count;
    /* count + 1 rising times. Bucket n, from 1, starts at edge n - 1 and ends before edge n. */
    uint64_t *edges;
    double *marks; /* the same places as the user reads them: seconds, or instructions executed so far */
} CtAxis;

/* Equal steps of time. */
CtAxis *ct_axis_new_even(guint count, uint64_t from, uint64_t to);
void ct_axis_free(CtAxis *axis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtAxis, ct_axis_free)

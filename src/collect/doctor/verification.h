/* Tries each event that the built-in analyses use here on a workload whose counts are known. */
#pragma once

#include <glib.h>

typedef enum {
    CT_COUNTS_TRUE,     /* within the known range */
    CT_COUNTS_SOME,     /* above 0, where no more is known */
    CT_COUNTS_WRONG,    /* outside the known range */
    CT_COUNTS_NOTHING,  /* 0, in a workload that is sure to cause it */
    CT_COUNTS_UNTESTED, /* no workload here is sure to cause it, and none did */
    CT_COUNTS_REFUSED,
    CT_COUNTS_OUTCOMES,
} CtCountOutcome;

typedef struct {
    char *event;
    char *encoding;       /* on its first PMU */
    GPtrArray *analyses;  /* the names of those that use it */
    char *quantity;       /* what the figures are of, if it was judged together with other events; or NULL */
    const char *workload; /* static */
    double measured;      /* for each turn of the workload, or NAN */
    double least;         /* the known range; both are 0 if there is none */
    double most;
    char *refusal; /* or NULL */
    CtCountOutcome outcome;
} CtVerified;

/* An array that owns its CtVerified pointers. On a hybrid CPU it has the events of each core type. It is an
 * error if there are no counters. */
GPtrArray *ct_verify_events(GError **error);

/* The one question that every view asks: these measurements, filtered so, grouped by these keys. */
#pragma once

#include "analysis/axis.h"
#include "analysis/results.h"
#include "analysis/table.h"

struct CtPoint;

/* Sees each point that the filters accept, with its row and its event's own column. */
typedef struct {
    void (*see)(const struct CtPoint *point, const CtRow *row, const CtColumn *column, void *data);
    void *data;
    unsigned needs; /* CtNeed. It also gets the stacks of samples that have them */
    bool sums_runs; /* it only adds up values by code, so exact runs may come late and as one */
} CtQueryObserver;

/* Texts are as the user typed them; running the query checks them. Each list ends with NULL, and a NULL
 * list is empty. */
typedef struct {
    const char *by; /* "function,thread"; NULL means function, total for counts, or in a timeline nothing */
    const char *const *where;   /* "KEY=VALUE", where values of one key are alternatives, or "KEY!=VALUE" */
    const char *const *under;   /* count only what ran while one of these functions was on the stack */
    const char *const *metrics; /* "NAME=FORMULA", or a name from the catalogue */
    const char *const *columns; /* "NAME,NAME"; none means all */
    const char *const *categories; /* "DTLB,L1": the columns in any of these, beside those named */
    const char *cpu;               /* whose metrics are meant; NULL means the CPU that was measured */
    const char *analysis;          /* its name or path: it adds its columns and the verdict */
    const char *sort;
    bool by_is_usual;      /* `by` is the analysis's own choice, and not the user's */
    bool is_of_simulation; /* running the query sets it, if the analysis takes its simulated form */
    uint64_t from;         /* nanoseconds */
    uint64_t to;           /* 0 means the end */
    bool raw_skid;
    bool no_inline;       /* credit inlined code to the function that holds it */
    bool tree;            /* group by call path */
    const char *callers;  /* count only what ran under this function, and credit its caller */
    bool per_instruction; /* offer the metrics that make sense for a single instruction */
    GHashTable *within;   /* count only the code of the real functions with these names; NULL for all */
    guint phases;         /* how many to find; 0 lets the results decide */
    guint buckets;        /* above 0 it makes a timeline, whose rows also have `start` and `end` */
    bool instruction_axis;
    const CtAxis *axis;  /* those buckets, if they are not to be equal */
    bool mix;            /* give exact counts the columns of the mix; `--by result` and naming one do too */
    bool counts_loops;   /* running the query sets it, if its rows are whole loops */
    bool counts_regions; /* likewise for whole regions */
    bool by_data;        /* likewise, if a key or a condition is about data */
    bool phase_table;    /* add the OS counters, and take gflops per second of the phase */
    bool only_for_text;  /* so a costly column that text does not show need not be filled */
    bool unsorted;       /* for a caller that takes only a few of many rows */
    bool omits_idle;     /* may leave out the waits of idle threads: see idle_threads.h */
    bool no_samples;     /* leave out the sampled events, and so the notes on them */
    bool every_note;     /* those on views that this query is not, too */
    bool pairs_jobs;     /* one job may have the counts and another the times, which needs no note */
    const struct CtCounterparts *counterparts; /* in a comparison: what rows are called in both results */
    const CtQueryObserver *observer;
} CtQuery;

static inline bool ct_query_has_under(const CtQuery *query)
{
    return query->under && *query->under;
}

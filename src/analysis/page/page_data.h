/* Everything that a page needs to answer `report`'s questions by adding alone.
 *
 * A FACT is a sum of measurements that agree in when (a stretch), who (a context) and where (a trace). A
 * TRACE is a stack of callers and a LANDING: the place where samples landed, or a block that was counted. A
 * landing is divided into SHARES, once corrected for skid and once raw, and each goes to a POSITION, one
 * instruction. So the engine's work is stored once for each landing, however many facts there are.
 *
 * A STRETCH is a slice of time within one phase or, for exact counts, all the intervals in which a thread ran
 * one cluster in one region. Its PORTIONS say how it is spread over the slices.
 *
 * Each table is a CtNumbering of the structure named after it. Texts belong to the page data's `table`. */
#pragma once

#include "analysis/axis.h"
#include "analysis/code/exact_columns.h"
#include "analysis/page/rank_sum.h"
#include "analysis/query/keys.h"
#include "analysis/results.h"
#include "analysis/table.h"
#include "base/numbering.h"

enum {
    CT_PAGE_NONE = -1, /* in place of an index */
};

typedef struct {
    const char *name;
    const char *module;
} CtPageFunction;

typedef struct {
    const char *path;
    guint result; /* with `id`, where its text is */
    CtId id;
    const char *note;
    GPtrArray *lines; /* from line 1, with NULL for those left out; or NULL */
} CtPageFile;

/* A line of a function, and the place that it was inlined at. */
typedef struct {
    int function;
    int file;
    int line;
    int caller;
} CtPagePlace;

/* What an instruction is, and what each execution of it adds to the exact columns. */
typedef struct {
    const char *labels[CT_KEY_COUNT]; /* for the keys of an instruction */
    int is_decoded;
    uint32_t amounts[CT_EXACT_COLUMN_COUNT];
} CtPageWork;

typedef struct {
    uint64_t address;
    const char *text;
    const char *label;
    int place;
    int target;
} CtPageInstruction;

/* One real function's code. */
typedef struct {
    uint64_t start;
    const char *build_id;
    int function;
    uint32_t generation;
    CtId id;
    bool is_brief;        /* as in CtFunction */
    double heat;          /* the sum of its shares of the events */
    const char *note;     /* why it has no instructions, or NULL */
    GArray *instructions; /* CtPageInstruction, or NULL */
} CtPageListing;

typedef struct {
    uint64_t address;
    int listing;
    int place;
    int work;
} CtPagePosition;

typedef struct {
    double weight;
    int position;
    int marks;  /* as in CtCell */
    int leaves; /* whether the position lies in the trace's innermost caller */
    int via;    /* the place of a call that comes between the trace's callers and the position */
} CtPageShare;

typedef struct {
    int column;
    int is_block;     /* it adds to every exact column, by the work of each position */
    int is_of_region; /* its entries are those of a region, and not of a function */
    int first;        /* shares */
    int count;
    int raw_first;
    int raw_count;
    int replicate; /* as in result/simulated.h */
    double doubt;  /* as in own_time.h */
} CtPageLanding;

typedef struct {
    int parent;
    int function;
    int inlined;
    int inferred;
} CtPageFrame;

typedef struct {
    int landing;
    int frame;
    int first_fact; /* its facts run up to the next trace's first */
} CtPageTrace;

typedef struct {
    int phase;
    int is_estimate;
    int slice; /* or CT_PAGE_NONE, with what follows: see time_split.h */
    guint result;
    CtId course;
    CtId thread;
    CtId cluster;
    CtId region;
} CtPageStretch;

typedef struct {
    double share;
    int stretch;
    int slice;
} CtPagePortion;

typedef struct {
    guint result;
    CtId run;
    CtTallyKey key; /* without its code and its time */
} CtPageContext;

typedef struct {
    int landing;
    int frame;
    int stretch;
    int context;
    int samples;
    double value;
} CtPageFact;

typedef struct {
    CtTable *table;         /* of the total: the columns and the notes */
    const CtPhases *phases; /* NULL if there are none; belongs to the results */
    CtRankSum *rank_sum;    /* NULL unless the ranks are too many to keep apart */
    CtResults *summed;      /* what the facts and contexts are of: the results, or that sum */
    bool no_inline;
    const char *const *under; /* the query's */
    bool has_stacks;
    int cut_short; /* the function that stands above a stack that was cut short */
    uint64_t duration;
    uint64_t slice; /* a round number of nanoseconds */
    CtAxis axis;    /* a bucket for each slice, from time 0 */

    CtNumbering *functions;
    CtNumbering *files;
    CtNumbering *places;
    CtNumbering *works;
    CtNumbering *listings;
    CtNumbering *positions;
    CtNumbering *frames;
    CtNumbering *stretches;
    CtNumbering *contexts;
    GArray *shares;
    GArray *landings;
    GArray *portions;
    /* Both in order of landing and then of frame, so that the page goes through memory from end to end. */
    GArray *traces;
    GArray *facts;
} CtPageData;

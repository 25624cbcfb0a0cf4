/* Fits an analysis to the events at hand, which are a CPU's or a result's. Each quantity takes the first of
 * its choices for which everything is there, and becomes a formula over events and the columns before it. */
#pragma once

#include "events/analyses/analysis.h"
#include "events/models/model.h"

/* No counter gives these. They are parts of the sampled time, which a query works out. */
#define CT_TIME_DECODED "time-decoded"
#define CT_TIME_ON_LOADS "time-on-loads"
#define CT_TIME_ON_STORES "time-on-stores"

enum {
    CT_LONGEST_FITTED_FORMULA = 8192, /* one that reaches it has been cut short */
};

/* What the event is called here, or NULL if it is not to be had. The name outlives the fitting. */
typedef const char *CtEventFinder(const char *event, void *data);

typedef struct {
    const CtModel *model;  /* NULL if it is not known */
    const char *core_type; /* a hybrid CPU's PMU, or NULL */
    bool has_smt;
    CtEventFinder *find;
    void *data;
} CtFitContext;

typedef struct {
    const CtQuantity *quantity;
    char *formula;      /* NULL if no choice can be had */
    GPtrArray *events;  /* the names of all that it rests on */
    GPtrArray *caveats; /* of the choices that it rests on */
} CtFitted;

typedef struct {
    const CtAnalysis *analysis; /* borrowed */
    GArray *quantities;         /* a CtFitted for each */
    GPtrArray *columns;         /* those of them that are columns here */
    GPtrArray *lacking;         /* strings, as are the rest: the columns that cannot be had */
    GPtrArray *absent;          /* the events that were sought in vain */
    GPtrArray *events;          /* of all the columns */
    GPtrArray *caveats;
    GHashTable *spellings; /* by an event's name here: what the analysis calls it */
} CtFitting;

CtFitting *ct_fitting_new(const CtAnalysis *analysis, const CtFitContext *context);
void ct_fitting_free(CtFitting *fitting);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtFitting, ct_fitting_free)

/* A formula of the verdict, over events and columns; NULL if it needs what is not there. The caller frees it.
 */
char *ct_fitting_expand(const CtFitting *fitting, const char *formula);

/* "the analysis NAME leaves out a, b and c", which starts a note; NULL if it is whole. The caller frees it.
 */
char *ct_fitting_describe_gap(const CtFitting *fitting);

/* The first few absent events, as a list in words. The caller frees it. */
char *ct_fitting_describe_absent(const CtFitting *fitting);

/* Whether an event is one of the parts of the sampled time. */
bool ct_is_time_part(const char *event);
bool ct_fitting_uses_time_parts(const CtFitting *fitting);

/* The event on one core type: "cpu_core/IDQ.DSB_UOPS,cmask=1/". The caller frees it. */
char *ct_event_on_core_type(const char *event, const char *core_type);

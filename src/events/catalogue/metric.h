/* A formula whose names have been given meanings: measured columns, the catalogue's metrics (which may use
 * further metrics) and facts about the machine. The catalogue is opened only for a name that is no column. */
#pragma once

#include "events/catalogue/catalogue.h"

typedef struct {
    const char *const *columns; /* ends with NULL. NULL itself if nothing has been measured yet */
    unsigned event_count;       /* the first columns are events, and the rest earlier metrics */
    const unsigned *sources;    /* for each event, how many PMUs were summed */
    const char *cpu;            /* a model's name or a CPU id; NULL allows no metric of the catalogue */
    const char *literals;       /* as ct_machine_literals gave them */
} CtMetricScope;

typedef struct {
    char *formula;
    char *unit;   /* "%" for a share; "" if it is not known */
    double least; /* values outside these are impossible */
    double most;
    GArray *columns;    /* of unsigned: those that it reads */
    GPtrArray *missing; /* of strings: the events and #literals that it needs and the scope lacks */
    GPtrArray *steps;   /* private */
} CtMetric;

/* The user's own formula, under the name that they gave it. A name in it that means nothing is an error. */
CtMetric *ct_metric_from_formula(const char *name, const char *text, const CtMetricScope *scope,
                                 GError **error);

/* A metric of the catalogue, as NAME or, on a hybrid CPU, PMU/NAME/. It is scaled to its unit. */
CtMetric *ct_metric_from_name(const char *name, const CtMetricScope *scope, GError **error);

void ct_metric_free(CtMetric *metric);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtMetric, ct_metric_free)

/* `values` has one for each of the scope's columns, and `seconds` is duration_time. NAN is missing. */
double ct_metric_evaluate(const CtMetric *metric, const double *values, double seconds);

/* The one of `columns`, which ends with NULL, that `name` means in a formula: `cycles` may be `cycles:pp`. Or
 * -1. */
int ct_metric_find_column(const char *const *columns, const char *name);

/* The catalogue's metrics whose own formulas name an event, as an array that owns its CtEntry pointers. */
GPtrArray *ct_metrics_using(CtCatalogue *catalogue, const CtModel *model, const CtEntry *event);

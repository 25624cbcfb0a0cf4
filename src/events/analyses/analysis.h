/* A ready analysis as its file describes it, for no CPU in particular. docs/analyses.md gives the format, and
 * events/analyses/fit.h makes one into formulas over the events at hand. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* One way to obtain a quantity. */
typedef struct {
    GStrv cpus; /* patterns for the CPUs that it is meant for; NULL for all */
    char *text; /* an event, or a formula over events and earlier quantities */
    bool is_event;
    char *caveat; /* or NULL */
} CtChoice;

typedef struct {
    char *name;
    char *description; /* NULL unless it is a column */
    char *unit;
    char *unless;       /* an earlier quantity that makes this one needless, or NULL */
    char *needs;        /* one without which it means nothing, or NULL */
    bool is_detail;     /* text shows it only where there are no keys */
    bool is_optional;   /* its absence needs no note */
    GPtrArray *choices; /* of CtChoice, best first */
} CtQuantity;

typedef enum {
    CT_SENTENCE_SAY,
    CT_SENTENCE_IF,
    CT_SENTENCE_ELIF,
    CT_SENTENCE_ELSE,
} CtSentenceKind;

typedef struct {
    CtSentenceKind kind;
    char *condition; /* or NULL */
    /* Words at the even places. Between them stand the placeholders without their braces: a formula, which
     * may follow one of these two prefixes. */
    GStrv pieces;
} CtSentence;

#define CT_PLACEHOLDER_ROWS "rows "
#define CT_PLACEHOLDER_PEAK "peak "

typedef struct {
    char *name;
    char *path; /* NULL if it is built in */
    char *summary;
    char *advice;          /* for when its events are not to be had; may be NULL, as may the next */
    char *by;              /* the keys to show it by, if the user names none */
    char *show;            /* the events that text shows beside its columns, or NULL */
    GPtrArray *quantities; /* of CtQuantity: those that all analyses share, then its own */
    guint shared;          /* how many of them are shared */
    GPtrArray *sentences;  /* of CtSentence */
} CtAnalysis;

/* The one analysis that is no file of formulas: see analysis/parallel/. It cannot be loaded. */
#define CT_PARALLEL_ANALYSIS "parallel"

/* `name` may be NULL. */
bool ct_analysis_is_parallel(const char *name);

/* `name` is a path if it holds a '/' or ends in ".ini". The user's folder comes before the built-in ones. */
CtAnalysis *ct_analysis_load(const char *name, GError **error);

/* The form that a built-in one takes over the events of `record --simulate`; NULL if it has none. */
CtAnalysis *ct_analysis_load_simulated(const char *name);

/* `path` is NULL for a built-in one. An error names the line. */
CtAnalysis *ct_analysis_parse(const char *name, const char *path, const char *text, GError **error);

void ct_analysis_free(CtAnalysis *analysis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtAnalysis, ct_analysis_free)

/* The built-in ones, then the user's own. */
GStrv ct_analysis_names(void);

/* The name of a built-in one; NULL past the last. */
const char *ct_analysis_built_in(size_t index);

/* The index of the last of the first `count` quantities to have this name, or -1. */
int ct_analysis_find(const CtAnalysis *analysis, guint count, const char *name);

/* A placeholder without its prefix. */
const char *ct_placeholder_formula(const char *placeholder);

/* "cpu_atom/topdown/" asks for one core type of a hybrid CPU. Gives the bare name, and sets `pmu`, which may
 * be NULL, to the type or NULL. The caller frees both. */
char *ct_analysis_split_name(const char *typed, char **pmu);

/* Reads the command line of the old VTune's `vtl`, and its OPTS string. Pure: no file is opened, nothing is
 * printed, and any bytes may be given. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    CT_VTL_OPTS_LIMIT = 64 * 1024, /* bytes */
    CT_VTL_EVENT_LIMIT = 1000,
};

typedef enum {
    CT_VTL_ACTIVITY,
    CT_VTL_RUN,
    CT_VTL_SHOW,
    CT_VTL_DELETE,
    CT_VTL_QUERY,
    CT_VTL_VIEW,
    CT_VTL_HELP,
    CT_VTL_VERSION,
    CT_VTL_VERB_COUNT,
} CtVtlVerb;

typedef enum {
    CT_VTL_DURATION,
    CT_VTL_COLLECTOR,
    CT_VTL_OPTS,
    CT_VTL_OPTS_FILE,
    CT_VTL_APPLICATION,
    CT_VTL_MODULE_OF_INTEREST,
    CT_VTL_FORCE,
    CT_VTL_QUERIED_COLLECTOR,
    CT_VTL_MODULES, /* the views run from here */
    CT_VTL_PROCESSES,
    CT_VTL_HOT_FUNCTIONS,
    CT_VTL_HOT_ADDRESSES,
    CT_VTL_CODE,
    CT_VTL_CALL_GRAPH, /* to here */
    CT_VTL_MODULE,
    CT_VTL_FUNCTION,
    CT_VTL_SYMBOL_FOLDER,
    CT_VTL_OPTION_COUNT,
} CtVtlOptionId;

typedef struct {
    CtVtlVerb verb;
    const char *name;       /* with its dash */
    const char *long_name;  /* or NULL */
    const char *value_name; /* NULL if it takes no value */
    const char *help;
} CtVtlOption;

extern const char *const ct_vtl_verbs[CT_VTL_VERB_COUNT + 1]; /* ends with NULL */
extern const CtVtlOption ct_vtl_options[CT_VTL_OPTION_COUNT];

typedef struct {
    CtVtlVerb verb;
    char *name;                        /* of an activity or result; NULL if none was given */
    char *values[CT_VTL_OPTION_COUNT]; /* NULL if not given; "" for an option without a value */
    bool runs;                         /* `run`, alone or after an activity */
    bool is_call_graph;                /* by -c */
    double seconds;                    /* of -d; 0 for no limit */
    char **command;                    /* of -app, split into words; NULL if there is none */
    CtVtlOptionId view;                /* CT_VTL_MODULES unless another was chosen */
} CtVtlLine;

/* `words` follows the program's name and ends with NULL. The text of -o is kept, and not yet read. */
CtVtlLine *ct_vtl_line_parse(const char *const *words, GError **error);
void ct_vtl_line_free(CtVtlLine *line);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtVtlLine, ct_vtl_line_free)

/* Quoted as for a shell, and without a trailing `run`. Split again, it parses to the same values. The caller
 * frees it. */
char *ct_vtl_line_text(const CtVtlLine *line);

typedef struct {
    char *name;
    uint64_t sample_after; /* or 0 */
} CtVtlEvent;

typedef struct {
    GArray *events; /* of CtVtlEvent */
    bool calibrates;
    uint64_t frequency; /* samples a second, by -si; or 0 */
    uint64_t buffer_kb; /* or 0 */
} CtVtlOpts;

/* `text` is the value of -o, or the contents of -of's file. */
CtVtlOpts *ct_vtl_opts_parse(const char *text, GError **error);
void ct_vtl_opts_free(CtVtlOpts *opts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtVtlOpts, ct_vtl_opts_free)

/* What every view produces and every renderer takes: rows of labels (the keys) and numbers (the columns). */
#pragma once

#include "result/model.h"

typedef enum {
    CT_LABEL_MISSING,
    CT_LABEL_TEXT,
    CT_LABEL_INTEGER,
    CT_LABEL_HEX,
    CT_LABEL_REAL,
    CT_LABEL_FLAG,
    CT_LABEL_LIST,
    CT_LABEL_FINDINGS, /* a list in which each kind is followed by its text */
} CtLabelType;

typedef struct {
    CtLabelType type;
    uint32_t holder; /* keeps apart the rows of an id that several threads had */
    union {
        const char *text;
        int64_t integer; /* hex and flags too */
        double real;
        const char *const *list; /* ends with NULL */
    };
} CtLabel;

typedef struct {
    const char *name;
    bool not_in_text; /* another label already shows it to people */
    bool is_path;     /* too long, it loses its start rather than its end */
    bool leads;       /* in text it stands before the columns */
} CtLabelHeading;

/* Of a change between two results. */
typedef enum {
    CT_VERDICT_UNKNOWN, /* a value is missing, or one run cannot show its noise */
    CT_VERDICT_NOISE,   /* or no change at all */
    CT_VERDICT_SIGNIFICANT,
} CtVerdict;

/* How a column's samples were taken. */
typedef struct {
    double effective_samples; /* fewer than the column's `samples` where periods differ: what intervals rest
                                 on */
    double precise_samples;
    uint64_t period; /* the sample-after value, or 0 if it varied */
    uint64_t frequency;
    CtSkid skid;
    bool skid_corrected;
    bool under_translator;
    bool is_total_withheld; /* see own_time.h */
} CtColumnSampling;

/* How a metric follows from other columns. */
typedef struct {
    const char *formula;
    const char *description; /* of an analysis's column; otherwise NULL */
    bool has_impossible;     /* some of its cells are marked so */
} CtColumnMetric;

/* How a column's total differs from that of an earlier result. */
typedef struct {
    double before;
    CtVerdict verdict;
    guint before_runs; /* as a column's `runs` and `deviation` */
    double before_deviation;
} CtColumnChange;

/* Standard errors in the margin of a simulated number: Student's t at 95%, for its replicates. */
#define CT_MARGIN_ERRORS 2.365

typedef struct {
    const char *name;
    const char *unit;
    CtMethod method;
    double coverage;
    double total;         /* of all rows, so after filtering; NAN if nothing was measured */
    double whole;         /* the same before any --where, or 0 where that has no meaning */
    double samples;       /* that it rests on */
    guint ranks;          /* how many measured it, if its cells have `min` and `max`; otherwise 0 */
    guint runs;           /* above 1, a count is the mean of that many runs */
    double deviation;     /* of `total` between them */
    const char *geometry; /* of the caches, if it is simulated; otherwise NULL */
    double margin;        /* then that of `total`, as in CtCell */

    CtEventKind kind;    /* CT_EVENT_BLOCKS or CT_EVENT_EDGES if it follows from those, in any result */
    const char *part_of; /* the sampled event, if this is what it blames on some kinds of instruction */
    bool is_level;       /* a mean over time, which has no shares */
    bool is_background;  /* an OS counter */

    bool is_unused;   /* nothing that is shown depends on it, so it need not be read */
    bool not_in_text; /* left out of text for room, unless it is asked for */
    bool share_not_in_text;

    /* Each is NULL in a column of another sort. The table owns them. */
    CtColumnSampling *sampling; /* wherever the method is CT_METHOD_SAMPLED */
    CtColumnMetric *metric;     /* which has no shares either */
    CtColumnChange *change;     /* in a comparison */
} CtColumn;

typedef struct {
    double value; /* NAN where it is missing */
    double samples;
    double self; /* in a tree, the part of `value` that is in no child */
    double self_samples;
    double deviation; /* of `value`, between the column's runs */
    double margin;    /* if simulated: how far sampling may have moved `value`, with 95% confidence */
    double doubtful;  /* of `value`: see own_time.h */
    bool was_counted; /* some counter was read for this row */
    uint32_t marks;   /* a bit for each CtBlame that some of its samples carry */
    bool impossible;  /* a metric outside what it can be, such as a share above 100% */
    bool few_samples; /* a metric or a simulated number that rests on too few to trust */
    double min, max;  /* over the ranks of a job */
    int32_t max_rank;
    CtVerdict verdict; /* with `before`, in a comparison */
    double before, before_deviation;
} CtCell;

typedef struct CtRow CtRow;
struct CtRow {
    CtLabel *labels; /* one for each heading */
    CtCell *cells;   /* one for each column */
    CtRow *parent;   /* in a tree */
    bool inlined;    /* its function was, at least in part, inlined into another */
    bool in_kernel;
    double seconds;  /* that it covers, if it is a phase's; otherwise 0 */
    bool is_untimed; /* its phase ran, but the seconds are withheld */
    double samples;  /* of all events */
    double inferred; /* those of them in which its frame was inferred */
    /* Where the first code that was added to it lies: the index of its result, and its real function. */
    guint result;
    CtId function;
};

typedef enum {
    CT_TABLE_FLAT,
    CT_TABLE_TREE,         /* rows are in depth-first order, and a row's children are what it called */
    CT_TABLE_CALLERS_TREE, /* likewise, but they are what called it */
} CtTableShape;

typedef struct {
    CtTableShape shape;
    GArray *headings; /* CtLabelHeading */
    GArray *columns;  /* CtColumn */
    GPtrArray *rows;  /* CtRow */
    guint sort_column;
    guint exact_results; /* how many of its results have exact counts */
    bool is_comparison;  /* values and totals are those of after */
    struct {
        guint buckets; /* 0 unless it is a timeline, whose first headings are `start` and `end` */
        double start;
        double end;
        bool by_instructions; /* otherwise those are seconds */
    } axis;
    GPtrArray *title;    /* strings, owned: lines that text starts with */
    GPtrArray *notes;    /* likewise: the warnings */
    GPtrArray *partial;  /* likewise: why it does not cover the whole program, if it does not */
    GPtrArray *sections; /* CtTable, owned: further tables that text and JSON show after the rows */
    const char *name;    /* of a section, as JSON calls it; its title is for text */
    char *verdict;       /* an analysis's, in sentences; owned, or NULL */
    bool is_mostly_asleep;
    bool is_mostly_in_kernel;
    GStringChunk *strings;
    GPtrArray *parts;    /* the lists of labels, and the parts of columns */
    GHashTable *holders; /* for each name and id of a thread or process, the runs that have one */
} CtTable;

CtTable *ct_table_new(void);
void ct_table_free(CtTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtTable, ct_table_free)

/* Headings and columns are added before the first row. What they point to is copied. Both give the index. */
guint ct_table_add_heading(CtTable *table, const CtLabelHeading *heading);
guint ct_table_add_column(CtTable *table, const CtColumn *column);

/* Replaces a column, likewise. */
void ct_table_set_column(CtTable *table, guint index, const CtColumn *column);

/* Its labels are missing and its cells zero. */
CtRow *ct_table_add_row(CtTable *table);

/* Labels that live as long as the table. Equal texts get equal pointers. */
CtLabel ct_table_text(CtTable *table, const char *text);
CtLabel ct_table_list(CtTable *table, const char *const *texts);

static inline CtLabel ct_label_integer(int64_t integer)
{
    return (CtLabel){CT_LABEL_INTEGER, .integer = integer};
}

/* "" if it is missing, and a list joined by semicolons. The caller frees it. */
char *ct_label_to_string(const CtLabel *label);

static inline CtColumn *ct_table_column(const CtTable *table, guint index)
{
    return &g_array_index(table->columns, CtColumn, index);
}

static inline CtLabelHeading *ct_table_heading(const CtTable *table, guint index)
{
    return &g_array_index(table->headings, CtLabelHeading, index);
}

/* The index, or -1. A column whose name differs only in letter case is found if there is no better. */
int ct_table_find_column(const CtTable *table, const char *name);
int ct_table_find_heading(const CtTable *table, const char *name);

/* " Did you mean ...? The columns are ...", for a name that was not found. The caller frees it. */
char *ct_table_suggest_column(const CtTable *table, const char *name);

/* Keeps only the columns with these indices (guint), in that order. */
void ct_table_select_columns(CtTable *table, const GArray *indices);

/* By a column, largest value or change first, or by a heading, smallest first; NULL takes the first column.
 * In a tree, each row's children are sorted. */
bool ct_table_sort(CtTable *table, const char *name, GError **error);

/* Whether the table is one row of totals, of counted events and their metrics. */
bool ct_table_is_counted_totals(const CtTable *table);

static inline bool ct_column_has_shares(const CtColumn *column)
{
    return !column->metric && !column->is_level;
}

/* In a comparison: whether its changes are judged by the spread of repeated runs. */
static inline bool ct_column_compares_repeats(const CtColumn *column)
{
    return column->change && (column->runs > 1 || column->change->before_runs > 1);
}

/* NULL unless it is an analysis's. */
static inline const char *ct_column_description(const CtColumn *column)
{
    return column->metric ? column->metric->description : NULL;
}

static inline bool ct_column_has_impossible(const CtColumn *column)
{
    return column->metric && column->metric->has_impossible;
}

static inline double ct_cell_mean(const CtColumn *column, const CtCell *cell)
{
    return cell->value / column->ranks;
}

/* By how much of the mean the busiest rank exceeds it. */
static inline double ct_cell_imbalance(const CtColumn *column, const CtCell *cell)
{
    return cell->max / ct_cell_mean(column, cell) - 1;
}

/* As JSON spells it: "sampled". */
const char *ct_method_name(CtMethod method);

/* How far, in percentage points, the true share may lie from `value`'s with 95% confidence. NAN unless the
 * column is sampled. */
double ct_column_margin(const CtColumn *column, double value);

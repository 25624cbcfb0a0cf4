/* One function's instructions with their source and measurements, ready for any renderer. It holds copies,
 * so it may outlive the results. */
#pragma once

#include "analysis/table.h"
#include "isa/classify.h"
#include "isa/disassemble.h"

enum {
    CT_SKID_WINDOW_LENGTH = 10, /* a hot instruction and those before it, shown as its possible causes */
    CT_ENTRY_BYTES = 15,
};

typedef struct {
    const char *function; /* whose line it is */
    const char *file;
    uint32_t line;
    const char *text; /* NULL if the source is not stored */
} CtSourceLine;

typedef struct {
    uint64_t address;
    uint8_t bytes[CT_ENTRY_BYTES];
    uint8_t length;      /* 0 if the result has no code there */
    const char *operand; /* the name of what it refers to, or NULL */
    const char *label;   /* NULL unless something jumps here */
    int target;          /* the entry that it jumps to, or CT_CODE_NOWHERE */
    int loop;            /* the entry at the head of its innermost loop, or CT_CODE_NOWHERE */
    /* Its own line, and if it was inlined, the line of the annotated function that it came from. Equal lines
     * have equal pointers, and either may be NULL. */
    const CtSourceLine *source;
    const CtSourceLine *call_site;
    CtRow *row;        /* NULL for the code around an inlined function */
    bool is_candidate; /* for the samples of a hot instruction, of an event that skids further than one */
} CtListingEntry;

/* One run of code: a function, its cold part or another copy of it, or a function that it was inlined into.
 */
typedef struct {
    const char *function;
    const char *module;
    bool is_cold_part;
    CtArch arch;
    CtListingEntry *entries; /* by address */
    int count;
    double heat; /* its sum in the table's sort column */
} CtListing;

typedef struct {
    const char *function;
    CtSyntax syntax;
    CtTable *table;      /* a row for each instruction, listing by listing. See ct_listing_spell_rows */
    GPtrArray *listings; /* CtListing, hottest first */
    GHashTable *lines;   /* owns each CtSourceLine */
    CtTable *loops;      /* from ct_loop_table, of the function's own; or NULL */
} CtAnnotation;

void ct_annotation_free(CtAnnotation *annotation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtAnnotation, ct_annotation_free)

/* Its value in the table's sort column; 0 where that is missing. */
double ct_annotation_heat(const CtAnnotation *annotation, const CtListingEntry *entry);

/* The instruction's text, which the annotation owns, or NULL if there is no code. It may add a note. Spelling
 * waits until now because a terminal shows only a little of a large function. */
const char *ct_annotation_spell(const CtAnnotation *annotation, const CtListing *listing,
                                const CtListingEntry *entry);

/* Whether some of a column's samples may lie several instructions past their cause. */
static inline bool ct_column_has_window(const CtColumn *column)
{
    return column->sampling && column->sampling->skid == CT_SKID_WINDOW &&
           column->sampling->precise_samples < column->samples;
}

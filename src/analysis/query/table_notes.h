/* What a reader must know to trust a table: its title, and notes on what weakens its numbers. */
#pragma once

#include "analysis/query/walk.h"
#include "analysis/results.h"
#include "analysis/runs/job.h"
#include "analysis/table.h"
#include "analysis/tally/time_use.h"

/* Gathered from the points of one event. */
typedef struct {
    double total;
    double stack_ends[CT_STACK_END_COUNT]; /* samples */
    double *modules;                       /* the value in each, by id */
} CtBreakdown;

void ct_breakdown_init(CtBreakdown *breakdown, const CtResult *result);
void ct_breakdown_clear(CtBreakdown *breakdown);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtBreakdown, ct_breakdown_clear)

void ct_breakdown_add(CtBreakdown *breakdown, const CtPoint *point);

/* Adds the notes of the modules that hold a real share of the event. */
void ct_note_modules(const CtBreakdown *breakdown, const CtResult *result, CtTable *table);

/* Adds the share of stacks that were cut short, and why. */
void ct_note_stacks(const double stack_ends[CT_STACK_END_COUNT], CtTable *table);

/* Adds a title line and the notes of one of `count` results, after it has been read. */
void ct_note_result(const CtResult *result, guint index, guint count, CtTable *table);

/* After the last of them: adds what they are together, and whether that is the whole program. */
void ct_note_whole(CtResults *results, CtJobs *jobs, guint expected_jobs, CtTable *table);

/* Drops the recorder's notes on what the table does not show. `needs` are the query's CtNeeds. */
void ct_drop_needless_notes(unsigned needs, const CtTimeUse *use, CtTable *table);

/* Adds notes on columns with too few samples, and on what a mix of sampled instructions means. */
void ct_note_columns(bool by_instruction_kind, bool in_time_range, CtTable *table);

/* The third step of every query: turns a point into what it adds to a table's columns. */
#pragma once

#include "analysis/code/exact_columns.h"
#include "analysis/query/walk.h"
#include "analysis/table.h"

enum {
    CT_MOST_EVENT_COLUMNS = CT_EXACT_COLUMN_COUNT,
};

/* The columns that one event adds to. The first is the event's own, if the table has that. */
typedef struct {
    CtEventKind kind;
    unsigned needs; /* the CtNeeds of a walk that is to fill them */
    int count;
    guint columns[CT_MOST_EVENT_COLUMNS];
    int amounts[CT_MOST_EVENT_COLUMNS]; /* private */
} CtEventColumns;

CtEventColumns ct_event_columns(const CtEvent *event, const CtTable *table);

/* Sets a value for each of `columns`, in their order. */
void ct_point_values(const CtPoint *point, const CtEventColumns *columns,
                     double values[CT_MOST_EVENT_COLUMNS]);

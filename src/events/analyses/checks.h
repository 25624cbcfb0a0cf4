/* What data/checks.ini knows of the counts of the analyses' events. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *workload; /* a loop that is sure to cause it, or NULL; interned */
    /* What one turn of that loop may count. Both are 0 if anything above 0 will do. */
    double least;
    double most;
    bool is_common;     /* no program runs for long without causing it */
    unsigned threshold; /* the event's own cmask, or 0 */
} CtCheck;

/* For an event as -e takes it. All zeros if nothing is known. */
CtCheck ct_check_of_event(const char *event);

/* For a quantity of the analyses, by its name. */
CtCheck ct_check_of_quantity(const char *quantity);

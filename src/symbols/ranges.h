/* Sorted arrays of anything that starts with a CtRange. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t start;
    uint64_t size;
} CtRange;

static inline bool ct_range_holds(const CtRange *range, uint64_t address)
{
    return address >= range->start && address - range->start < range->size;
}

/* Appends to an array of CtRange itself, unless that would be empty. */
void ct_ranges_add(GArray *ranges, uint64_t start, uint64_t end);

/* Those that start together keep their order. */
void ct_ranges_sort(GArray *ranges);

/* How many start at or before `address`. */
guint ct_ranges_rank(GArray *ranges, uint64_t address);

/* The same, and quick if that is `guess`, which is at most the length. */
guint ct_ranges_rank_near(GArray *ranges, uint64_t address, guint guess);

/* The last that starts at or before `address`, if it holds it; otherwise NULL. */
void *ct_ranges_find(GArray *ranges, uint64_t address);

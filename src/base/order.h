/* Comparisons for sorting. */
#pragma once

/* -1, 0 or 1 as `a` is below, equal to or above `b`. Evaluates each twice. */
#define CT_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* For an array of strings: by their bytes, or with numbers by value, so that cpu9 precedes cpu10. */
int ct_compare_strings(const void *left, const void *right);
int ct_compare_numbered(const void *left, const void *right);

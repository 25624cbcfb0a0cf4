/* Comparisons for sorting, and searching what is sorted. */
#pragma once

#include <stddef.h>

/* -1, 0 or 1 as `a` is below, equal to or above `b`. Evaluates each twice. */
#define CT_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* For how many values of `index`, from 0 and below `count`, `condition` holds. Those must all come first. */
#define CT_PARTITION_POINT(index, count, condition)                                                          \
    ({                                                                                                       \
        size_t low_ = 0;                                                                                     \
        for (size_t high_ = (count); low_ < high_;) {                                                        \
            size_t index = low_ + (high_ - low_) / 2; /* NOLINT(bugprone-macro-parentheses) */               \
            if (condition)                                                                                   \
                low_ = (index) + 1;                                                                          \
            else                                                                                             \
                high_ = (index);                                                                             \
        }                                                                                                    \
        low_;                                                                                                \
    })

/* For an array of strings: by their bytes, or with numbers by value, so that cpu9 precedes cpu10. */
int ct_compare_strings(const void *left, const void *right);
int ct_compare_numbered(const void *left, const void *right);

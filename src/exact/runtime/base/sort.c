#include "exact/runtime/base/sort.h"

/* Shell's method. */
void ct_sort_descending(uint64_t *keys, size_t count)
{
    static const uint8_t gaps[] = {132, 57, 23, 10, 4, 1};
    for (size_t g = 0; g < sizeof gaps; g++) {
        for (size_t i = gaps[g]; i < count; i++) {
            uint64_t key = keys[i];
            size_t place = i;
            for (; place >= gaps[g] && keys[place - gaps[g]] < key; place -= gaps[g])
                keys[place] = keys[place - gaps[g]];
            keys[place] = key;
        }
    }
}

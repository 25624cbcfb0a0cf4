#include "analysis/axis.h"

CtAxis *ct_axis_new_even(guint count, uint64_t from, uint64_t to)
{
    CtAxis *axis = g_new(CtAxis, 1);
    *axis = (CtAxis){count, g_new(uint64_t, count + 1), g_new(double, count + 1)};
    uint64_t length = to - from;
    for (guint i = 0; i <= count; i++) {
        axis->edges[i] = from + length / count * i + length % count * i / count;
        axis->marks[i] = axis->edges[i] / 1e9;
    }
    return axis;
}

void ct_axis_free(CtAxis *axis)
{
    g_free(axis->edges);
    g_free(axis->marks);
    g_free(axis);
}

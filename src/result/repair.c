#include "result/repair.h"

/* Far from any unit's, and such that the squares of scaled sums are still finite. */
static const double LARGEST_SCALE = 1e30;

bool ct_repair_events(GArray *rows)
{
    bool sound = true;
    for (CtId id = 1; id < rows->len; id++) {
        CtEvent *event = &g_array_index(rows, CtEvent, id);
        if (event->scale >= 0 && event->scale <= LARGEST_SCALE && event->coverage >= 0 &&
            event->coverage <= 1)
            continue;
        /* Its values then show as missing, where a guess at the scale would show wrong ones. */
        event->scale = 1;
        event->coverage = 0;
        sound = false;
    }
    return sound;
}

bool ct_repair_frames(GArray *rows)
{
    bool sound = true;
    for (CtId id = 1; id < rows->len; id++) {
        CtFrame *frame = &g_array_index(rows, CtFrame, id);
        if (frame->parent >= id) {
            frame->parent = 0;
            sound = false;
        }
    }
    return sound;
}

bool ct_limit_frames(GArray *rows)
{
    g_autofree uint32_t *depths = g_new0(uint32_t, rows->len);
    bool within = true;
    for (CtId id = 1; id < rows->len; id++) {
        CtFrame *frame = &g_array_index(rows, CtFrame, id);
        if (depths[frame->parent] == CT_STACK_DEPTH_LIMIT) {
            frame->parent = 0;
            within = false;
        }
        depths[id] = depths[frame->parent] + 1;
    }
    return within;
}

bool ct_limit_inlines(CtInline *inlines, size_t count)
{
    if (count <= CT_INLINE_DEPTH_LIMIT)
        return true;
    g_autofree uint32_t *depths = g_new0(uint32_t, count + 1);
    bool within = true;
    for (size_t i = 0; i < count; i++) {
        if (depths[inlines[i].parent] == CT_INLINE_DEPTH_LIMIT) {
            inlines[i].parent = 0;
            within = false;
        }
        depths[i + 1] = depths[inlines[i].parent] + 1;
    }
    return within;
}

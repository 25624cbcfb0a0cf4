#include "base/step.h"

#include <stdatomic.h>

enum {
    DEEPEST_SHOWN = 4,
    UNKNOWN = -1,
    UNWATCHED = G_MAXINT,
};

static struct {
    _Atomic(const char *) doing;
    atomic_int percent;
} steps[DEEPEST_SHOWN];
static atomic_uint open_steps;
static _Thread_local void (*listening)(gboolean is_busy);

CtStep ct_step_begin(const char *doing)
{
    if (!listening)
        return (CtStep){UNWATCHED};
    CtStep step = {open_steps};
    if (step.depth < DEEPEST_SHOWN) {
        steps[step.depth].doing = doing;
        steps[step.depth].percent = UNKNOWN;
    }
    if (open_steps++ == 0)
        listening(TRUE);
    return step;
}

void ct_step_end(CtStep *step)
{
    if (step->depth == 0)
        listening(FALSE);
    if (step->depth != UNWATCHED)
        open_steps = step->depth;
}

void ct_step_advance(CtStep *step, double done, double total)
{
    if (step->depth < DEEPEST_SHOWN && total > 0)
        atomic_store_explicit(&steps[step->depth].percent, (int)(100 * MIN(done / total, 1)),
                              memory_order_relaxed);
}

void ct_steps_listen(void (*listener)(gboolean is_busy))
{
    listening = listener;
}

char *ct_steps_describe(void)
{
    GString *text = g_string_new(NULL);
    for (unsigned depth = 0; depth < MIN(open_steps, DEEPEST_SHOWN); depth++) {
        int percent = steps[depth].percent;
        g_string_append_printf(text, "%s%s", depth ? ", " : "", steps[depth].doing);
        if (percent != UNKNOWN)
            g_string_append_printf(text, " %d%%", percent);
    }
    return g_string_free(text, FALSE);
}

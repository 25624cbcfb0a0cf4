/* Work that may take long says so here, and the command line shows it if it does. Steps nest. Nothing is
 * printed to standard output while a step is open.
 *
 *     g_auto(CtStep) step = ct_step_begin("importing");
 *     for (...)
 *         ct_step_advance(&step, done, total); */
#pragma once

#include <glib.h>

typedef struct {
    unsigned depth; /* 0 for an outermost step */
} CtStep;

/* `doing` is a constant. */
CtStep ct_step_begin(const char *doing);
void ct_step_end(CtStep *step);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtStep, ct_step_end)

/* Cheap enough for every record of a file. */
void ct_step_advance(CtStep *step, double done, double total);

/* `listener` is told when an outermost step begins and ends. Only this thread's steps count. */
void ct_steps_listen(void (*listener)(gboolean is_busy));

/* "merging 40%, importing", from the outermost step inwards. Any thread may call. The caller frees it. */
char *ct_steps_describe(void);

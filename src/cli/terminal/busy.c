/* A thread draws the line, so that it moves even while one long call does not. The thread lives only as long
 * as a step, and so is never there when a program is launched. */
#include "cli/terminal/busy.h"

#include "base/step.h"
#include "base/thread.h"
#include "cli/terminal/terminal.h"

/* A line too long for the terminal is cut and not wrapped. The cursor is put back, which spares any half line
 * that a profiled program has left. */
#define WITHOUT_WRAPPING(text) CT_SAVE_CURSOR "\033[?7l" text "\033[?7h" CT_RESTORE_CURSOR

enum {
    QUIET_TIME = G_TIME_SPAN_SECOND,
    TICK = 100 * G_TIME_SPAN_MILLISECOND,
};

static GThread *ticker;
static gint64 last_ended;

static GMutex lock; /* over the rest, and the screen */
static GCond ended;
static gint64 began;
static bool is_over, is_shown;

static void erase(void)
{
    if (is_shown && ct_terminal_takes_progress())
        fputs(CT_ERASE_TO_END, stderr);
    is_shown = false;
}

static void *tick(void *data G_GNUC_UNUSED)
{
    g_mutex_lock(&lock);
    while (!is_over) {
        g_cond_wait_until(&ended, &lock, g_get_monotonic_time() + TICK);
        gint64 elapsed = g_get_monotonic_time() - began;
        if (is_over || elapsed < QUIET_TIME || !ct_terminal_takes_progress())
            continue;
        g_autofree char *steps = ct_steps_describe();
        fprintf(stderr, WITHOUT_WRAPPING("[clocktick: %.1f s, %s]" CT_ERASE_TO_END),
                (double)elapsed / G_TIME_SPAN_SECOND, steps);
        is_shown = true;
    }
    erase();
    g_mutex_unlock(&lock);
    return NULL;
}

void ct_busy_set(gboolean is_busy)
{
    if (is_busy && ct_terminal_takes_progress()) {
        /* Steps that follow one another are one wait to the user. */
        if (!last_ended || g_get_monotonic_time() - last_ended > QUIET_TIME / 2)
            began = g_get_monotonic_time();
        is_over = false;
        ticker = ct_thread_new("progress", tick, NULL, NULL);
    } else if (ticker) {
        g_mutex_lock(&lock);
        is_over = true;
        g_cond_signal(&ended);
        g_mutex_unlock(&lock);
        g_thread_join(g_steal_pointer(&ticker));
        last_ended = g_get_monotonic_time();
    }
}

void ct_busy_hold(void)
{
    g_mutex_lock(&lock);
    erase();
}

void ct_busy_release(void)
{
    g_mutex_unlock(&lock);
}

/* Threads that fit the limits which clusters set for the sake of the program beside them. */
#pragma once

#include <glib.h>

/* As g_thread_try_new, but the stack is small whatever `ulimit -s` says, the thread reserves no heap of its
 * own under `ulimit -v`, and a failure names the limit. */
GThread *ct_thread_new(const char *name, GThreadFunc function, void *data, GError **error);

/* Asks the scheduler to run the calling thread soon after it wakes, however many others are in line: with a
 * short slice, which Linux heeds from 6.12 on, and with the highest priority, if this user may have it. */
void ct_thread_ask_for_low_latency(void);

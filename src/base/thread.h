/* Threads that fit the limits which clusters set for the sake of the program beside them. */
#pragma once

#include <glib.h>

/* As g_thread_try_new, but the stack is small whatever `ulimit -s` says, the thread reserves no heap of its
 * own under `ulimit -v`, and a failure names the limit. */
GThread *ct_thread_new(const char *name, GThreadFunc function, void *data, GError **error);

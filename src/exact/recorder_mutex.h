/* Tells the runtime that the recorder is there. */
#pragma once

#include <glib.h>
#include <pthread.h>

#include "exact/protocol.h"

G_STATIC_ASSERT(sizeof(pthread_mutex_t) <= sizeof(((CtControl *)NULL)->recorder));

/* It is never unlocked: the kernel marks it when this thread ends, alone or with the process. */
static inline void ct_recorder_mutex_hold(CtControl *control)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init((pthread_mutex_t *)control->recorder, &attributes);
    pthread_mutexattr_destroy(&attributes);
    pthread_mutex_lock((pthread_mutex_t *)control->recorder);
}

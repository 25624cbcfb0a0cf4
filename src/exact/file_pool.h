/* The recorder's side of the second pool that protocol.h describes, for programs that cannot reach the first.
 * It is made when one of them asks. Private to shared_memory.c. */
#pragma once

#include <glib.h>

#include "exact/protocol.h"

typedef struct CtFilePool CtFilePool;

/* Its control block will start as a copy of `first`, which must outlast it. If the system gives no socket, no
 * program ever gets the pool. */
CtFilePool *ct_file_pool_new(const CtControl *first);
void ct_file_pool_free(CtFilePool *pool);

/* Fills in how the runtime asks for it. */
void ct_file_pool_describe(const CtFilePool *pool, CtHandover *handover);

/* Start and end the thread that answers. */
void ct_file_pool_serve(CtFilePool *pool);
void ct_file_pool_abandon(CtFilePool *pool);

/* NULL until a program has asked. */
CtControl *ct_file_pool_control(const CtFilePool *pool);

/* Counting from 0 in this pool. NULL if there is none, or no room to map it. */
char *ct_file_pool_segment(CtFilePool *pool, guint segment);

/* The recorder's side of the memory that protocol.h describes. The program can overwrite all of it, so
 * whatever is read there is checked before it is followed. One thread at a time may call. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "exact/protocol.h"

typedef struct CtSharedMemory CtSharedMemory;

/* The two numbers are those of CtControl. */
CtSharedMemory *ct_shared_memory_new(uint64_t resolution, uint64_t hot_threshold, bool samples_paths,
                                     GError **error);
void ct_shared_memory_free(CtSharedMemory *memory);

/* Starts the thread that adds to the pool on demand. Call it before the command is released. */
bool ct_shared_memory_serve(CtSharedMemory *memory, GError **error);

/* Says that nothing more will be read, as freeing it or dying does. Programs that are still running go on
 * translated, and those that they execute from now on run natively. */
void ct_shared_memory_abandon(CtSharedMemory *memory);

const CtControl *ct_shared_memory_control(const CtSharedMemory *memory);

/* These three come before the command is released. Functions are numbered from 1, as they are added. */
void ct_shared_memory_watch(CtSharedMemory *memory, const CtWatchedFunction *function);
CtPauses *ct_shared_memory_pauses(CtSharedMemory *memory);
CtCacheModel *ct_shared_memory_caches(CtSharedMemory *memory);

/* Fills in how the runtime finds it. */
void ct_shared_memory_describe(const CtSharedMemory *memory, CtHandover *handover);

/* The first CtExtent of each slot that has been announced since the last call, oldest first. The caller frees
 * the array. */
GArray *ct_shared_memory_take_slots(CtSharedMemory *memory);

/* NULL unless it is an extent of the pool. */
void *ct_shared_memory_at(const CtSharedMemory *memory, CtExtent extent);

/* The byte at `offset` in a range, or NULL. Lowers `*size` to what lies in one piece from there. */
void *ct_shared_memory_in(const CtSharedMemory *memory, const CtExtents *range, uint64_t offset,
                          size_t *size);

/* Says of each page whether it may hold anything but zeros. Reading one that does not would allocate it. */
void ct_shared_memory_find_used(const CtSharedMemory *memory, const void *start, size_t pages,
                                uint8_t *is_used);

/* Frees the whole pages among these bytes, which then read as zeros. */
void ct_shared_memory_discard(void *start, size_t size);

/* For extents that the runtime will not touch again. */
void ct_shared_memory_give_back(CtSharedMemory *memory, CtExtent extent);
void ct_shared_memory_give_back_range(CtSharedMemory *memory, const CtExtents *range);

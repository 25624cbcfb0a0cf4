/* The runtime's side of the memory that it shares with the recorder. To map or admit, hold the lock. */
#pragma once

#include "exact/protocol.h"
#include "exact/runtime/base/system.h"

/* False if the recorder cannot be reached. Nothing else here may then be called. */
bool ct_pool_open(const CtHandover *handover);

CtControl *ct_control(void);

/* Nobody will read what is counted once this is false. */
bool ct_recorder_is_alive(void);

/* Whether a program that this one executes could reach the recorder too. `file` is -1, or a descriptor that
 * it needs for that, which the caller closes. */
bool ct_pool_hand_over(int *file);

/* For root to call before it becomes another user, who could not otherwise map anything. */
void ct_pool_admit(uint32_t user);

typedef enum {
    CT_NEED_SPARE,     /* only if the pool has plenty */
    CT_NEED_ESSENTIAL, /* waits for the recorder, and makes do with memory that is not shared */
} CtPoolNeed;

/* Maps zeros at `address`: at least `size` bytes, or the largest extent. The count is 0 on failure. */
CtExtent ct_pool_map(void *address, size_t size, CtPoolNeed need);

/* Adds extents to the range at `start`, of which `*size` bytes are mapped, until `wanted` are. */
bool ct_pool_extend(CtExtents *list, void *start, size_t *size, size_t wanted, CtPoolNeed need);

/* Numbers the slot that starts in `extent`, which must be filled in, and shows it to the recorder. */
uint32_t ct_pool_announce(CtSlotHeader *slot, CtSlotKind kind, CtExtent extent);

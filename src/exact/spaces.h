/* The target's address spaces. Each holds its share of the shared memory until the runtime is done with it.
 */
#pragma once

#include "exact/translated_code.h"

typedef struct {
    uint32_t slot;
    CtTranslatedCode *code;
    GPtrArray *left;  /* the shared headers of threads that have left, and are not yet released */
    unsigned threads; /* that have not left */
    unsigned updated; /* in which of the updates its journal was last read */
    bool awaits_exec; /* it was not forked, and its first thread has yet to be introduced */
} CtCountedSpace;

typedef struct {
    const CtTranslatedCodeServices *services;
    GHashTable *by_slot;
} CtTargetSpaces;

/* `services` must outlive them. */
void ct_spaces_init(CtTargetSpaces *spaces, const CtTranslatedCodeServices *services);
void ct_spaces_clear(CtTargetSpaces *spaces);

/* `journal` is the first extent of a slot of CT_SLOT_SPACE. */
void ct_spaces_add(CtTargetSpaces *spaces, CtExtent journal);

/* Adds a thread to the space in `slot`. NULL if there is none. */
CtCountedSpace *ct_spaces_enter(CtTargetSpaces *spaces, uint32_t slot);

/* For a thread that is dead and has been read, whose header in the shared memory is `thread`. The space is
 * freed with its last thread. */
void ct_spaces_leave(CtTargetSpaces *spaces, CtCountedSpace *space, CtThreadHeader *thread);

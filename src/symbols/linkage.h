/* The tables through which a binary reaches what the dynamic loader finds for it: the GOT and the PLT. */
#pragma once

#include "symbols/binary.h"

typedef enum {
    CT_SLOT_ADDRESS,
    CT_SLOT_THREAD_OFFSET, /* of a thread-local from the thread pointer */
    CT_SLOT_THREAD_MODULE, /* the argument with which a thread-local is looked up */
} CtGotSlotKind;

/* A word that the loader fills in. */
typedef struct {
    CtRange range;
    CtGotSlotKind kind;
    const char *symbol; /* or NULL if it refers to `target` in this binary */
    uint64_t target;
} CtGotSlot;

/* A sorted array of the CtGotSlot in the GOT. */
GArray *ct_linkage_read_slots(CtBinary *binary);

/* False unless `address` is in a PLT. `slot` is the address that the stub jumps through, or 0. */
bool ct_linkage_find_stub(CtBinary *binary, uint64_t address, CtRange *stub, uint64_t *slot);

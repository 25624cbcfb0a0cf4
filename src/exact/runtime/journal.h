/* The runtime's side of the shared file: its slots, and the journal of this address space. Callers hold the
 * lock. */
#pragma once

#include "exact/runtime/context.h"

bool ct_slots_open(int shared_file);

/* The instructions in an interval. */
uint64_t ct_slots_resolution(void);

/* Takes a new slot and maps its first `size` bytes, at `address` unless that is NULL. NULL on failure. */
void *ct_slot_claim(int shared_file, void *address, size_t size, uint32_t *slot);

/* Nobody will read what is counted once this is false. */
bool ct_recorder_is_alive(int shared_file);

typedef struct {
    CtSpaceHeader *header;
    uint32_t slot;
    char *window; /* the part of the journal that is mapped */
    uint64_t window_offset;
} CtJournal;

/* Announces an address space. Nothing is written to it until it is adopted. */
bool ct_journal_create(int shared_file, const CtSpaceHeader *header, CtJournal *journal);
void ct_journal_unmap(CtJournal *journal);
void ct_journal_adopt(const CtJournal *journal);
const CtJournal *ct_journal_current(void);

/* Room for a record of `size` bytes, with its head filled in, or NULL. It counts once it is committed. */
void *ct_journal_begin(CtJournalKind kind, size_t size);
void ct_journal_commit(const void *record);

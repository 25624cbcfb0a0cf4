/* The journal of this address space, of which only the last extent is mapped. Callers hold the lock. */
#pragma once

#include "exact/runtime/base/context.h"

typedef struct {
    CtSpaceHeader space;
    CtJournalHeader *last;
} CtJournal;

/* Announces an address space. Nothing is written to it until it is adopted. There can be one such journal
 * beside the current one. */
bool ct_journal_create(const CtSpaceHeader *space, CtJournal *journal);
void ct_journal_unmap(CtJournal *journal);
void ct_journal_adopt(const CtJournal *journal);
const CtSpaceHeader *ct_journal_space(void);

/* Room for a record of `size` bytes, with its head filled in, or NULL. It counts once it is committed. */
void *ct_journal_begin(CtJournalKind kind, size_t size);
void ct_journal_commit(const void *record);

#include "exact/runtime/base/journal.h"

#include "exact/runtime/base/memory.h"
#include "exact/runtime/base/pool.h"

enum {
    EXTENT_SIZE = 256 << 10, /* more than any record */
};

static CtJournal current;

static CtJournalHeader *free_place(void)
{
    return ct_place(current.last == ct_place(CT_PLACE_JOURNAL) ? CT_PLACE_OTHER_JOURNAL : CT_PLACE_JOURNAL);
}

bool ct_journal_create(const CtSpaceHeader *space, CtJournal *journal)
{
    *journal = (CtJournal){0};
    CtJournalHeader *first = free_place();
    CtExtent extent = ct_pool_map(first, EXTENT_SIZE, CT_NEED_ESSENTIAL);
    if (!extent.count)
        return false;
    first->space = *space;
    *journal = (CtJournal){*space, first};
    journal->space.slot.number = ct_pool_announce(&first->space.slot, CT_SLOT_SPACE, extent);
    return true;
}

void ct_journal_unmap(CtJournal *journal)
{
    if (journal->last)
        CT_SYSCALL(SYS_munmap, journal->last, EXTENT_SIZE);
    journal->last = NULL;
}

void ct_journal_adopt(const CtJournal *journal)
{
    ct_journal_unmap(&current);
    current = *journal;
}

const CtSpaceHeader *ct_journal_space(void)
{
    return &current.space;
}

static bool add_extent(void)
{
    CtJournalHeader *next = free_place();
    CtExtent extent = ct_pool_map(next, EXTENT_SIZE, CT_NEED_ESSENTIAL);
    if (!extent.count)
        return false;
    __atomic_store(&current.last->next, &extent, __ATOMIC_RELEASE);
    ct_journal_unmap(&current);
    current.last = next;
    return true;
}

void *ct_journal_begin(CtJournalKind kind, size_t size)
{
    size = CT_ALIGN(size, sizeof(uint64_t));
    if (sizeof *current.last + current.last->length + size > EXTENT_SIZE && !add_extent())
        return NULL;
    CtJournalRecord *record = (CtJournalRecord *)((char *)(current.last + 1) + current.last->length);
    *record = (CtJournalRecord){kind, size};
    return record;
}

void ct_journal_commit(const void *record)
{
    uint32_t length = current.last->length + ((const CtJournalRecord *)record)->size;
    __atomic_store_n(&current.last->length, length, __ATOMIC_RELEASE);
}

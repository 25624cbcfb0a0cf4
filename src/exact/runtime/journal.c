#include "exact/runtime/journal.h"

#include <fcntl.h>
#include <sys/mman.h>

enum {
    WINDOW_SIZE = 1 << 20,
    PAUSE_MS = 10,
    MOST_PAUSES = 100,
};

static uint32_t *slot_count;
static CtJournal current;

/* Only the recorder frees what is in the file. Without it, a slot is memory that goes with its mapping. */
static void *map_shared(int shared_file, void *address, size_t size, uint64_t offset)
{
    bool is_read = offset < CT_SLOT_SIZE || ct_recorder_is_alive(shared_file);
    int flags = is_read ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    long mapped = CT_SYSCALL(SYS_mmap, address, size, PROT_READ | PROT_WRITE,
                             flags | (address ? MAP_FIXED : 0), shared_file, offset);
    if (ct_failed(mapped))
        return NULL;
    if (size > CT_PAGE)
        CT_SYSCALL(SYS_madvise, mapped, size, MADV_DONTDUMP);
    return (void *)mapped;
}

static volatile uint64_t *shared_word(uint64_t offset)
{
    return (uint64_t *)((char *)slot_count + offset - CT_SLOT_COUNT_OFFSET);
}

static bool recorder_is_behind(int shared_file)
{
    uint64_t read = *shared_word(CT_SLOTS_READ_OFFSET);
    return __atomic_load_n(slot_count, __ATOMIC_RELAXED) > read + CT_UNREAD_SLOT_LIMIT &&
           ct_recorder_is_alive(shared_file);
}

bool ct_slots_open(int shared_file)
{
    slot_count = map_shared(shared_file, NULL, CT_PAGE, CT_SLOT_COUNT_OFFSET);
    for (int pauses = 0; slot_count && pauses < MOST_PAUSES && recorder_is_behind(shared_file); pauses++) {
        *shared_word(CT_PAUSED_OFFSET) = 1;
        CT_SYSCALL(SYS_poll, 0, 0, PAUSE_MS);
    }
    return slot_count != NULL;
}

uint64_t ct_slots_resolution(void)
{
    return *shared_word(CT_RESOLUTION_OFFSET);
}

void *ct_slot_claim(int shared_file, void *address, size_t size, uint32_t *slot)
{
    *slot = __atomic_add_fetch(slot_count, 1, __ATOMIC_SEQ_CST);
    return *slot < CT_SLOT_LIMIT ? map_shared(shared_file, address, size, *slot * CT_SLOT_SIZE) : NULL;
}

/* The recorder holds a lock on the file, which the kernel drops however it ends. */
bool ct_recorder_is_alive(int shared_file)
{
    struct flock lock = {.l_type = F_WRLCK, .l_len = 1};
    return CT_SYSCALL(SYS_fcntl, shared_file, F_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

bool ct_journal_create(int shared_file, const CtSpaceHeader *header, CtJournal *journal)
{
    *journal = (CtJournal){0};
    journal->header = ct_slot_claim(shared_file, NULL, CT_SLOT_HEADER_SIZE + WINDOW_SIZE, &journal->slot);
    if (!journal->header)
        return false;
    journal->window = (char *)journal->header + CT_SLOT_HEADER_SIZE;
    CtSpaceHeader fresh = *header;
    fresh.kind = CT_SLOT_UNREADY;
    fresh.length = 0;
    *journal->header = fresh;
    __atomic_store_n(&journal->header->kind, CT_SLOT_SPACE, __ATOMIC_RELEASE);
    return true;
}

void ct_journal_unmap(CtJournal *journal)
{
    if (journal->header)
        CT_SYSCALL(SYS_munmap, journal->header, CT_SLOT_HEADER_SIZE + WINDOW_SIZE);
}

void ct_journal_adopt(const CtJournal *journal)
{
    ct_journal_unmap(&current);
    current = *journal;
}

const CtJournal *ct_journal_current(void)
{
    return &current;
}

static bool move_window(void)
{
    int shared_file = ct_context_current()->process->shared_file;
    uint64_t offset = CT_PAGE_START(current.header->length);
    uint64_t in_slot = CT_SLOT_HEADER_SIZE + offset;
    if (in_slot + WINDOW_SIZE > CT_SLOT_SIZE ||
        !map_shared(shared_file, current.window, WINDOW_SIZE, current.slot * CT_SLOT_SIZE + in_slot))
        return false;
    current.window_offset = offset;
    return true;
}

void *ct_journal_begin(CtJournalKind kind, size_t size)
{
    size = CT_ALIGN(size, sizeof(uint64_t));
    if (current.header->length + size > current.window_offset + WINDOW_SIZE && !move_window())
        return NULL;
    CtJournalRecord *record =
        (CtJournalRecord *)(current.window + (current.header->length - current.window_offset));
    *record = (CtJournalRecord){kind, size};
    return record;
}

void ct_journal_commit(const void *record)
{
    uint64_t length = current.header->length + ((const CtJournalRecord *)record)->size;
    __atomic_store_n(&current.header->length, length, __ATOMIC_RELEASE);
}

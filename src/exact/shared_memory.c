/* Each segment is marked for removal as soon as it is attached. Linux still lets others attach it, and frees
 * it when the last process that has it ends, however that happens. */
#include "exact/shared_memory.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/error.h"
#include "base/futex.h"
#include "base/thread.h"
#include "exact/file_pool.h"
#include "exact/recorder_mutex.h"

enum {
    FIRST_SEGMENTS = 2,
};

struct CtSharedMemory {
    CtControl *control;
    int control_id;
    char *segments[CT_POOL_SEGMENT_LIMIT];
    guint segment_count; /* atomic, like the next */
    gboolean is_abandoned;
    GThread *supplier;
    pthread_barrier_t started;
    CtFilePool *file_pool;
};

/* NULL, with errno set, on failure. */
static void *create_segment(size_t size, int *id)
{
    *id = shmget(IPC_PRIVATE, size, SHM_NORESERVE | SHM_R | SHM_W);
    if (*id < 0)
        return NULL;
    void *start = shmat(*id, NULL, 0);
    int failure = errno;
    shmctl(*id, IPC_RMID, NULL);
    errno = failure;
    if (start == MAP_FAILED)
        return NULL;
    madvise(start, size, MADV_DONTDUMP);
    return start;
}

static bool add_segment(CtSharedMemory *memory)
{
    guint count = memory->segment_count;
    int id;
    if (count == CT_POOL_SEGMENT_LIMIT ||
        !(memory->segments[count] = create_segment(CT_POOL_SEGMENT_SIZE, &id)))
        return false;
    /* A program that has changed its user has made that user the control block's owner. */
    struct shmid_ds control;
    if (shmctl(memory->control_id, IPC_STAT, &control) == 0)
        shmctl(id, IPC_SET, &control);
    memory->control->segments[count] = id;
    g_atomic_int_set(&memory->segment_count, count + 1);
    g_atomic_int_set(&memory->control->segment_count, count + 1);
    return true;
}

static const char *remedy(int failure)
{
    return failure == ENOMEM                        ? "Raise the limit on address space (ulimit -v)"
           : failure == ENOSPC || failure == EINVAL ? "Look at its limits with 'ipcs -l'"
                                                    : "This system forbids it, so sample: leave --exact out";
}

CtSharedMemory *ct_shared_memory_new(uint64_t resolution, uint64_t hot_threshold, bool samples_paths,
                                     GError **error)
{
    CtSharedMemory *memory = g_new0(CtSharedMemory, 1);
    CtControl *control = memory->control = create_segment(sizeof *control, &memory->control_id);
    memory->file_pool = ct_file_pool_new(control);
    while (control && memory->segment_count < FIRST_SEGMENTS && add_segment(memory))
        continue;
    if (!control || memory->segment_count < FIRST_SEGMENTS) {
        ct_fail(error, CT_ERROR_UNAVAILABLE,
                "--exact cannot get System V shared memory for its counters: %s. %s.", g_strerror(errno),
                remedy(errno));
        ct_shared_memory_free(memory);
        return NULL;
    }
    control->token = (uint64_t)g_random_int() << 32 | g_random_int();
    control->resolution = resolution;
    control->hot_threshold = hot_threshold;
    control->samples_paths = samples_paths;
    control->taken[0] = 1;
    return memory;
}

void ct_shared_memory_free(CtSharedMemory *memory)
{
    ct_shared_memory_abandon(memory);
    ct_file_pool_free(memory->file_pool);
    for (guint i = 0; i < memory->segment_count; i++)
        shmdt(memory->segments[i]);
    if (memory->control)
        shmdt(memory->control);
    g_free(memory);
}

/* On a thread of its own, so that the program does not wait while the recorder reads a large library. */
static void *supply(void *data)
{
    CtSharedMemory *memory = data;
    CtControl *control = memory->control;
    ct_recorder_mutex_hold(control);
    pthread_barrier_wait(&memory->started);
    for (;;) {
        uint32_t demand = g_atomic_int_get(&control->demand);
        if (g_atomic_int_get(&memory->is_abandoned))
            return NULL;
        if (demand > memory->segment_count) {
            control->is_exhausted = !add_segment(memory);
            ct_futex_wake(&control->segment_count);
        }
        syscall(SYS_futex, &control->demand, FUTEX_WAIT, demand, &(struct timespec){.tv_sec = 1});
    }
}

bool ct_shared_memory_serve(CtSharedMemory *memory, GError **error)
{
    pthread_barrier_init(&memory->started, NULL, 2);
    memory->supplier = ct_thread_new("supplier", supply, memory, error);
    if (!memory->supplier)
        return false;
    pthread_barrier_wait(&memory->started);
    ct_file_pool_serve(memory->file_pool);
    return true;
}

void ct_shared_memory_abandon(CtSharedMemory *memory)
{
    if (!memory->supplier)
        return;
    g_atomic_int_set(&memory->is_abandoned, true);
    g_atomic_int_inc(&memory->control->demand);
    ct_futex_wake(&memory->control->demand);
    g_thread_join(g_steal_pointer(&memory->supplier));
    ct_file_pool_abandon(memory->file_pool);
}

const CtControl *ct_shared_memory_control(const CtSharedMemory *memory)
{
    return memory->control;
}

void ct_shared_memory_watch(CtSharedMemory *memory, const CtWatchedFunction *function)
{
    g_assert(memory->control->watched_count < CT_WATCHED_LIMIT);
    memory->control->watched[memory->control->watched_count++] = *function;
}

CtCacheModel *ct_shared_memory_caches(CtSharedMemory *memory)
{
    return &memory->control->caches;
}

CtPauses *ct_shared_memory_pauses(CtSharedMemory *memory)
{
    return &memory->control->pauses;
}

void ct_shared_memory_describe(const CtSharedMemory *memory, CtHandover *handover)
{
    handover->control = memory->control_id;
    handover->token = memory->control->token;
    ct_file_pool_describe(memory->file_pool, handover);
}

/* Appends them newest first. */
static void take_slots(CtSharedMemory *memory, CtControl *control, GArray *slots)
{
    g_atomic_int_set(&control->slots_read, g_atomic_int_get(&control->slot_count));
    CtExtent extent;
    __atomic_exchange(&control->newest_slot, &(CtExtent){0}, &extent, __ATOMIC_ACQUIRE);
    for (const CtSlotHeader *slot;
         slots->len < CT_POOL_UNITS && (slot = ct_shared_memory_at(memory, extent));) {
        g_array_append_val(slots, extent);
        extent = slot->previous;
    }
}

/* The rest of the recorder looks only at the first control block. */
static void reconcile(CtControl *first, CtControl *second)
{
    if (second->has_lost)
        first->has_lost = true;
    if (second->caches.has_lost)
        first->caches.has_lost = true;
    if (second->has_paused)
        first->has_paused = true;
    __atomic_or_fetch(&first->marker_kinds, second->marker_kinds, __ATOMIC_RELAXED);
    if (second->pauses.since > first->pauses.since)
        first->pauses = second->pauses;
    else if (first->pauses.since > second->pauses.since)
        second->pauses = first->pauses;
}

/* A slot of the second pool may need one of the first, which was then announced before it. */
GArray *ct_shared_memory_take_slots(CtSharedMemory *memory)
{
    GArray *slots = g_array_new(false, false, sizeof(CtExtent));
    CtControl *second = ct_file_pool_control(memory->file_pool);
    if (second) {
        take_slots(memory, second, slots);
        reconcile(memory->control, second);
    }
    take_slots(memory, memory->control, slots);
    CtExtent *all = (CtExtent *)slots->data;
    for (guint i = 0; i < slots->len / 2; i++) {
        CtExtent extent = all[i];
        all[i] = all[slots->len - 1 - i];
        all[slots->len - 1 - i] = extent;
    }
    return slots;
}

static char *segment_at(const CtSharedMemory *memory, guint segment)
{
    if (segment >= CT_POOL_SEGMENT_LIMIT)
        return ct_file_pool_segment(memory->file_pool, segment - CT_POOL_SEGMENT_LIMIT);
    return segment < (guint)g_atomic_int_get(&memory->segment_count) ? memory->segments[segment] : NULL;
}

void *ct_shared_memory_at(const CtSharedMemory *memory, CtExtent extent)
{
    if (!extent.unit || !extent.count || extent.unit % CT_WORD_UNITS + extent.count > CT_WORD_UNITS)
        return NULL;
    char *segment = segment_at(memory, extent.unit / CT_SEGMENT_UNITS);
    return segment ? segment + (size_t)(extent.unit % CT_SEGMENT_UNITS) * CT_UNIT_SIZE : NULL;
}

static uint32_t length_of(const CtExtents *range)
{
    uint32_t count = g_atomic_int_get(&range->count);
    return MIN(count, CT_EXTENT_LIMIT);
}

void *ct_shared_memory_in(const CtSharedMemory *memory, const CtExtents *range, uint64_t offset, size_t *size)
{
    for (uint32_t i = 0, count = length_of(range); i < count; i++) {
        CtExtent extent = range->extents[i];
        if (offset < ct_extent_size(extent)) {
            char *start = ct_shared_memory_at(memory, extent);
            *size = MIN(*size, ct_extent_size(extent) - offset);
            return start ? start + offset : NULL;
        }
        offset -= ct_extent_size(extent);
    }
    return NULL;
}

static bool may_be_swapped(const CtSharedMemory *memory)
{
    struct sysinfo system;
    if (ct_file_pool_control(memory->file_pool))
        return sysinfo(&system) != 0 || system.freeswap < system.totalswap;
    struct shm_info totals;
    return shmctl(0, SHM_INFO, (struct shmid_ds *)&totals) < 0 || totals.shm_swp > 0;
}

/* mincore cannot tell a page that has been swapped out from one that was never touched. */
void ct_shared_memory_find_used(const CtSharedMemory *memory, const void *start, size_t pages,
                                uint8_t *is_used)
{
    if (mincore((void *)start, pages * CT_PAGE_SIZE, is_used) != 0 || may_be_swapped(memory))
        memset(is_used, true, pages);
}

void ct_shared_memory_discard(void *start, size_t size)
{
    size_t skipped = MIN(-(uintptr_t)start % CT_PAGE_SIZE, size);
    char *first = (char *)start + skipped;
    size = (size - skipped) / CT_PAGE_SIZE * CT_PAGE_SIZE;
    if (madvise(first, size, MADV_REMOVE) != 0)
        memset(first, 0, size);
}

void ct_shared_memory_give_back(CtSharedMemory *memory, CtExtent extent)
{
    void *start = ct_shared_memory_at(memory, extent);
    if (!start)
        return;
    ct_shared_memory_discard(start, ct_extent_size(extent));
    CtControl *control =
        extent.unit < CT_POOL_UNITS ? memory->control : ct_file_pool_control(memory->file_pool);
    __atomic_and_fetch(&control->taken[ct_extent_word(extent)], ~ct_extent_bits(extent), __ATOMIC_RELEASE);
}

/* Last first, because the list may lie in the first. */
void ct_shared_memory_give_back_range(CtSharedMemory *memory, const CtExtents *range)
{
    for (uint32_t i = length_of(range); i--;)
        ct_shared_memory_give_back(memory, range->extents[i]);
}

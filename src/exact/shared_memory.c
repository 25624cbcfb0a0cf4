/* Each segment is marked for removal as soon as it is attached. Linux still lets others attach it, and frees
 * it when the last process that has it ends, however that happens. */
#include "exact/shared_memory.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/thread.h"

enum {
    FIRST_SEGMENTS = 2,
    UNIT_LIMIT = CT_POOL_SEGMENT_LIMIT * CT_SEGMENT_UNITS,
};

G_STATIC_ASSERT(sizeof(pthread_mutex_t) <= sizeof(((CtControl *)NULL)->recorder));

struct CtSharedMemory {
    CtControl *control;
    int control_id;
    char *segments[CT_POOL_SEGMENT_LIMIT];
    guint segment_count; /* atomic, like the next */
    gboolean is_abandoned;
    GThread *supplier;
    pthread_barrier_t started;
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
    for (guint i = 0; i < memory->segment_count; i++)
        shmdt(memory->segments[i]);
    if (memory->control)
        shmdt(memory->control);
    g_free(memory);
}

static void wake_all(uint32_t *futex)
{
    syscall(SYS_futex, futex, FUTEX_WAKE, INT_MAX);
}

/* It is never unlocked: the kernel marks it when this thread ends, alone or with the process. */
static void hold_recorder_mutex(CtControl *control)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init((pthread_mutex_t *)control->recorder, &attributes);
    pthread_mutexattr_destroy(&attributes);
    pthread_mutex_lock((pthread_mutex_t *)control->recorder);
}

/* On a thread of its own, so that the program does not wait while the recorder reads a large library. */
static void *supply(void *data)
{
    CtSharedMemory *memory = data;
    CtControl *control = memory->control;
    hold_recorder_mutex(control);
    pthread_barrier_wait(&memory->started);
    for (;;) {
        uint32_t demand = g_atomic_int_get(&control->demand);
        if (g_atomic_int_get(&memory->is_abandoned))
            return NULL;
        if (demand > memory->segment_count) {
            control->is_exhausted = !add_segment(memory);
            wake_all(&control->segment_count);
        }
        syscall(SYS_futex, &control->demand, FUTEX_WAIT, demand, &(struct timespec){.tv_sec = 1});
    }
}

bool ct_shared_memory_serve(CtSharedMemory *memory, GError **error)
{
    pthread_barrier_init(&memory->started, NULL, 2);
    memory->supplier = ct_thread_new("supplier", supply, memory, error);
    if (memory->supplier)
        pthread_barrier_wait(&memory->started);
    return memory->supplier;
}

void ct_shared_memory_abandon(CtSharedMemory *memory)
{
    if (!memory->supplier)
        return;
    g_atomic_int_set(&memory->is_abandoned, true);
    g_atomic_int_inc(&memory->control->demand);
    wake_all(&memory->control->demand);
    g_thread_join(g_steal_pointer(&memory->supplier));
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

CtPauses *ct_shared_memory_pauses(CtSharedMemory *memory)
{
    return &memory->control->pauses;
}

void ct_shared_memory_describe(const CtSharedMemory *memory, CtHandover *handover)
{
    handover->control = memory->control_id;
    handover->token = memory->control->token;
}

GArray *ct_shared_memory_take_slots(CtSharedMemory *memory)
{
    CtControl *control = memory->control;
    g_atomic_int_set(&control->slots_read, g_atomic_int_get(&control->slot_count));
    CtExtent extent;
    __atomic_exchange(&control->newest_slot, &(CtExtent){0}, &extent, __ATOMIC_ACQUIRE);
    GArray *slots = g_array_new(false, false, sizeof extent);
    for (const CtSlotHeader *slot; slots->len < UNIT_LIMIT && (slot = ct_shared_memory_at(memory, extent));) {
        g_array_append_val(slots, extent);
        extent = slot->previous;
    }
    CtExtent *all = (CtExtent *)slots->data;
    for (guint i = 0; i < slots->len / 2; i++) {
        extent = all[i];
        all[i] = all[slots->len - 1 - i];
        all[slots->len - 1 - i] = extent;
    }
    return slots;
}

void *ct_shared_memory_at(const CtSharedMemory *memory, CtExtent extent)
{
    guint segment = extent.unit / CT_SEGMENT_UNITS;
    if (!extent.unit || !extent.count || extent.unit % CT_WORD_UNITS + extent.count > CT_WORD_UNITS ||
        segment >= (guint)g_atomic_int_get(&memory->segment_count))
        return NULL;
    return memory->segments[segment] + (size_t)(extent.unit % CT_SEGMENT_UNITS) * CT_UNIT_SIZE;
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

/* mincore cannot tell a page that has been swapped out from one that was never touched. */
void ct_shared_memory_find_used(const void *start, size_t pages, uint8_t *is_used)
{
    struct shm_info totals;
    if (mincore((void *)start, pages * CT_PAGE_SIZE, is_used) != 0 ||
        shmctl(0, SHM_INFO, (struct shmid_ds *)&totals) < 0 || totals.shm_swp > 0)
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
    __atomic_and_fetch(&memory->control->taken[extent.unit / CT_WORD_UNITS], ~ct_extent_bits(extent),
                       __ATOMIC_RELEASE);
}

/* Last first, because the list may lie in the first. */
void ct_shared_memory_give_back_range(CtSharedMemory *memory, const CtExtents *range)
{
    for (uint32_t i = length_of(range); i--;)
        ct_shared_memory_give_back(memory, range->extents[i]);
}

/* Processes share the bitmap and the list of slots, and may be killed at any moment, so those take no lock.
 */
#include "exact/runtime/base/pool.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <time.h>

#include "exact/runtime/base/memory.h"
#include "exact/runtime/base/pool_file.h"

enum {
    PAUSE_MS = 10,
    MOST_PAUSES = 100,
    MOST_WAITS = 3000,
    ESSENTIAL_WORDS = CT_SEGMENT_WORDS / 2, /* at the pool's end, which a log may not take */
};

static CtControl *control;
static int control_segment;
static uint64_t token, socket_name, socket_key;
static bool is_in_file; /* `control` is the second pool's */

CtControl *ct_control(void)
{
    return control;
}

bool ct_recorder_is_alive(void)
{
    return !(__atomic_load_n(&control->recorder[0], __ATOMIC_RELAXED) & FUTEX_OWNER_DIED);
}

static bool recorder_is_behind(void)
{
    uint32_t read = __atomic_load_n(&control->slots_read, __ATOMIC_RELAXED);
    return __atomic_load_n(&control->slot_count, __ATOMIC_RELAXED) > read + CT_UNREAD_SLOT_LIMIT &&
           ct_recorder_is_alive();
}

/* NULL unless the segment is the recorder's control block. */
static CtControl *attach_control(void *address)
{
    CtControl *found = (CtControl *)CT_SYSCALL(SYS_shmat, control_segment, address, 0);
    if (ct_failed((long)found))
        return NULL;
    if (found->token == token)
        return found;
    CT_SYSCALL(SYS_shmdt, found);
    return NULL;
}

/* Other threads may be reading the control block, so the new one takes its place in one step. */
static bool move_to_file(int file)
{
    CtControl *found =
        (CtControl *)CT_SYSCALL(SYS_mmap, 0, sizeof *found, PROT_READ | PROT_WRITE, MAP_SHARED, file);
    CT_SYSCALL(SYS_close, file);
    if (ct_failed((long)found))
        return false;
    CT_SYSCALL(SYS_madvise, found, sizeof *found, MADV_DONTDUMP);
    is_in_file = found->token == token && ct_move_pages(found, sizeof *found, ct_place(CT_PLACE_CONTROL));
    if (is_in_file)
        control = ct_place(CT_PLACE_CONTROL);
    else
        CT_SYSCALL(SYS_munmap, found, sizeof *found);
    return is_in_file;
}

bool ct_pool_open(const CtHandover *handover)
{
    control_segment = (int)handover->control;
    token = handover->token;
    socket_name = handover->socket;
    socket_key = handover->socket_key;
    if (handover->pool_file)
        move_to_file((int)handover->pool_file - 1);
    else
        control = attach_control(ct_place(CT_PLACE_CONTROL));
    if (!control)
        return false;
    CT_SYSCALL(SYS_madvise, control, sizeof *control, MADV_DONTDUMP);
    for (int pauses = 0; pauses < MOST_PAUSES && recorder_is_behind(); pauses++) {
        control->has_paused = true;
        CT_SYSCALL(SYS_poll, 0, 0, PAUSE_MS);
    }
    return true;
}

static bool reaches_segments(void)
{
    struct shmid_ds segment = {0};
    if (is_in_file || CT_SYSCALL(SYS_shmctl, control_segment, IPC_STAT, &segment) != 0 ||
        segment.shm_segsz != sizeof *control)
        return false;
    CtControl *found = attach_control(NULL);
    return found && CT_SYSCALL(SYS_shmdt, found) == 0;
}

static bool reaches_pool(void)
{
    if (is_in_file || reaches_segments())
        return true;
    int file = ct_recorder_is_alive() ? ct_pool_file_fetch(socket_name, socket_key) : -1;
    return file >= 0 && move_to_file(file);
}

bool ct_pool_hand_over(int *file)
{
    *file = -1;
    return reaches_segments() || (*file = ct_pool_file_fetch(socket_name, socket_key)) >= 0;
}

static uint32_t segment_count(void)
{
    return CT_MIN(__atomic_load_n(&control->segment_count, __ATOMIC_ACQUIRE), CT_POOL_SEGMENT_LIMIT);
}

static void give_segment(int id, uint32_t user)
{
    struct shmid_ds segment = {0};
    if (CT_SYSCALL(SYS_shmctl, id, IPC_STAT, &segment) != 0)
        return;
    segment.shm_perm.uid = user;
    CT_SYSCALL(SYS_shmctl, id, IPC_SET, &segment);
}

/* Their creator keeps its access, and gives later segments the control block's owner. */
void ct_pool_admit(uint32_t user)
{
    if (!ct_recorder_is_alive() || !reaches_segments())
        return;
    give_segment(control_segment, user);
    for (uint32_t i = 0; i < segment_count(); i++)
        give_segment(control->segments[i], user);
}

static CtExtent take_from_word(uint32_t word, unsigned count)
{
    uint64_t taken = __atomic_load_n(&control->taken[word], __ATOMIC_RELAXED);
    for (unsigned bit = 0; bit < CT_WORD_UNITS && taken != UINT64_MAX; bit += count) {
        CtExtent extent = {is_in_file * CT_POOL_UNITS + word * CT_WORD_UNITS + bit, count};
        while (!(taken & ct_extent_bits(extent)))
            if (__atomic_compare_exchange_n(&control->taken[word], &taken, taken | ct_extent_bits(extent),
                                            false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
                return extent;
    }
    return (CtExtent){0};
}

/* Its unit is 0 if there is no room. */
static CtExtent take(unsigned count, CtPoolNeed need)
{
    for (int waits = 0; waits < MOST_WAITS && ct_recorder_is_alive(); waits++) {
        uint32_t segments = segment_count();
        uint32_t words = segments * CT_SEGMENT_WORDS;
        CtExtent extent = {0};
        for (uint32_t word = 0; !extent.unit && word + (need == CT_NEED_SPARE ? ESSENTIAL_WORDS : 0) < words;
             word++)
            extent = take_from_word(word, count);
        if (!extent.unit || ct_extent_word(extent) / CT_SEGMENT_WORDS == segments - 1) {
            __atomic_store_n(&control->demand, segments + 1, __ATOMIC_SEQ_CST);
            CT_SYSCALL(SYS_futex, &control->demand, FUTEX_WAKE, 1);
        }
        if (extent.unit || need == CT_NEED_SPARE || (control->is_exhausted && waits >= MOST_PAUSES) ||
            control->has_lost)
            return extent;
        struct timespec pause = {0, PAUSE_MS * 1000 * 1000};
        CT_SYSCALL(SYS_futex, &control->segment_count, FUTEX_WAIT, segments, &pause);
    }
    return (CtExtent){0};
}

/* With an old size of 0, mremap maps more of the file that is behind the control block, from its start. */
static char *map_segment(uint32_t segment)
{
    if (!is_in_file)
        return (char *)CT_SYSCALL(SYS_shmat, control->segments[segment], 0, 0);
    char *file = (char *)CT_SYSCALL(SYS_mremap, control, 0, ct_file_pool_offset(segment + 1), MREMAP_MAYMOVE);
    if (ct_failed((long)file))
        return file;
    CT_SYSCALL(SYS_munmap, file, ct_file_pool_offset(segment));
    return file + ct_file_pool_offset(segment);
}

/* A segment can only be attached whole, so the extent is moved out of it and the rest is unmapped. */
static bool attach(CtExtent extent, void *address)
{
    char *whole = map_segment(ct_extent_word(extent) / CT_SEGMENT_WORDS);
    if (ct_failed((long)whole))
        return false;
    size_t size = ct_extent_size(extent);
    char *start = whole + (size_t)(extent.unit % CT_SEGMENT_UNITS) * CT_UNIT_SIZE;
    CT_SYSCALL(SYS_munmap, whole, start - whole);
    CT_SYSCALL(SYS_munmap, start + size, whole + CT_POOL_SEGMENT_SIZE - (start + size));
    CT_SYSCALL(SYS_madvise, start, size, MADV_DONTDUMP);
    if (ct_move_pages(start, size, address))
        return true;
    CT_SYSCALL(SYS_munmap, start, size);
    return false;
}

CtExtent ct_pool_map(void *address, size_t size, CtPoolNeed need)
{
    unsigned count = 1;
    while (count < CT_WORD_UNITS && (size_t)count * CT_UNIT_SIZE < size)
        count *= 2;
    CtExtent unshared = {0, count};
    if (ct_map_private(address, ct_extent_size(unshared), PROT_READ | PROT_WRITE) != 0)
        return (CtExtent){0};
    CtExtent extent = reaches_pool() ? take(count, need) : unshared;
    if (extent.unit && attach(extent, address))
        return extent;
    if (extent.unit)
        __atomic_and_fetch(&control->taken[ct_extent_word(extent)], ~ct_extent_bits(extent),
                           __ATOMIC_RELEASE);
    if (need == CT_NEED_SPARE) {
        CT_SYSCALL(SYS_munmap, address, ct_extent_size(unshared));
        return (CtExtent){0};
    }
    control->has_lost = true;
    return unshared;
}

bool ct_pool_extend(CtExtents *list, void *start, size_t *size, size_t wanted, CtPoolNeed need)
{
    while (*size < wanted && list->count < CT_EXTENT_LIMIT) {
        CtExtent extent = ct_pool_map((char *)start + *size, CT_MAX(*size, wanted - *size), need);
        if (!extent.count)
            return false;
        list->extents[list->count] = extent;
        __atomic_store_n(&list->count, list->count + 1, __ATOMIC_RELEASE);
        *size += ct_extent_size(extent);
    }
    return *size >= wanted;
}

uint32_t ct_pool_announce(CtSlotHeader *slot, CtSlotKind kind, CtExtent extent)
{
    uint32_t number = __atomic_add_fetch(&control->slot_count, 1, __ATOMIC_RELAXED);
    *slot = (CtSlotHeader){kind, number};
    while (extent.unit && !__atomic_compare_exchange(&control->newest_slot, &slot->previous, &extent, false,
                                                     __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
    }
    return number;
}

#include "collect/snapshots.h"

#include <sys/uio.h>

#include "collect/registers.h"
#include "symbols/unwind.h"

enum {
    MOST_BYTES = 4 * 1024 * 1024,
    /* A new thread may stop the unwinder at its first sample, before that can be seen from here. */
    UNCONDITIONAL_SNAPSHOTS = 3,
    /* The wait grows with each one, so that a lag that lasts is not made worse. */
    FIRST_WAIT_US = 2000,
    WAIT_GROWTH_US = 500,
};

typedef struct {
    unsigned taken;
    int64_t due_at;
} Thread;

struct CtSnapshots {
    GHashTable *threads; /* tid to Thread */
    uint8_t *buffer;
};

CtSnapshots *ct_snapshots_new(void)
{
    CtSnapshots *snapshots = g_new(CtSnapshots, 1);
    *snapshots = (CtSnapshots){g_hash_table_new_full(NULL, NULL, NULL, g_free), g_malloc(MOST_BYTES)};
    return snapshots;
}

void ct_snapshots_free(CtSnapshots *snapshots)
{
    g_hash_table_unref(snapshots->threads);
    g_free(snapshots->buffer);
    g_free(snapshots);
}

static bool claim_turn(CtSnapshots *snapshots, int32_t tid, bool is_behind, int64_t now)
{
    Thread *thread = g_hash_table_lookup(snapshots->threads, GINT_TO_POINTER(tid));
    if (!thread) {
        thread = g_new0(Thread, 1);
        g_hash_table_insert(snapshots->threads, GINT_TO_POINTER(tid), thread);
    }
    if (now < thread->due_at || (!is_behind && thread->taken >= UNCONDITIONAL_SNAPSHOTS))
        return false;
    thread->due_at = now + FIRST_WAIT_US + (int64_t)WAIT_GROWTH_US * thread->taken++;
    return true;
}

void ct_snapshots_take(CtSnapshots *snapshots, bool is_behind, CtRecord *sample)
{
    const CtUnwindArch *arch = ct_unwind_arch(ct_registers_native_arch());
    int64_t now = g_get_monotonic_time();
    CtRawRegisters registers;
    if (!arch || !claim_turn(snapshots, sample->tid, is_behind, now) ||
        !ct_registers_decode(ct_registers_native_arch(), &sample->sample, &registers))
        return;
    /* The read stops where the stack does. */
    uint64_t start = registers.values[arch->stack_pointer];
    struct iovec local = {snapshots->buffer, MOST_BYTES};
    struct iovec remote = {(void *)(uintptr_t)start, MOST_BYTES};
    ssize_t size = process_vm_readv(sample->tid, &local, 1, &remote, 1, 0);
    if (size > (ssize_t)sample->sample.stack_size)
        sample->sample.snapshot = (CtRawSnapshot){snapshots->buffer, size, start, now};
}

void ct_snapshots_forget(CtSnapshots *snapshots, int32_t tid)
{
    g_hash_table_remove(snapshots->threads, GINT_TO_POINTER(tid));
}

/* A ring belongs to a dummy event on this process, not to an event on the target. So it outlives any thread
 * that is measured, and its descriptor never reports a hang-up, which would turn polling into spinning. */
#include "collect/perf/ring.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "collect/os/affinity.h"

struct CtRing {
    int fd;
    struct perf_event_mmap_page *control;
    size_t mapped_size;
    const uint8_t *data;
    size_t size;
    atomic_uint_least64_t last_read; /* where the last record that was read starts */
    int cpu;
    size_t largest_record;
    bool was_full;
};

/* How every sample starts, given the fields that a plan asks for. */
typedef struct {
    struct perf_event_header header;
    uint64_t id, address;
    uint32_t pid, tid;
    uint64_t time;
} SampleStart;

CtRing *ct_ring_new(int cpu, size_t size, size_t wake_after)
{
    struct perf_event_attr attr = ct_perf_dummy();
    attr.watermark = true;
    attr.wakeup_watermark = wake_after;
    int fd = ct_perf_open(&attr, (CtPerfScope){CT_THIS_THREAD, cpu, CT_NO_GROUP});
    if (fd < 0) {
        errno = -fd;
        return NULL;
    }
    size_t page = getpagesize();
    uint8_t *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        int failure = errno;
        close(fd);
        errno = failure;
        return NULL;
    }
    CtRing *ring = g_new(CtRing, 1);
    *ring = (CtRing){fd, (struct perf_event_mmap_page *)memory, page + size, memory + page, size, .cpu = cpu};
    return ring;
}

void ct_ring_free(CtRing *ring)
{
    munmap(ring->control, ring->mapped_size);
    close(ring->fd);
    g_free(ring);
}

int ct_ring_fd(const CtRing *ring)
{
    return ring->fd;
}

bool ct_ring_connect(const CtRing *ring, int event_fd)
{
    return ioctl(event_fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0;
}

static void visit_wrapped(const CtRing *ring, size_t offset, size_t size, CtRingVisitor *visit, void *data)
{
    g_autofree uint8_t *whole = g_malloc(size);
    size_t first_part = ring->size - offset;
    memcpy(whole, ring->data + offset, first_part);
    memcpy(whole + first_part, ring->data, size - first_part);
    visit((const struct perf_event_header *)whole, data);
}

void ct_ring_read(CtRing *ring, CtRingVisitor *visit, void *data)
{
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    uint64_t start = ring->control->data_tail;
    for (uint64_t tail = start; tail != head;) {
        size_t offset = tail & (ring->size - 1);
        const struct perf_event_header *header = (const struct perf_event_header *)(ring->data + offset);
        size_t size = header->size;
        if (size < sizeof *header || size > head - tail)
            size = head - tail; /* not a record: there is no finding the next one */
        else if (offset + size > ring->size)
            visit_wrapped(ring, offset, size, visit, data);
        else
            visit(header, data);
        atomic_store_explicit(&ring->last_read, tail, memory_order_relaxed);
        tail += size;
        __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
        ring->largest_record = MAX(ring->largest_record, size);
    }
    head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    ring->was_full |= head - start + 2 * ring->largest_record > ring->size;
}

static void add_lost(const struct perf_event_header *record, void *sum)
{
    const struct {
        uint64_t id, count;
    } *lost = (const void *)(record + 1);
    if (record->type == PERF_RECORD_LOST)
        *(uint64_t *)sum += lost->count;
}

/* This thread gives itself its own name again, on that CPU, which makes a record. */
uint64_t ct_ring_take_last_losses(CtRing *ring)
{
    g_autoptr(GArray) cpus = g_array_append_val(g_array_new(false, false, sizeof(int)), ring->cpu);
    g_auto(CtAffinity) affinity = {0};
    if (!ring->was_full || !ct_affinity_narrow(&affinity, cpus))
        return 0;
    struct perf_event_attr attr = ct_perf_dummy();
    attr.comm = true;
    attr.disabled = false;
    int fd = ct_perf_open(&attr, (CtPerfScope){CT_THIS_THREAD, ring->cpu, CT_NO_GROUP});
    if (fd < 0)
        return 0;
    char name[16];
    if (ct_ring_connect(ring, fd) && prctl(PR_GET_NAME, name) == 0)
        prctl(PR_SET_NAME, name);
    close(fd);
    uint64_t lost = 0;
    ct_ring_read(ring, add_lost, &lost);
    return lost;
}

static void copy_out(const CtRing *ring, uint64_t position, void *bytes, size_t size)
{
    size_t offset = position & (ring->size - 1);
    size_t first_part = MIN(size, ring->size - offset);
    memcpy(bytes, ring->data + offset, first_part);
    memcpy((uint8_t *)bytes + first_part, ring->data, size - first_part);
}

CtSighting ct_ring_newest_sample(const CtRing *ring)
{
    uint64_t position = ring->last_read;
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    CtSighting newest = {0};
    for (SampleStart start; position < head; position += start.header.size) {
        copy_out(ring, position, &start, sizeof start);
        if (start.header.size < sizeof start.header)
            break;
        if (start.header.type == PERF_RECORD_SAMPLE)
            newest = (CtSighting){start.tid, start.time};
    }
    return newest;
}

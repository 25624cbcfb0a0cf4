/* With PEBS and IBS, the kernel puts the precise address into the registers of the later interrupt, and
 * copies that interrupt's stack. Only the call chain starts at the interrupt's own address. To do likewise,
 * the reader gets a copy of each ring, in which a precise sample has the address of the sample before it. */
#pragma once

#include <asm/perf_regs.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "events.h"

enum {
    MOST_RINGS = 1024,
    LARGEST_RECORD = 65536,
};

typedef struct {
    struct perf_event_mmap_page *real;
    struct perf_event_mmap_page *copy;
    uint64_t earlier_address;
} Ring;

static Ring rings[MOST_RINGS];
static pthread_mutex_t rings_lock = PTHREAD_MUTEX_INITIALIZER;

static const Event *event_with_id(uint64_t id)
{
    for (int fd = 0; fd < MOST_DESCRIPTORS; fd++)
        if (events[fd].is_hardware && events[fd].id == id)
            return &events[fd];
    return NULL;
}

/* The words are the header, the identifier and the address, and then the fields that were asked for. */
static void skid(Ring *ring, uint64_t *words)
{
    struct perf_event_header *header = (struct perf_event_header *)words;
    bool is_user_sample = header->type == PERF_RECORD_SAMPLE &&
                          (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
    const Event *event = is_user_sample ? event_with_id(words[1]) : NULL;
    if (!event || event->attr.precise_ip < 2)
        return;
    uint64_t interrupted = words[2], fields = event->attr.sample_type;
    header->misc |= PERF_RECORD_MISC_EXACT_IP;
    words[2] = ring->earlier_address ?: interrupted;
    ring->earlier_address = interrupted;
    uint64_t *at = words + 3 +
                   __builtin_popcountll(
                       fields & (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD));
    if (fields & PERF_SAMPLE_CALLCHAIN)
        at += 1 + *at;
    uint64_t registers = event->attr.sample_regs_user;
    if ((fields & PERF_SAMPLE_REGS_USER) && *at && (registers & ONLY(PERF_REG_X86_IP)))
        at[1 + __builtin_popcountll(registers & FIRST(PERF_REG_X86_IP))] = words[2];
}

static void copy_records(Ring *ring)
{
    static uint64_t words[LARGEST_RECORD / sizeof(uint64_t)];
    uint64_t head = __atomic_load_n(&ring->real->data_head, __ATOMIC_ACQUIRE),
             mask = ring->real->data_size - 1;
    const uint64_t *from = (const uint64_t *)((char *)ring->real + getpagesize());
    uint64_t *to = (uint64_t *)((char *)ring->copy + getpagesize());
    for (uint64_t at = ring->copy->data_head; at < head;) {
        size_t size = ((const struct perf_event_header *)&from[(at & mask) / 8])->size;
        for (size_t i = 0; i < size; i += 8)
            words[i / 8] = from[((at + i) & mask) / 8];
        skid(ring, words);
        for (size_t i = 0; i < size; i += 8)
            to[((at + i) & mask) / 8] = words[i / 8];
        at += size;
    }
    __atomic_store_n(&ring->copy->data_head, head, __ATOMIC_RELEASE);
    ring->real->data_tail = ring->copy->data_tail;
}

static void update_rings(void)
{
    pthread_mutex_lock(&rings_lock);
    for (int i = 0; i < MOST_RINGS; i++)
        if (rings[i].copy)
            copy_records(&rings[i]);
    pthread_mutex_unlock(&rings_lock);
}

/* Puts `ring` in the place of the one whose copy is `old`, which is NULL to add it. */
static void replace_ring(const void *old, Ring ring)
{
    pthread_mutex_lock(&rings_lock);
    for (int i = 0; i < MOST_RINGS; i++) {
        if (rings[i].copy == old) {
            rings[i] = ring;
            break;
        }
    }
    pthread_mutex_unlock(&rings_lock);
}

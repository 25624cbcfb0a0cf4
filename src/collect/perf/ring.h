/* A ring buffer that the kernel writes one CPU's records to. One thread at a time may read. */
#pragma once

#include "collect/perf/perf.h"

typedef struct CtRing CtRing;

/* `size` is a power of two, at least a page. Its descriptor polls readable after each `wake_after` bytes.
 * NULL with errno set: EPERM or ENOMEM if there is too little lockable memory. */
CtRing *ct_ring_new(int cpu, size_t size, size_t wake_after);
void ct_ring_free(CtRing *ring);

int ct_ring_fd(const CtRing *ring);

/* Sends the records of an event on the same CPU and clock here. False with errno set. */
bool ct_ring_connect(const CtRing *ring, int event_fd);

/* The record is whole and aligned, and lasts until the visitor returns. */
typedef void CtRingVisitor(const struct perf_event_header *record, void *data);

/* Takes out every record that is there now. */
void ct_ring_read(CtRing *ring, CtRingVisitor *visit, void *data);

/* The kernel tells of lost records only before the next one that it writes. After the last read, this gives
 * the number that it has not told of. */
uint64_t ct_ring_take_last_losses(CtRing *ring);

typedef struct {
    pid_t tid; /* 0 if there is no sample */
    uint64_t time;
} CtSighting;

/* Any thread may call, even during a read. It is only a hint: the kernel may be writing over that record. */
CtSighting ct_ring_newest_sample(const CtRing *ring);

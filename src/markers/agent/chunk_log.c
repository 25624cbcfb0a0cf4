#include "markers/agent/chunk_log.h"

enum {
    /* Nanoseconds. Taking a sample takes longer, so a value that lasted less has none, and is overwritten.
     * This bounds how fast a log grows. */
    SHORTEST_STAY = 250,
};

static const uint64_t LONGEST_OFFSET = UINT64_MAX >> CT_ENTRY_VALUE_BITS;

/* The lowest that is free, so that few pages are ever touched. 0 if there is none. */
static uint32_t take_chunk(CtMarkerMemory *memory)
{
    if (__atomic_load_n(&memory->header.chunk_count, __ATOMIC_RELAXED) >= CT_CHUNK_LIMIT)
        return 0;
    for (uint32_t word = 0; word < CT_CHUNK_LIMIT / 64; word++) {
        uint64_t *bits = &memory->taken_chunks[word];
        for (uint64_t vacant; (vacant = ~__atomic_load_n(bits, __ATOMIC_RELAXED));) {
            uint64_t bit = vacant & -vacant;
            if (__atomic_fetch_or(bits, bit, __ATOMIC_ACQUIRE) & bit)
                continue;
            __atomic_add_fetch(&memory->header.chunk_count, 1, __ATOMIC_RELAXED);
            return word * 64 + __builtin_ctzll(bit);
        }
    }
    return 0;
}

static void put(CtLogChunk *chunk, uint32_t index, uint64_t time, uint32_t value)
{
    __atomic_store_n(&chunk->entries[index], (time - chunk->base) << CT_ENTRY_VALUE_BITS | value,
                     __ATOMIC_RELAXED);
    __atomic_store_n(&chunk->count, index + 1, __ATOMIC_RELEASE);
}

static bool add_chunk(CtMarkerMemory *memory, CtChunkList *log, uint64_t time, uint32_t value)
{
    uint32_t number = take_chunk(memory);
    if (!number)
        return false;
    CtLogChunk *chunk = &memory->chunks[number];
    chunk->base = time;
    chunk->next = 0;
    put(chunk, 0, time, value);
    uint32_t *link = log->last ? &memory->chunks[log->last % CT_CHUNK_LIMIT].next : &log->first;
    __atomic_store_n(link, number, __ATOMIC_RELEASE);
    log->last = number;
    return true;
}

/* A chunk's last entry is kept for saying that there was no room. */
void ct_chunk_log_add(CtMarkerMemory *memory, CtChunkList *log, uint64_t time, uint32_t value)
{
    CtLogChunk *chunk = &memory->chunks[log->last % CT_CHUNK_LIMIT];
    uint32_t count = chunk->count;
    if (count == 0 || count >= CT_CHUNK_ENTRIES) {
        add_chunk(memory, log, time, value);
        return;
    }
    uint64_t last_time = ct_chunk_time(chunk, count - 1);
    bool fits = time - chunk->base <= LONGEST_OFFSET;
    if (time - last_time < SHORTEST_STAY)
        put(chunk, count - 1, last_time, value);
    else if (fits && count < CT_CHUNK_ENTRIES - 1)
        put(chunk, count, time, value);
    else if (!add_chunk(memory, log, time, value))
        put(chunk, count, fits ? time : last_time, CT_UNKNOWN_REGION);
}

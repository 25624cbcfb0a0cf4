/* Hashing a key of several numbers. */
#pragma once

#include <stdint.h>
#include <string.h>

/* Adds a word, multiplying by 2^64 over the golden ratio. Use the upper half of the result. */
static inline uint64_t ct_hash_add(uint64_t hash, uint64_t word)
{
    return (hash + word) * 0x9e3779b97f4a7c15;
}

/* Adds bytes, and their number, to a digest: 64 bits that stand for them wherever nobody gains by a clash. */
static inline uint64_t ct_digest_add(uint64_t digest, const void *bytes, size_t size)
{
    const char *at = bytes;
    uint64_t word = size;
    for (size_t left = size;;) {
        __uint128_t product = (__uint128_t)(digest ^ word ^ 0x2545f4914f6cdd1d) * 0x9e3779b97f4a7c15;
        digest = (uint64_t)product ^ (uint64_t)(product >> 64);
        if (left == 0)
            return digest;
        word = 0;
        size_t step = left < sizeof word ? left : sizeof word;
        if (step == sizeof word)
            memcpy(&word, at, sizeof word);
        else
            memcpy(&word, at, step);
        at += step;
        left -= step;
    }
}

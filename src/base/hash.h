/* Hashing a key of several numbers. */
#pragma once

#include <stdint.h>

/* Adds a word, multiplying by 2^64 over the golden ratio. Use the upper half of the result. */
static inline uint64_t ct_hash_add(uint64_t hash, uint64_t word)
{
    return (hash + word) * 0x9e3779b97f4a7c15;
}

/* Replaying a trace is the one time that the runtime uses vector registers. It keeps to SSE2, which leaves
 * their upper parts alone, and to integers, which leave the status register alone. */
#pragma once

#include "exact/runtime/base/system.h"

/* For functions that run only between the two below. */
#define CT_USES_VECTORS __attribute__((target("sse2")))

typedef uint32_t CtWords __attribute__((vector_size(16), aligned(4)));
typedef int32_t CtSignedWords __attribute__((vector_size(16)));
typedef uint16_t CtHalfWords __attribute__((vector_size(16)));
typedef float CtFloats __attribute__((vector_size(16), aligned(4)));

enum {
    CT_VECTOR_WORDS = 4,
};

typedef struct {
    uint8_t bytes[16][16];
} CtSavedVectors;

/* Picks four lanes of two vectors, by their numbers from 0 to 7. GCC has Clang's builtin only since 12. */
#ifdef __clang__
#define CT_SHUFFLE __builtin_shufflevector
#else
#define CT_SHUFFLE(first, second, ...) __builtin_shuffle(first, second, (CtWords){__VA_ARGS__})
#endif

/* Their top bits, with the first lane's lowest. */
CT_USES_VECTORS static inline unsigned ct_lane_bits(CtWords lanes)
{
    return __builtin_ia32_movmskps((CtFloats)lanes);
}

#define CT_EACH_VECTOR(text) ".irp i,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" text "\n.endr"

static inline void ct_vectors_save(CtSavedVectors *saved)
{
    __asm__ volatile(CT_EACH_VECTOR("movups %%xmm\\i, 16 * \\i(%0)") : : "r"(saved) : "memory");
}

static inline void ct_vectors_restore(const CtSavedVectors *saved)
{
    __asm__ volatile(CT_EACH_VECTOR("movups 16 * \\i(%0), %%xmm\\i") : : "r"(saved) : "memory");
}

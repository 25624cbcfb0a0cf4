/* What the CPU that we are running on can execute. */
#pragma once

/* The width of its widest floating-point vectors, or 0 if that is not known. */
static inline unsigned ct_native_vector_bits(void)
{
#if defined(__x86_64__)
    return __builtin_cpu_supports("avx512f") ? 512 : __builtin_cpu_supports("avx") ? 256 : 128;
#else
    return 0;
#endif
}

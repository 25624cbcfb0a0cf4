#include "collect/ceilings/kernels.h"

#if defined(__x86_64__)

/* One pass is at %0, and the arrays are %4 apart. */
#define KERNEL(name, before, pass, after)                                                                    \
    static void name(const CtSweep *sweep)                                                                   \
    {                                                                                                        \
        char *at;                                                                                            \
        size_t sweeps = sweep->sweeps;                                                                       \
        __asm__ volatile(before "1: mov %2, %0\n .p2align 6\n 2:" pass "add $512, %0\n cmp %3, %0\n jb 2b\n" \
                                "dec %1\n jnz 1b\n" after                                                    \
                         : "=&r"(at), "+&r"(sweeps)                                                          \
                         : "r"(sweep->data), "r"(sweep->data + sweep->bytes), "r"(sweep->apart),             \
                           "r"(3 * sweep->apart)                                                             \
                         : "memory", "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",   \
                           "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");            \
    }

#define EACH(values, text) ".irp i," values "\n" text "\n.endr\n"
#define REGISTERS "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"

/* Twelve chains keep two pipes full through a latency of six cycles. */
#define CHAINS "0,1,2,3,4,5,6,7,8,9,10,11"
#define ADDING_CHAINS "0,1,2,3,4,5"
#define MULTIPLYING_CHAINS "6,7,8,9,10,11"
enum {
    CHAIN_COUNT = 12,
    ROUNDS = 4,
};
#define FOUR_TIMES(text) text text text text

// clang-format off
#define FUSED(name, type, r) KERNEL(name, \
    EACH(REGISTERS, "vmovaps (%2), %%" r "\\i"), \
    FOUR_TIMES(EACH(CHAINS, "vfmadd231" type " %%" r "14, %%" r "15, %%" r "\\i")), "vzeroupper")

/* `third` is the operand that AVX has and SSE lacks. The products are of ones, so that they stay in range. */
#define UNFUSED(name, v, type, r, third, ones, after) KERNEL(name, \
    EACH(REGISTERS, v "movaps (%2), %%" r "\\i") v "div" ones " %%" r "15, %%" r "15" third "15\n", \
    FOUR_TIMES(EACH(ADDING_CHAINS, v "add" type " %%" r "15, %%" r "\\i" third "\\i") \
               EACH(MULTIPLYING_CHAINS, v "mul" type " %%" r "15, %%" r "\\i" third "\\i")), after)

FUSED(fused_double, "sd", "xmm")
FUSED(fused_double_128, "pd", "xmm")
FUSED(fused_double_256, "pd", "ymm")
FUSED(fused_double_512, "pd", "zmm")
FUSED(fused_single, "ss", "xmm")
FUSED(fused_single_128, "ps", "xmm")
FUSED(fused_single_256, "ps", "ymm")
FUSED(fused_single_512, "ps", "zmm")
UNFUSED(plain_double, "", "sd", "xmm", " #", "pd", "")
UNFUSED(plain_double_128, "", "pd", "xmm", " #", "pd", "")
UNFUSED(plain_double_256, "v", "pd", "ymm", ", %%ymm", "pd", "vzeroupper")
UNFUSED(plain_single, "", "ss", "xmm", " #", "ps", "")
UNFUSED(plain_single_128, "", "ps", "xmm", " #", "ps", "")
UNFUSED(plain_single_256, "v", "ps", "ymm", ", %%ymm", "ps", "vzeroupper")

/* `offsets` are those of the vectors in a block. */
#define ACCESSES(bits, move, r, offsets, after) \
    KERNEL(load_##bits, "", EACH(offsets, move " \\i(%0), %%" r "0"), after) \
    KERNEL(load_four_##bits, "", EACH(offsets, move " \\i(%0), %%" r "0\n" move " \\i(%0,%4), %%" r "1\n" \
                                               move " \\i(%0,%4,2), %%" r "2\n" move " \\i(%0,%5), %%" r "3"), after) \
    KERNEL(update_##bits, "", EACH(offsets, move " \\i(%0), %%" r "0\n" move " %%" r "0, \\i(%0)"), after) \
    KERNEL(triad_##bits, "", EACH(offsets, move " \\i(%0,%4), %%" r "0\n" move " \\i(%0,%4,2), %%" r "1\n" \
                                           move " %%" r "0, \\i(%0)"), after) \
    static CtKernel *const accesses_##bits[] = {load_##bits, load_four_##bits, update_##bits, triad_##bits};

ACCESSES(128, "movaps", "xmm", "0,16,32,48,64,80,96,112,128,144,160,176,192,208,224,240,"
                               "256,272,288,304,320,336,352,368,384,400,416,432,448,464,480,496", "")
ACCESSES(256, "vmovaps", "ymm", "0,32,64,96,128,160,192,224,256,288,320,352,384,416,448,480", "vzeroupper")
ACCESSES(512, "vmovaps", "zmm", "0,64,128,192,256,320,384,448", "vzeroupper")
// clang-format on

static CtWidth widest(void)
{
    return __builtin_cpu_supports("avx512f") ? CT_WIDTH_512
           : __builtin_cpu_supports("avx")   ? CT_WIDTH_256
                                             : CT_WIDTH_128;
}

CtKernel *ct_kernel_of_access(CtAccessPattern pattern)
{
    static CtKernel *const *const by_width[CT_WIDTH_COUNT] = {NULL, accesses_128, accesses_256, accesses_512};
    return by_width[widest()][pattern];
}

CtKernel *ct_kernel_of_arithmetic(CtWidth width, bool is_double, unsigned *flops)
{
    static CtKernel *const kernels[2][2][CT_WIDTH_COUNT] = {
        {{plain_single, plain_single_128, plain_single_256},
         {plain_double, plain_double_128, plain_double_256}},
        {{fused_single, fused_single_128, fused_single_256, fused_single_512},
         {fused_double, fused_double_128, fused_double_256, fused_double_512}},
    };
    bool fuses = __builtin_cpu_supports("fma");
    unsigned lanes = width == CT_WIDTH_SCALAR ? 1 : (is_double ? 1U : 2U) << width;
    *flops = ROUNDS * CHAIN_COUNT * lanes * (fuses ? 2 : 1);
    return width <= widest() ? kernels[fuses][is_double][width] : NULL;
}

CtKernel *ct_kernel_without_fusing(unsigned *flops)
{
    *flops = ROUNDS * CHAIN_COUNT * 2;
    return plain_double_128;
}

#endif

#include "collect/ceilings/kernels.h"

#if defined(__aarch64__)

/* One pass is at %0. The other arrays' places are in x9, x10 and x11. */
#define KERNEL(name, before, pass)                                                                           \
    static void name(const CtSweep *sweep)                                                                   \
    {                                                                                                        \
        char *at;                                                                                            \
        size_t sweeps = sweep->sweeps;                                                                       \
        __asm__ volatile(before "1: mov %0, %2\n .p2align 6\n 2:" pass                                       \
                                "add %0, %0, #512\n cmp %0, %3\n b.lo 2b\n subs %1, %1, #1\n b.ne 1b"        \
                         : "=&r"(at), "+&r"(sweeps)                                                          \
                         : "r"(sweep->data), "r"(sweep->data + sweep->bytes), "r"(sweep->apart)              \
                         : "memory", "cc", "x9", "x10", "x11", "v0", "v1", "v2", "v3", "v4", "v5", "v6",     \
                           "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15", "v16", "v17", "v18",  \
                           "v19", "v20", "v21", "v22", "v23", "v24", "v25");                                 \
    }

#define EACH(values, text) ".irp i," values "\n" text "\n.endr\n"

/* Enough to keep four pipes full through a latency of six cycles. */
#define CHAINS "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23"
enum {
    CHAIN_COUNT = 24,
    ROUNDS = 2,
};

#define PAIRS "0,32,64,96,128,160,192,224,256,288,320,352,384,416,448,480"
#define OTHER_ARRAYS "add x9, %0, %4\n add x10, x9, %4\n add x11, x10, %4\n"

// clang-format off
#define ARITHMETIC(name, text) KERNEL(name, EACH(CHAINS ",24,25", "ldr q\\i, [%2]"), EACH(CHAINS, text) EACH(CHAINS, text))

ARITHMETIC(fused_double, "fmadd d\\i, d24, d25, d\\i")
ARITHMETIC(fused_double_128, "fmla v\\i\\().2d, v24.2d, v25.2d")
ARITHMETIC(fused_single, "fmadd s\\i, s24, s25, s\\i")
ARITHMETIC(fused_single_128, "fmla v\\i\\().4s, v24.4s, v25.4s")
ARITHMETIC(plain_double_128, "fadd v\\i\\().2d, v\\i\\().2d, v24.2d")

KERNEL(load, "", EACH(PAIRS, "ldp q0, q1, [%0, #\\i]"))
KERNEL(load_four, "", OTHER_ARRAYS EACH(PAIRS, "ldp q0, q1, [%0, #\\i]\n ldp q2, q3, [x9, #\\i]\n"
                                               "ldp q4, q5, [x10, #\\i]\n ldp q6, q7, [x11, #\\i]"))
KERNEL(update, "", EACH(PAIRS, "ldp q0, q1, [%0, #\\i]\n stp q0, q1, [%0, #\\i]"))
// clang-format on

CtKernel *ct_kernel_of_access(CtAccessPattern pattern)
{
    /* Many of these cores write a stream without reading it first, so a triad's traffic would be a guess. */
    static CtKernel *const kernels[CT_ACCESS_COUNT] = {load, load_four, update};
    return kernels[pattern];
}

CtKernel *ct_kernel_of_arithmetic(CtWidth width, bool is_double, unsigned *flops)
{
    static CtKernel *const kernels[2][CT_WIDTH_COUNT] = {{fused_single, fused_single_128},
                                                         {fused_double, fused_double_128}};
    unsigned lanes = width == CT_WIDTH_SCALAR ? 1 : is_double ? 2 : 4;
    *flops = ROUNDS * CHAIN_COUNT * lanes * 2;
    return kernels[is_double][width];
}

CtKernel *ct_kernel_without_fusing(unsigned *flops)
{
    *flops = ROUNDS * CHAIN_COUNT * 2;
    return plain_double_128;
}

#endif

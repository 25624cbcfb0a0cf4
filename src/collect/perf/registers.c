#include "collect/perf/registers.h"

#define BIT(number) (UINT64_C(1) << (number))

enum {
    SLOT_LIMIT = 33,
    UNUSED = -1,
    PC = -2,
};

typedef struct {
    unsigned count;
    int8_t dwarf[SLOT_LIMIT]; /* by the kernel's number, from its asm/perf_regs.h */
    uint64_t essential;
} RegisterMap;

static const RegisterMap maps[] = {
    [CT_ARCH_UNKNOWN] = {0},
    /* ax bx cx dx si di bp sp ip, the flags and six segments, r8 to r15. Essential: sp and ip. */
    [CT_ARCH_X86_64] = {24,
                        {0,      3,      2,      1,      4, 5, 6,  7,  PC, UNUSED, UNUSED, UNUSED,
                         UNUSED, UNUSED, UNUSED, UNUSED, 8, 9, 10, 11, 12, 13,     14,     15},
                        BIT(7) | BIT(8)},
    /* x0 to x29, lr, sp, pc. Essential: the last three. */
    [CT_ARCH_AARCH64] = {33,
                         {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                          17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, PC},
                         BIT(30) | BIT(31) | BIT(32)},
};

CtArch ct_registers_native_arch(void)
{
#if defined(__x86_64__)
    return CT_ARCH_X86_64;
#elif defined(__aarch64__)
    return CT_ARCH_AARCH64;
#else
    return CT_ARCH_UNKNOWN;
#endif
}

uint64_t ct_registers_mask(CtArch arch, bool for_unwinding)
{
    const RegisterMap *map = &maps[arch];
    uint64_t mask = map->essential;
    for (unsigned slot = 0; for_unwinding && slot < map->count; slot++)
        if (map->dwarf[slot] != UNUSED)
            mask |= BIT(slot);
    return mask;
}

uint64_t ct_registers_mask_of_sp_and_pc(CtArch arch)
{
    uint64_t mask = maps[arch].essential;
    while (__builtin_popcountll(mask) > 2)
        mask &= mask - 1;
    return mask;
}

bool ct_registers_decode(CtArch arch, const CtRecordSample *sample, CtRawRegisters *registers)
{
    if (sample->register_abi == PERF_SAMPLE_REGS_ABI_NONE)
        return false;
    const RegisterMap *map = &maps[arch];
    const uint64_t *next = sample->registers;
    *registers = (CtRawRegisters){.is_32_bit = sample->register_abi == PERF_SAMPLE_REGS_ABI_32};
    for (unsigned slot = 0; slot < map->count; slot++) {
        if (!(sample->register_mask & BIT(slot)))
            continue;
        uint64_t value = *next++;
        if (map->dwarf[slot] == PC) {
            registers->pc = value;
        } else if (map->dwarf[slot] != UNUSED && sample->register_abi == PERF_SAMPLE_REGS_ABI_64) {
            registers->values[map->dwarf[slot]] = value;
            registers->known |= BIT(map->dwarf[slot]);
        }
    }
    return true;
}

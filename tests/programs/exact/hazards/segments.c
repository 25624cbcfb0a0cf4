#include "hazard.h"

#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <sys/auxv.h>

int main(void)
{
    static long table[] = {10, 20, 30, 40};
    long base, value;
    assert(syscall(SYS_arch_prctl, ARCH_GET_GS, &base) == 0 && base == 0);
    syscall(SYS_arch_prctl, ARCH_SET_GS, table);
    __asm__ volatile("mov %%gs:8, %0; add %%gs:(%1), %0; add %%gs:(%1, %2, 8), %0; addq $2, %%gs:(, %2, 8)"
                     : "=&a"(value)
                     : "S"(16L), "D"(1L)
                     : "memory");
    assert(value == 90 && table[1] == 22);
    if (!(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE))
        return 0;
    __asm__ volatile("wrgsbase %2; rdgsbase %0; mov %%gs:0, %1" : "=r"(base), "=b"(value) : "r"(table + 3));
    assert(base == (long)(table + 3) && value == 40);
}

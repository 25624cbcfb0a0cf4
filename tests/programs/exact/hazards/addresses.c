#include "hazard.h"

#include <time.h>

/* It is copied far from the cache, with its data. */
extern const char far_code[], far_end[];
__asm__("far_code: mov 1f(%rip), %esi; addl $2, 1f(%rip); add 1f(%rip), %esi; movd 1f(%rip), %xmm0\n"
        "movd %xmm0, %eax; add %esi, %eax; lea 2f(%rip), %rdi; mov %rdi, 3f(%rip); jmp *3f(%rip); 2: ret\n"
        "1: .long 10; 3: .quad 0; far_end:");

int main(void)
{
    for (uintptr_t address = 0x10000000; address < 1UL << 44; address <<= 5) {
        void *code = mmap((void *)address, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        assert(call(memcpy(code, far_code, far_end - far_code)) == 34);
    }
    struct timespec by_vdso, by_kernel;
    clock_gettime(CLOCK_MONOTONIC, &by_vdso);
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &by_kernel);
    assert(by_kernel.tv_sec - by_vdso.tv_sec < 60 && by_kernel.tv_sec >= by_vdso.tv_sec);
}

/* A pointer that the loader has made read-only can still be unprotected and changed, as hooking tools do. */
#include "hazard.h"

static int one(void)
{
    return 1;
}

static int two(void)
{
    return 2;
}

__attribute__((section(".data.rel.ro"), used)) static int (*slot)(void) = one;
int call_slot(void);
int jump_slot(void);
__asm__(".pushsection .text\n"
        "call_slot: push %rax; call *slot(%rip); pop %rcx; ret\n"
        "jump_slot: jmp *slot(%rip)\n"
        ".popsection");

static void protect(int protection)
{
    uintptr_t page = sysconf(_SC_PAGESIZE);
    assert(mprotect((void *)((uintptr_t)&slot / page * page), page, protection) == 0);
}

static void check(int expected)
{
    assert(call_slot() == expected && jump_slot() == expected);
}

int main(void)
{
    int (*volatile * changeable)(void) = &slot;
    for (int round = 0; round < 3; round++) {
        check(1);
        protect(PROT_READ | PROT_WRITE);
        *changeable = two;
        check(2);
        *changeable = one;
        check(1);
        *changeable = two;
        protect(PROT_READ);
        check(2);
        protect(PROT_READ | PROT_WRITE);
        *changeable = one;
        protect(PROT_READ);
    }
    return 0;
}

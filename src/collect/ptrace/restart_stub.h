/* How a thread finishes a transfer that a ptrace stop cut short (tracee_x86_64.c). The runtime of --exact
 * shares this, since a signal may find a translated thread there. */
#pragma once

#include <stdint.h>

/* At the stack pointer: the bytes that were done before, and the registers to put back. */
typedef struct {
    uint64_t done, rdi, rsi, rdx, r10, r8, r9, rip, rsp;
} CtRestartFrame;

/* Offsets in the stub, which ends where a page does. */
enum {
    CT_STUB_CALLED = 2,
    CT_STUB_ADDED = 13,
    CT_STUB_RESTORED = 53,
    CT_STUB_SIZE = 56,
};

static const uint8_t CT_STUB[CT_STUB_SIZE] = {
    0x0f, 0x05,                   /* syscall */
    0x48, 0x85, 0xc0,             /* test %rax, %rax */
    0x79, 0x02,                   /* jns over the next */
    0x31, 0xc0,                   /* xor %eax, %eax: a failure after some progress is not reported */
    0x48, 0x03, 0x04, 0x24,       /* add done, %rax */
    0x48, 0x8b, 0x7c, 0x24, 0x08, /* mov rdi, %rdi */
    0x48, 0x8b, 0x74, 0x24, 0x10, /* mov rsi, %rsi */
    0x48, 0x8b, 0x54, 0x24, 0x18, /* mov rdx, %rdx */
    0x4c, 0x8b, 0x54, 0x24, 0x20, /* mov r10, %r10 */
    0x4c, 0x8b, 0x44, 0x24, 0x28, /* mov r8, %r8 */
    0x4c, 0x8b, 0x4c, 0x24, 0x30, /* mov r9, %r9 */
    0x48, 0x8b, 0x4c, 0x24, 0x38, /* mov rip, %rcx, which every system call overwrites */
    0x48, 0x8b, 0x64, 0x24, 0x40, /* mov rsp, %rsp */
    0xff, 0xe1,                   /* jmp *%rcx */
    0xcc,                         /* fills the last word */
};

/* What the whole call returns if it ends now, at that offset in the stub. */
static inline uint64_t ct_restart_stub_result(const CtRestartFrame *restart, uint64_t offset, int64_t rax)
{
    if (offset >= CT_STUB_ADDED)
        return rax;
    return restart->done + (offset >= CT_STUB_CALLED && rax > 0 ? rax : 0);
}

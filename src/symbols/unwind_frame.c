#include "symbols/unwind_frame.h"

/* The System V psABI's DWARF numbers. */
enum {
    X86_RBX = 3,
    X86_RBP = 6,
    X86_RSP = 7,
    X86_R12 = 12,
    X86_R13,
    X86_R14,
    X86_R15,
    X86_RIP,
};

/* Those of Arm's DWARF ABI. */
enum {
    ARM_X19 = 19,
    ARM_FP = 29,
    ARM_LR,
    ARM_SP,
    ARM_PC,
    ARM_ADDRESS_BITS = 48, /* Linux maps nothing higher unless a program asks it to */
};

static const CtUnwindArch x86_64 = {
    .stack_pointer = X86_RSP,
    .frame_pointer = X86_RBP,
    .program_counter = X86_RIP,
    .register_count = X86_R15 + 1,
    .preserved = 1 << X86_RBX | 1 << X86_RBP | 1 << X86_R12 | 1 << X86_R13 | 1 << X86_R14 | 1 << X86_R15,
    .call_lengths = {5, 6, 2, 3, 4, 7},
    .entered = {.cfa_register = X86_RSP, .cfa_offset = 8, .return_offset = -8},
    .pushed = {.cfa_register = X86_RSP, .cfa_offset = 16, .return_offset = -8, .frame_pointer_offset = -16},
    .linked = {.cfa_register = X86_RBP, .cfa_offset = 16, .return_offset = -8, .frame_pointer_offset = -16},
};

/* The frame pointer is at the bottom of a frame, so `linked` gives only the least that the CFA can be. */
static const CtUnwindArch aarch64 = {
    .stack_pointer = ARM_SP,
    .frame_pointer = ARM_FP,
    .program_counter = ARM_PC,
    .link_register = ARM_LR,
    .register_count = ARM_SP + 1,
    .preserved = (1 << ARM_LR) - (1 << ARM_X19),
    .signature_bits = UINT64_MAX << ARM_ADDRESS_BITS,
    .call_lengths = {4},
    .entered = {.cfa_register = ARM_SP},
    .pushed = {.cfa_register = ARM_SP, .cfa_offset = 16, .return_offset = -8, .frame_pointer_offset = -16},
    .linked = {.cfa_register = ARM_FP, .cfa_offset = 16, .return_offset = -8, .frame_pointer_offset = -16},
};

const CtUnwindArch *ct_unwind_arch(CtArch arch)
{
    return arch == CT_ARCH_X86_64 ? &x86_64 : arch == CT_ARCH_AARCH64 ? &aarch64 : NULL;
}

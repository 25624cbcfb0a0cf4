/* The kernel's numbering of sampled registers, and DWARF's. */
#pragma once

#include "collect/perf/records.h"

CtArch ct_registers_native_arch(void);

/* The value for sample_regs_user: all that unwinding can use, or just enough to find a function's caller
 * from its first instruction. 0 for an architecture that is not known. */
uint64_t ct_registers_mask(CtArch arch, bool for_unwinding);

/* For the stack pointer and the program counter, which come in that order. */
uint64_t ct_registers_mask_of_sp_and_pc(CtArch arch);

/* False if the sample has no user state. Of a 32-bit process, only the program counter is given. */
bool ct_registers_decode(CtArch arch, const CtRecordSample *sample, CtRawRegisters *registers);

/* When a Fortran internal procedure or a nested C function is passed as an argument, gcc writes a trampoline
 * on the stack: a few instructions that load its host's frame and jump to it. Only x86-64's are known here.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Where the trampoline goes that the byte at `offset` in `memory` belongs to, or 0 if there is none. */
uint64_t ct_trampoline_target(const uint8_t *memory, size_t size, size_t offset);

/* The kernel started the runtime's executable. This makes the process look as if it had started the program.
 */
#pragma once

#include <sys/prctl.h>

#include "exact/runtime/process/load.h"

void ct_identity_set_name(const char *path);

/* Rewrites the initial stack, whose last environment string is the handover. `path` is what was given to
 * execve. Gives the process's layout, as the kernel has been told it. */
struct prctl_mm_map ct_identity_assume(uint64_t *stack, const char *path, const CtLoaded *program,
                                       const CtLoaded *interpreter);

/* The environment and the auxiliary vector of an initial stack. */
char **ct_stack_environment(uint64_t *stack);
Elf64_auxv_t *ct_stack_auxiliary(uint64_t *stack);
Elf64_auxv_t *ct_auxiliary_find(Elf64_auxv_t *vector, uint64_t type);

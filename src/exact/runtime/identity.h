/* The kernel started the runtime's executable. This makes the process look as if it had started the program.
 */
#pragma once

#include "exact/runtime/load.h"

void ct_identity_set_name(const char *path);

/* Rewrites the initial stack, whose last environment string is the handover. `path` is
 * what was given to execve, and `descriptor` the ELF file that it came down to. */
void ct_identity_assume(uint64_t *stack, const char *path, int descriptor, const CtLoaded *program,
                        const CtLoaded *interpreter);

/* What /proc/self/exe should lead to. */
const char *ct_identity_path(void);

/* Whether the program's string at `path` names that link. */
bool ct_identity_is_link(uint64_t path);

/* The environment and the auxiliary vector of an initial stack. */
char **ct_stack_environment(uint64_t *stack);
Elf64_auxv_t *ct_stack_auxiliary(uint64_t *stack);
Elf64_auxv_t *ct_auxiliary_find(Elf64_auxv_t *vector, uint64_t type);

#include "exact/runtime/process/identity.h"

char **ct_stack_environment(uint64_t *stack)
{
    return (char **)(stack + 1 + stack[0] + 1);
}

Elf64_auxv_t *ct_stack_auxiliary(uint64_t *stack)
{
    char **entry = ct_stack_environment(stack);
    while (*entry)
        entry++;
    return (Elf64_auxv_t *)(entry + 1);
}

/* The closing AT_NULL, whose value is 0, if there is none. */
Elf64_auxv_t *ct_auxiliary_find(Elf64_auxv_t *vector, uint64_t type)
{
    while (vector->a_type != type && vector->a_type != AT_NULL)
        vector++;
    return vector;
}

static void set_auxiliary(Elf64_auxv_t *vector, uint64_t type, uint64_t value)
{
    ct_auxiliary_find(vector, type)->a_un.a_val = value;
}

void ct_identity_set_name(const char *path)
{
    CT_SYSCALL(SYS_prctl, PR_SET_NAME, ct_base_name(path));
}

/* For telling /proc where the arguments, the environment and the auxiliary vector are. */
static struct prctl_mm_map describe(uint64_t *stack, const CtLoaded *program, uint64_t arguments,
                                    uint64_t environment, uint64_t end)
{
    Elf64_auxv_t *vector = ct_stack_auxiliary(stack);
    uint64_t heap = CT_SYSCALL(SYS_brk, 0);
    /* Before Linux 5.15 the data had to lie under the heap, and before 5.2 it could not be empty. */
    uint64_t data_end = CT_MIN(program->end, heap - 1);
    return (struct prctl_mm_map){
        .start_code = program->start,
        .end_code = program->end,
        .start_data = data_end - 1,
        .end_data = data_end,
        .start_brk = heap,
        .brk = heap,
        .start_stack = (uint64_t)stack,
        .arg_start = arguments,
        .arg_end = environment,
        .env_start = environment,
        .env_end = end,
        .auxv = (__u64 *)vector,
        .auxv_size = (ct_auxiliary_find(vector, AT_NULL) + 1 - vector) * sizeof *vector,
        .exe_fd = -1,
    };
}

/* The strings go where the kernel would have put them, since their alignment decides which instructions the
 * string functions run. */
static struct prctl_mm_map move_strings(uint64_t *stack, const CtLoaded *program, char *handover,
                                        const char *path)
{
    Elf64_auxv_t *file_name = ct_auxiliary_find(ct_stack_auxiliary(stack), AT_EXECFN);
    char *top = (char *)file_name->a_un.a_val;
    top += strlen(top) + 1;
    size_t path_size = strlen(path) + 1;
    char *new_path = memmove(top - path_size, path, path_size);
    file_name->a_un.a_val = (uint64_t)new_path;
    size_t shift = new_path - handover;
    memset(handover, 0, shift);

    char **environment = ct_stack_environment(stack);
    char *first_variable = environment[0] ? environment[0] : handover;
    char *first = stack[0] ? (char *)stack[1] : first_variable;
    struct prctl_mm_map map = describe(stack, program, (uint64_t)first + shift,
                                       (uint64_t)first_variable + shift, (uint64_t)new_path);
    /* Kernels built without checkpoint and restore refuse. */
    if (CT_SYSCALL(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, &map, sizeof map) != 0)
        return map;
    memmove(first + shift, first, handover - first);
    for (char **string = (char **)stack + 1; string < environment || *string; string++)
        if (*string)
            *string += shift;
    return map;
}

struct prctl_mm_map ct_identity_assume(uint64_t *stack, const char *path, const CtLoaded *program,
                                       const CtLoaded *interpreter)
{
    Elf64_auxv_t *vector = ct_stack_auxiliary(stack);
    set_auxiliary(vector, AT_PHDR, program->headers);
    set_auxiliary(vector, AT_PHNUM, program->header_count);
    set_auxiliary(vector, AT_ENTRY, program->entry);
    set_auxiliary(vector, AT_BASE, interpreter->bias);

    char **last = (char **)vector - 2;
    char *handover = *last;
    memmove(last, last + 1, (char *)(ct_auxiliary_find(vector, AT_NULL) + 1) - (char *)(last + 1));
    return move_strings(stack, program, handover, path);
}

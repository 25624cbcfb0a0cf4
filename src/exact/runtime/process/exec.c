#include "exact/runtime/process/exec.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exact/runtime/base/pool.h"
#include "exact/runtime/process/executable.h"
#include "exact/runtime/process/image.h"
#include "exact/runtime/process/threads.h"

enum {
    SCRIPT_DEPTH = 5, /* these two are the kernel's limits */
    FIRST_LINE_SIZE = 256,
    NUMBER_SIZE = 24,
    HANDOVER_WORDS = sizeof(CtHandover) / sizeof(uint64_t),
    LOWEST_PROGRAM_DESCRIPTOR = 3,
    /* With less, the runtime could not even tell the recorder that the program does not fit. */
    LEAST_ADDRESS_SPACE = 2 * CT_POOL_SEGMENT_SIZE,
    LEAST_DATA = 8 << 20,
};

/* What a path comes down to: an ELF file and, for a script, the words that replace its first argument. */
typedef struct {
    int descriptor;
    int pool_file;                         /* or -1 */
    char name[CT_PATH_SIZE + NUMBER_SIZE]; /* the path, as the new program is told it */
    char lines[SCRIPT_DEPTH][FIRST_LINE_SIZE + 1];
    const char *words[2 * SCRIPT_DEPTH + 1]; /* last first */
    size_t word_count;
} Program;

void ct_exec_excuse(CtContext *context, const char *path, CtObstacle obstacle)
{
    CtThreadHeader *header = ct_context_header(context);
    size_t length = CT_MIN(strlen(path), sizeof header->path - 1);
    memcpy(header->path, path, length);
    header->path[length] = '\0';
    header->obstacle = obstacle;
    ct_thread_set_state(context, CT_THREAD_LEAVING);
}

static bool changes_privilege(int descriptor, const struct stat *status)
{
    bool sets_group = (status->st_mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP);
    return (status->st_mode & S_ISUID) || sets_group ||
           CT_SYSCALL(SYS_fgetxattr, descriptor, "security.capability") > 0;
}

/* A descriptor, or -1 if the kernel would refuse the file or it cannot be read. */
static int open_executable(CtContext *context, int directory, const char *path, int flags,
                           struct stat *status)
{
    if (CT_SYSCALL(SYS_newfstatat, directory, path, status, flags) != 0 || !S_ISREG(status->st_mode) ||
        CT_SYSCALL(SYS_faccessat, directory, path, X_OK) != 0)
        return -1;
    long opened = CT_SYSCALL(SYS_openat, directory, path, O_RDONLY | O_CLOEXEC);
    long descriptor = opened;
    if (opened >= 0 && opened < LOWEST_PROGRAM_DESCRIPTOR) {
        descriptor = CT_SYSCALL(SYS_fcntl, opened, F_DUPFD_CLOEXEC, LOWEST_PROGRAM_DESCRIPTOR);
        CT_SYSCALL(SYS_close, opened);
    }
    if (descriptor < 0)
        ct_exec_excuse(context, path,
                       descriptor == -EMFILE ? CT_OBSTACLE_DESCRIPTORS : CT_OBSTACLE_UNREADABLE);
    return descriptor < 0 ? -1 : (int)descriptor;
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

/* Splits "#! interpreter one argument" in place. */
static const char *parse_script(char *line, Program *program)
{
    char *end = line;
    while (*end && *end != '\n')
        end++;
    while (is_blank(end[-1]))
        end--;
    *end = '\0';
    char *interpreter = line + strlen("#!");
    while (is_blank(*interpreter))
        interpreter++;
    char *argument = interpreter;
    while (*argument && !is_blank(*argument))
        argument++;
    while (is_blank(*argument))
        *argument++ = '\0';
    if (program->word_count == 0)
        program->words[program->word_count++] = program->name;
    if (*argument)
        program->words[program->word_count++] = argument;
    program->words[program->word_count++] = interpreter;
    return interpreter;
}

static bool can_follow(CtContext *context, int descriptor, const char *path, const struct stat *status)
{
    CtElf elf = {0};
    if (!ct_elf_read(descriptor, &elf)) {
        bool is_elf = ct_after_prefix((const char *)elf.header.e_ident, ELFMAG);
        bool is_x86 = elf.header.e_machine == EM_386 || elf.header.e_machine == EM_X86_64;
        ct_exec_excuse(context, path,
                       is_elf && !is_x86                                      ? CT_OBSTACLE_ARCHITECTURE
                       : is_elf && elf.header.e_ident[EI_CLASS] == ELFCLASS32 ? CT_OBSTACLE_32_BIT_PROGRAM
                                                                              : CT_OBSTACLE_FORMAT);
        return false;
    }
    if (changes_privilege(descriptor, status)) {
        ct_exec_excuse(context, path, CT_OBSTACLE_PRIVILEGED);
        return false;
    }
    /* With arguments that cannot be read, the kernel gets as far as opening the file. */
    if (CT_SYSCALL(SYS_execveat, descriptor, "", -1, -1, AT_EMPTY_PATH) == -ETXTBSY)
        return false;
    char interpreter[CT_PATH_SIZE];
    bool usable = ct_elf_interpreter(descriptor, &elf, interpreter) &&
                  (!interpreter[0] || CT_SYSCALL(SYS_access, interpreter, R_OK | X_OK) == 0);
    if (!usable)
        ct_exec_excuse(context, path, CT_OBSTACLE_FORMAT);
    return usable;
}

static bool resolve(CtContext *context, int directory, const char *path, int flags, Program *program)
{
    for (int depth = 0; depth < SCRIPT_DEPTH; depth++) {
        struct stat status = {0};
        int descriptor = open_executable(context, directory, path, flags, &status);
        if (descriptor < 0)
            return false;
        char *line = program->lines[depth];
        CT_SYSCALL(SYS_pread64, descriptor, line, FIRST_LINE_SIZE, 0);
        bool is_script = ct_after_prefix(line, "#!");
        if (!is_script && can_follow(context, descriptor, path, &status)) {
            program->descriptor = descriptor;
            return true;
        }
        CT_SYSCALL(SYS_close, descriptor);
        if (!is_script)
            return false;
        path = parse_script(line, program);
        directory = AT_FDCWD;
        flags = 0;
    }
    return false;
}

static bool find_program(CtContext *context, const CtExec *exec, Program *program)
{
    char path[CT_PATH_SIZE];
    if (!ct_read_program_string(path, exec->path, sizeof path))
        return false;
    char *end = program->name;
    if (path[0] != '/' && exec->directory != AT_FDCWD) {
        end = ct_append_number(ct_append(end, "/dev/fd/"), exec->directory, 10);
        end = ct_append(end, path[0] ? "/" : "");
    }
    ct_append(end, path);
    if (ct_executable_path(exec->directory, exec->path, path))
        return resolve(context, AT_FDCWD, path, 0, program);
    if (!path[0] && (exec->flags & AT_EMPTY_PATH))
        return resolve(context, AT_FDCWD, program->name, 0, program);
    return resolve(context, exec->directory, path, exec->flags, program);
}

/* The length of a vector of the program's, or -1. */
static long count_strings(uint64_t vector)
{
    uint64_t string = 0;
    long count = 0;
    for (uint64_t at = vector; vector; at += sizeof string, count++) {
        if (at == vector || at % CT_PAGE < sizeof string) {
            if (!ct_read_program(&string, at, sizeof string))
                return -1;
        } else {
            memcpy(&string, (const void *)at, sizeof string);
        }
        if (!string)
            break;
    }
    return count;
}

static long hand_over(CtContext *context, const CtExec *exec, const Program *program)
{
    long argument_count = count_strings(exec->arguments);
    long variable_count = count_strings(exec->environment);
    if (argument_count < 0 || variable_count < 0)
        return -EFAULT;
    size_t size = (program->word_count + argument_count + variable_count + 3) * sizeof(char *);
    const char **arguments = ct_reserve(size);
    if (!arguments)
        return -ENOMEM;
    context->exec_vectors = (void *)arguments;
    context->exec_vectors_size = size;

    const char **next = arguments;
    for (size_t i = program->word_count; i--;)
        *next++ = program->words[i];
    for (long i = program->word_count ? 1 : 0; i < argument_count; i++)
        *next++ = ((const char **)exec->arguments)[i];
    const char **environment = next + 1;
    memcpy((void *)environment, (const void *)exec->environment, variable_count * sizeof(char *));

    CtHandover numbers = ct_image_handover();
    numbers.program = program->descriptor;
    numbers.pool_file = program->pool_file + 1;
    numbers.mask = context->mask;
    numbers.report = exec->report;
    char handover[sizeof CT_HANDOVER_PREFIX + (size_t)HANDOVER_WORDS * NUMBER_SIZE + sizeof program->name];
    char *end = ct_append(handover, CT_HANDOVER_PREFIX);
    for (size_t i = 0; i < HANDOVER_WORDS; i++)
        end = ct_append(ct_append_number(end, ((const uint64_t *)&numbers)[i], 16), ",");
    ct_append(end, program->name);
    environment[variable_count] = handover;

    ct_thread_set_state(context, CT_THREAD_ENDING);
    CT_SYSCALL(SYS_fcntl, program->descriptor, F_SETFD, 0);
    if (program->pool_file >= 0)
        CT_SYSCALL(SYS_fcntl, program->pool_file, F_SETFD, 0);
    long error = ct_image_execute(arguments, environment);
    CT_SYSCALL(SYS_munmap, arguments, size);
    context->exec_vectors = NULL;
    ct_exec_excuse(context, program->name, error == -EMFILE ? CT_OBSTACLE_DESCRIPTORS : CT_OBSTACLE_LOADING);
    return error == -EFAULT ? error : 0;
}

static CtObstacle find_obstacle(const CtContext *context, Program *program)
{
    if (context->process->exec_obstacle)
        return context->process->exec_obstacle;
    if (ct_limit(RLIMIT_AS) < LEAST_ADDRESS_SPACE || ct_limit(RLIMIT_DATA) < LEAST_DATA)
        return CT_OBSTACLE_LOADING;
    return ct_pool_hand_over(&program->pool_file) ? CT_OBSTACLE_NONE : CT_OBSTACLE_ISOLATED;
}

long ct_exec(CtContext *context, const CtExec *exec)
{
    Program program = {.pool_file = -1};
    if (!ct_recorder_is_alive() || !find_program(context, exec, &program))
        return 0;
    long result = 0;
    CtObstacle obstacle = find_obstacle(context, &program);
    if (obstacle)
        ct_exec_excuse(context, program.name, obstacle);
    else
        result = hand_over(context, exec, &program);
    CT_SYSCALL(SYS_close, program.descriptor);
    if (program.pool_file >= 0)
        CT_SYSCALL(SYS_close, program.pool_file);
    return result;
}

long ct_exec_natively(const CtExec *exec, uint64_t mask)
{
    uint64_t blocked;
    CT_SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &blocked, sizeof mask);
    const uint64_t arguments[6] = {exec->directory, exec->path, exec->arguments, exec->environment,
                                   exec->flags};
    long result = ct_gate_syscall(SYS_execveat, arguments);
    CT_SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, 0, sizeof mask);
    return result;
}

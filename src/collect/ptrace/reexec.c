#include "collect/ptrace/reexec.h"

#include <elf.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "collect/os/task.h"

static const char OWN_FILE[16] = "/proc/self/exe";

/* The address of the name that the program was executed by, or 0. */
static uint64_t find_name(pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/auxv", tid);
    g_autofree Elf64_auxv_t *entries = NULL;
    size_t size = 0;
    g_file_get_contents(path, (char **)&entries, &size, NULL);
    for (size_t i = 0; i < size / sizeof *entries; i++)
        if (entries[i].a_type == AT_EXECFN)
            return entries[i].a_un.a_val;
    return 0;
}

/* It does not if it is a script's, or a descriptor's that the exec has closed. */
static bool names_file(pid_t tid, uint64_t address, const struct stat *file)
{
    char name[PATH_MAX] = "";
    for (size_t i = 0; i < sizeof name - 1 && ct_tracee_peek(tid, address + i, &name[i], 1) && name[i];)
        i++;
    g_autofree char *path = g_strdup_printf("/proc/%d/%s/%s", tid, *name == '/' ? "root" : "cwd", name);
    struct stat named;
    return stat(path, &named) == 0 && named.st_dev == file->st_dev && named.st_ino == file->st_ino;
}

static bool grants_privilege(const char *path, const struct stat *file)
{
    return (file->st_mode & (S_ISUID | S_ISGID)) || getxattr(path, "security.capability", NULL, 0) > 0;
}

bool ct_reexec_call(pid_t tid, uint64_t stack_pointer, uint64_t top, CtCall *call, GByteArray *scratch)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", tid);
    struct stat file;
    CtTaskStat task;
    uint64_t count;
    if (stat(path, &file) != 0 || !grants_privilege(path, &file))
        return false;
    if (!ct_task_stat(tid, tid, &task) || task.layout.stack_start != stack_pointer)
        return false;
    if (!ct_tracee_peek(tid, stack_pointer, &count, sizeof count))
        return false;
    uint64_t name = find_name(tid);
    if (!names_file(tid, name, &file)) {
        g_byte_array_append(scratch, (const guint8 *)OWN_FILE, sizeof OWN_FILE);
        name = top - scratch->len;
    }
    /* A new stack holds the count, the arguments, a null and the environment. */
    uint64_t arguments = stack_pointer + sizeof count;
    *call = (CtCall){SYS_execve, {name, arguments, arguments + (count + 1) * sizeof count}};
    return true;
}

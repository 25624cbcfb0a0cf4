#include <fcntl.h>
#include <unistd.h>

#include "exact/runtime/base/watched_calls.h"
#include "exact/runtime/cache/mappings.h"
#include "exact/runtime/process/calls.h"
#include "exact/runtime/process/executable.h"

static bool follows_link(const CtSystemCall *call)
{
    const uint64_t *a = call->arguments;
    uint64_t flags = 0;
    switch (call->number) {
    case SYS_open:
        return !(a[1] & O_NOFOLLOW);
    case SYS_openat:
        return !(a[2] & O_NOFOLLOW);
    case SYS_openat2:
        return ct_read_program(&flags, a[2], sizeof flags) && !(flags & O_NOFOLLOW);
    case SYS_newfstatat:
        return !(a[3] & AT_SYMLINK_NOFOLLOW);
    case SYS_statx:
        return !(a[2] & AT_SYMLINK_NOFOLLOW);
    default:
        return call->number == SYS_stat;
    }
}

/* Where /proc/PID/exe leads to the runtime, a path to the program is put in its place. */
long ct_call_path(CtSystemCall *call)
{
    long number = call->number;
    bool has_directory = number != SYS_open && number != SYS_stat && number != SYS_readlink;
    int directory = has_directory ? (int)call->arguments[0] : AT_FDCWD;
    uint64_t *path = &call->arguments[has_directory];
    char replacement[CT_PATH_SIZE];
    if (number == SYS_readlink || number == SYS_readlinkat
            ? !ct_executable_link(directory, *path, replacement)
            : !follows_link(call) || !ct_executable_path(directory, *path, replacement))
        return CT_CALL_PASS;
    *path = (uint64_t)replacement;
    return ct_call_make(call);
}

/* A write to /proc/self/mem can change code whatever its protection. Writes are watched only once such a file
 * has been opened. */
long ct_call_open(CtSystemCall *call)
{
    bool has_directory = call->number == SYS_openat;
    const uint64_t *a = call->arguments + has_directory;
    char path[CT_LINK_SIZE];
    if ((a[1] & O_ACCMODE) != O_RDONLY && ct_read_program_string(path, a[0], sizeof path)) {
        const char *rest = ct_after_prefix(ct_base_name(path), "mem");
        if (rest && !*rest)
            ct_syscall_is_watched[SYS_write] = ct_syscall_is_watched[SYS_pwrite64] = true;
    }
    return ct_call_path(call);
}

/* For any other file the offset is no address, and at worst some code is translated again. */
long ct_call_write(const CtSystemCall *call)
{
    const uint64_t *a = call->arguments;
    long offset = call->number == SYS_pwrite64 ? (long)a[3] : CT_SYSCALL(SYS_lseek, a[0], 0, SEEK_CUR);
    ct_lock();
    if (offset > 0)
        ct_mappings_discard(offset, a[2]);
    ct_unlock();
    return CT_CALL_PASS;
}

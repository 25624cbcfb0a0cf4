#include "symbols/jit_owner.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/proc.h"

enum {
    START_TIME_FIELD = 20, /* of /proc/PID/stat, counting from the name */
    ROUNDING_SECONDS = 2,
};

/* No later than the process's start, in nanoseconds since 1970; 0 if it has gone. */
static int64_t start_time(int32_t pid)
{
    g_autofree char *text = ct_proc_read("%d/stat", pid);
    const char *after_name = text ? strrchr(text, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(after_name ?: "", " ", -1);
    struct timespec since_boot;
    if (g_strv_length(fields) <= START_TIME_FIELD || clock_gettime(CLOCK_BOOTTIME, &since_boot) != 0)
        return 0;
    int64_t age = since_boot.tv_sec - strtoll(fields[START_TIME_FIELD], NULL, 10) / sysconf(_SC_CLK_TCK);
    return (time(NULL) - age - ROUNDING_SECONDS) * (int64_t)CT_NS_PER_SECOND;
}

/* The id by which a process knows itself, which differs in a pid namespace. */
static int32_t own_pid(int32_t pid)
{
    g_autofree char *status = ct_proc_read("%d/status", pid);
    char *line = status ? strstr(status, "\nNSpid:\t") : NULL;
    if (!line)
        return pid;
    *strchrnul(line + 1, '\n') = '\0';
    return g_ascii_strtoll(strrchr(line, '\t'), NULL, 10);
}

CtJitOwner *ct_jit_owner_new_past(int32_t pid, const char *root)
{
    CtJitOwner *owner = g_new(CtJitOwner, 1);
    *owner = (CtJitOwner){.root = g_strdup(root), .map_path = g_strdup_printf("/tmp/perf-%d.map", pid)};
    return owner;
}

CtJitOwner *ct_jit_owner_new(int32_t pid, const char *root)
{
    CtJitOwner *owner = ct_jit_owner_new_past(own_pid(pid), root);
    owner->pid = pid;
    owner->started = start_time(pid);
    owner->rights = (CtRights){ct_user_of_process(pid, 0), pid};
    return owner;
}

void ct_jit_owner_free(CtJitOwner *owner)
{
    g_free(owner->root);
    g_free(owner->map_path);
    g_free(owner);
}

int ct_jit_owner_open(CtJitOwner *owner, const char *path, struct stat *status)
{
    int fd = ct_file_open_as(ct_rights_user(&owner->rights), owner->root, path, status);
    if (fd < 0 || ct_file_time(status) >= owner->started)
        return fd;
    close(fd);
    errno = ESTALE;
    return -1;
}

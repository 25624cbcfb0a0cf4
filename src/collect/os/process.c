#include "collect/os/process.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/proc.h"

/* Fields of /proc/ID/stat, counted from the first after the name. */
enum {
    STAT_STATE = 0,
    STAT_PARENT = 1,
    STAT_THREADS = 17,
    STAT_START_TIME = 19,
};

static char *read_entry(pid_t id, const char *name)
{
    return ct_proc_read("%d/task/%d/%s", id, id, name);
}

bool ct_process_find(pid_t id, CtProcess *process)
{
    g_autofree char *text = read_entry(id, "stat");
    const char *name = text ? strchr(text, '(') : NULL;
    const char *name_end = name ? g_strrstr(name, ") ") : NULL;
    if (!name_end)
        return false;
    g_auto(GStrv) fields = g_strsplit(name_end + strlen(") "), " ", 0);
    if (g_strv_length(fields) <= STAT_START_TIME)
        return false;
    *process = (CtProcess){
        .id = id,
        .parent = g_ascii_strtoll(fields[STAT_PARENT], NULL, 10),
        .born = g_ascii_strtoull(fields[STAT_START_TIME], NULL, 10),
        .threads = g_ascii_strtoull(fields[STAT_THREADS], NULL, 10),
        .exited = fields[STAT_STATE][0] == 'Z' || fields[STAT_STATE][0] == 'X',
    };
    g_strlcpy(process->name, name + 1, MIN((size_t)(name_end - name), sizeof process->name));
    return true;
}

bool ct_process_thread_is_running(const CtProcess *thread)
{
    CtProcess now;
    return ct_process_find(thread->id, &now) && now.born == thread->born && !now.exited;
}

bool ct_process_is_running(const CtProcess *process)
{
    CtProcess now;
    return ct_process_find(process->id, &now) && now.born == process->born &&
           (!now.exited || now.threads > 1);
}

static GArray *list_ids(const char *path)
{
    GArray *ids = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        pid_t id = g_ascii_strtoll(name, NULL, 10);
        if (id > 0)
            g_array_append_val(ids, id);
    }
    return ids;
}

GArray *ct_process_list(void)
{
    return list_ids("/proc");
}

GArray *ct_process_threads(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    return list_ids(path);
}

GArray *ct_process_family(pid_t pid)
{
    g_autoptr(GArray) ids = ct_process_list();
    g_autoptr(GArray) others = g_array_new(false, false, sizeof(CtProcess));
    GArray *family = g_array_new(false, false, sizeof(CtProcess));
    for (guint i = 0; i < ids->len; i++) {
        CtProcess process;
        if (ct_process_find(g_array_index(ids, pid_t, i), &process))
            g_array_append_val(process.id == pid ? family : others, process);
    }
    for (guint parent = 0; parent < family->len; parent++)
        for (guint i = 0; i < others->len; i++)
            if (g_array_index(others, CtProcess, i).parent == g_array_index(family, CtProcess, parent).id)
                g_array_append_val(family, g_array_index(others, CtProcess, i));
    return family;
}

int64_t ct_process_status(pid_t id, const char *field)
{
    g_autofree char *text = read_entry(id, "status");
    g_autofree char *label = g_strdup_printf("\n%s:", field);
    const char *line = text ? strstr(text, label) : NULL;
    return line ? g_ascii_strtoll(line + strlen(label), NULL, 10) : -1;
}

pid_t ct_process_fork(const char *program, int sockets[2], GError **error)
{
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0) {
        ct_fail_errno(error, "cannot start '%s'", program);
        return -1;
    }
    pid_t pid = fork();
    if (pid < 0 && errno == EAGAIN)
        ct_fail(error, CT_ERROR_SYSTEM,
                "cannot start '%s': the limit on processes and threads ('ulimit -u', or the cgroup's "
                "pids.max) is too low.",
                program);
    else if (pid < 0)
        ct_fail_errno(error, "cannot start '%s'", program);
    if (pid <= 0)
        close(sockets[0]);
    if (pid != 0)
        close(sockets[1]);
    return pid;
}

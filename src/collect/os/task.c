#include "collect/os/task.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/proc.h"

/* Fields of stat, as proc(5) numbers them. */
enum {
    STAT_PARENT = 4,
    STAT_MINOR_FAULTS = 10,
    STAT_CHILD_MINOR_FAULTS,
    STAT_MAJOR_FAULTS,
    STAT_CHILD_MAJOR_FAULTS,
    STAT_USER_TICKS,
    STAT_SYSTEM_TICKS,
    STAT_CHILD_USER_TICKS,
    STAT_CHILD_SYSTEM_TICKS,
    STAT_THREADS = 20,
    STAT_VIRTUAL_SIZE = 23,
    STAT_RESIDENT_PAGES,
    STAT_CODE_START = 26,
    STAT_CODE_END,
    STAT_STACK_START,
    STAT_CPU = 39,
};

enum {
    PATH_SIZE = 64,
};

int ct_task_open(pid_t pid, pid_t tid, const char *name)
{
    char path[PATH_SIZE];
    if (tid)
        g_snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, name);
    else
        g_snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

bool ct_task_reread(int fd, char text[CT_TASK_TEXT_SIZE])
{
    ssize_t size = TEMP_FAILURE_RETRY(pread(fd, text, CT_TASK_TEXT_SIZE - 1, 0));
    text[MAX(size, 0)] = '\0';
    return size > 0;
}

bool ct_task_read(pid_t pid, pid_t tid, const char *name, char text[CT_TASK_TEXT_SIZE])
{
    int fd = ct_task_open(pid, tid, name);
    if (fd < 0)
        return false;
    bool succeeded = ct_task_reread(fd, text);
    close(fd);
    return succeeded;
}

bool ct_task_stat(pid_t pid, pid_t tid, CtTaskStat *stat)
{
    char text[CT_TASK_TEXT_SIZE];
    const char *name = ct_task_read(pid, tid, "stat", text) ? strchr(text, '(') : NULL;
    char *name_end = name ? strrchr(name, ')') : NULL;
    if (!name_end || strlen(name_end) < strlen(") R"))
        return false;
    int64_t fields[STAT_CPU + 1];
    char *at = name_end + strlen(") R");
    for (int i = STAT_PARENT; i <= STAT_CPU; i++)
        fields[i] = g_ascii_strtoll(at, &at, 10);
    int64_t tick = (int64_t)CT_NS_PER_SECOND / sysconf(_SC_CLK_TCK);
    *stat = (CtTaskStat){
        .state = name_end[strlen(") ")],
        .parent = fields[STAT_PARENT],
        .cpu = fields[STAT_CPU],
        .threads = fields[STAT_THREADS],
        .faults = fields[STAT_MINOR_FAULTS] + fields[STAT_MAJOR_FAULTS],
        .child_faults = fields[STAT_CHILD_MINOR_FAULTS] + fields[STAT_CHILD_MAJOR_FAULTS],
        .time = (fields[STAT_USER_TICKS] + fields[STAT_SYSTEM_TICKS]) * tick,
        .child_time = (fields[STAT_CHILD_USER_TICKS] + fields[STAT_CHILD_SYSTEM_TICKS]) * tick,
        .kernel_time = fields[STAT_SYSTEM_TICKS] * tick,
        .child_kernel_time = fields[STAT_CHILD_SYSTEM_TICKS] * tick,
        .virtual_size = fields[STAT_VIRTUAL_SIZE],
        .resident_size = fields[STAT_RESIDENT_PAGES] * getpagesize(),
        .layout = {fields[STAT_CODE_START], fields[STAT_CODE_END], fields[STAT_STACK_START]},
    };
    g_strlcpy(stat->name, name + 1, MIN((size_t)(name_end - name), sizeof stat->name));
    return true;
}

char ct_task_state(pid_t pid)
{
    CtTaskStat stat = {0};
    ct_task_stat(pid, pid, &stat);
    return stat.state;
}

CtTaskSchedule ct_task_parse_schedule(const char *text)
{
    char *at;
    CtTaskSchedule schedule = {g_ascii_strtoull(text, &at, 10)};
    schedule.ready = g_ascii_strtoull(at, &at, 10);
    schedule.turns = g_ascii_strtoull(at, NULL, 10);
    return schedule;
}

bool ct_task_schedule(pid_t pid, pid_t tid, CtTaskSchedule *schedule)
{
    *schedule = (CtTaskSchedule){0};
    char text[CT_TASK_TEXT_SIZE];
    if (ct_task_read(pid, tid, "schedstat", text))
        *schedule = ct_task_parse_schedule(text);
    if (schedule->turns > 0)
        return true;
    CtTaskStat stat;
    if (!ct_task_stat(pid, tid, &stat))
        return false;
    schedule->time = stat.time;
    return true;
}

uint64_t ct_task_waits(pid_t tid)
{
    int64_t waits = ct_process_status(tid, "voluntary_ctxt_switches");
    return MAX(waits, 0);
}

int64_t ct_process_newest_id(void)
{
    return ct_kernel_number("/proc/sys/kernel/ns_last_pid", -1);
}

#include "ingest/tasks.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/proc.h"
#include "ingest/generations.h"
#include "symbols/jit.h"
#include "symbols/moved_text.h"

typedef enum {
    ALIVE,
    EXITED,
    SWEPT_ONCE,
} Life;

typedef struct {
    char *name;
    CtId id; /* 0 until it is measured */
    uint32_t generation;
    Life life;
} Thread;

struct CtTasks {
    CtWriter *writer;
    CtImages *images;
    CtId run;
    bool live;
    GHashTable *processes; /* by pid */
    CtGenerations *generations;
};

static void free_thread(void *thread)
{
    g_free(((Thread *)thread)->name);
    g_free(thread);
}

static void free_process(void *data)
{
    CtTrackedProcess *process = data;
    g_hash_table_unref(process->threads);
    ct_space_free(process->space);
    g_free(process->name);
    g_free(process);
}

CtTasks *ct_tasks_new(CtWriter *writer, CtImages *images, const CtIngestOptions *options)
{
    CtTasks *tasks = g_new(CtTasks, 1);
    *tasks = (CtTasks){writer,
                       images,
                       options->run,
                       !options->finder,
                       g_hash_table_new_full(NULL, NULL, NULL, free_process),
                       ct_generations_new()};
    return tasks;
}

void ct_tasks_free(CtTasks *tasks)
{
    g_hash_table_unref(tasks->processes);
    ct_generations_free(tasks->generations);
    g_free(tasks);
}

/* Takes `space`, and replaces any process with that id. */
static CtTrackedProcess *add_process(CtTasks *tasks, int32_t pid, const char *name, CtSpace *space)
{
    CtTrackedProcess *process = g_new(CtTrackedProcess, 1);
    *process = (CtTrackedProcess){.pid = pid,
                                  .generation = ct_generations_current(tasks->generations, 0, pid),
                                  .name = g_strdup(name),
                                  .space = space,
                                  .threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread)};
    g_hash_table_insert(tasks->processes, GINT_TO_POINTER(pid), process);
    return process;
}

static Thread *add_thread(const CtTasks *tasks, CtTrackedProcess *process, int32_t tid, const char *name)
{
    Thread *thread = g_new0(Thread, 1);
    thread->name = g_strdup(name);
    thread->generation = ct_generations_current(tasks->generations, 0, tid);
    g_hash_table_insert(process->threads, GINT_TO_POINTER(tid), thread);
    return thread;
}

static char *read_name(const CtTasks *tasks, int32_t pid, int32_t tid, const char *otherwise)
{
    char *name = tasks->live ? ct_proc_read("%d/task/%d/comm", pid, tid) : NULL;
    return name ? g_strchomp(name) : g_strdup(otherwise);
}

static Thread *thread_of(const CtTasks *tasks, CtTrackedProcess *process, int32_t tid)
{
    Thread *thread = g_hash_table_lookup(process->threads, GINT_TO_POINTER(tid));
    if (thread)
        return thread;
    g_autofree char *name = read_name(tasks, process->pid, tid, process->name);
    return add_thread(tasks, process, tid, name);
}

static void map_into(CtTasks *tasks, CtTrackedProcess *process, const CtRawMapping *raw)
{
    CtImage *image = g_str_equal(raw->path, CT_STACK_MODULE) ? ct_images_stack(tasks->images)
                                                             : ct_images_get(tasks->images, raw);
    if (!image && !process->jit)
        process->jit = ct_images_new_jit(tasks->images, process->pid, NULL);
    if (!image && ct_image_jit(process->jit))
        ct_jit_notice_mapping(ct_image_jit(process->jit), raw->path);
    ct_space_map_keeping_text(process->space, tasks->images, raw, image ?: process->jit);
}

bool ct_parse_maps_line(const char *line, CtRawMapping *mapping)
{
    uint64_t end;
    char modes[sizeof "rwxp"];
    unsigned major, minor;
    int path_at = 0;
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n", &mapping->start, &end,
               modes, &mapping->file_offset, &major, &minor, &mapping->inode, &path_at) == EOF ||
        path_at == 0)
        return false;
    mapping->size = end - mapping->start;
    mapping->device = makedev(major, minor);
    mapping->path = line + path_at;
    return strchr(modes, 'x') && strcmp(mapping->path, "[vsyscall]") != 0;
}

/* Adds what is mapped now where nothing is known, since the records tell the past better. */
static void read_maps(CtTasks *tasks, CtTrackedProcess *process)
{
    g_autofree char *text = tasks->live ? ct_proc_read("%d/maps", ct_proc_live_thread(process->pid)) : NULL;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        CtRawMapping mapping = {.pid = process->pid};
        CtPlace known;
        if (ct_parse_maps_line(line, &mapping) &&
            !(ct_space_resolve(process->space, mapping.start, &known) &&
              ct_space_resolve(process->space, mapping.start + mapping.size - 1, &known)))
            map_into(tasks, process, &mapping);
    }
}

CtTrackedProcess *ct_tasks_process(CtTasks *tasks, int32_t pid)
{
    CtTrackedProcess *process = g_hash_table_lookup(tasks->processes, GINT_TO_POINTER(pid));
    if (process)
        return process;
    g_autofree char *name = read_name(tasks, pid, pid, pid == 0 ? "[idle]" : "[unknown]");
    return add_process(tasks, pid, name, ct_space_new());
}

void ct_tasks_attach(CtTasks *tasks, int32_t pid)
{
    CtTrackedProcess *process = ct_tasks_process(tasks, pid);
    read_maps(tasks, process);
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *tid; folder && (tid = g_dir_read_name(folder));)
        thread_of(tasks, process, strtol(tid, NULL, 10));
}

bool ct_tasks_resolve(CtTasks *tasks, CtTrackedProcess *process, uint64_t address, CtPlace *place)
{
    if (ct_space_resolve(process->space, address, place))
        return true;
    if (!process->maps_reread)
        read_maps(tasks, process);
    process->maps_reread = true;
    return ct_space_resolve(process->space, address, place);
}

static CtThread describe(const CtTasks *tasks, const CtTrackedProcess *process, int32_t tid,
                         const Thread *thread)
{
    return (CtThread){tasks->run,          process->pid,      tid, process->name, thread->name,
                      process->generation, thread->generation};
}

CtId ct_tasks_thread(CtTasks *tasks, CtTrackedProcess *process, int32_t tid)
{
    Thread *thread = thread_of(tasks, process, tid);
    if (!thread->id) {
        CtThread description = describe(tasks, process, tid, thread);
        thread->id = ct_writer_add_thread(tasks->writer, &description);
    }
    return thread->id;
}

/* /proc or another record may have told of a new thread before its fork does. */
static bool is_just_announced(const CtTasks *tasks, int32_t pid, int32_t tid)
{
    const CtTrackedProcess *process = g_hash_table_lookup(tasks->processes, GINT_TO_POINTER(pid));
    const Thread *thread = process ? g_hash_table_lookup(process->threads, GINT_TO_POINTER(tid)) : NULL;
    return thread && thread->life == ALIVE && !thread->id;
}

void ct_tasks_fork(CtTasks *tasks, int32_t parent_pid, int32_t parent_tid, int32_t pid, int32_t tid)
{
    CtTrackedProcess *parent = ct_tasks_process(tasks, parent_pid), *process = parent;
    const char *name = thread_of(tasks, parent, parent_tid)->name;
    if (!is_just_announced(tasks, pid, tid))
        ct_generations_advance(tasks->generations, 0, tid);
    if (pid != parent_pid) {
        process = add_process(tasks, pid, name, ct_space_copy(parent->space));
        if (parent->jit) {
            process->jit = ct_images_new_jit(tasks->images, pid, parent->jit);
            ct_space_replace_image(process->space, parent->jit, process->jit);
        }
    }
    add_thread(tasks, process, tid, name);
}

void ct_tasks_exec(CtTasks *tasks, int32_t pid, const char *name)
{
    add_thread(tasks, add_process(tasks, pid, name, ct_space_new()), pid, name);
}

void ct_tasks_rename(CtTasks *tasks, int32_t pid, int32_t tid, const char *name)
{
    CtTrackedProcess *process = g_hash_table_lookup(tasks->processes, GINT_TO_POINTER(pid));
    if (!process)
        process = tid == pid ? add_process(tasks, pid, name, ct_space_new()) : ct_tasks_process(tasks, pid);
    /* perf names what was already running in this way, and an old kernel so reports an exec. */
    if (!tasks->live && tid == pid) {
        g_free(process->name);
        process->name = g_strdup(name);
    }
    Thread *thread = thread_of(tasks, process, tid);
    g_free(thread->name);
    thread->name = g_strdup(name);
    if (thread->id) {
        CtThread description = describe(tasks, process, tid, thread);
        ct_writer_update_thread(tasks->writer, thread->id, &description);
    }
}

void ct_tasks_exit(CtTasks *tasks, int32_t pid, int32_t tid)
{
    CtTrackedProcess *process = g_hash_table_lookup(tasks->processes, GINT_TO_POINTER(pid));
    if (process)
        thread_of(tasks, process, tid)->life = EXITED;
}

void ct_tasks_map(CtTasks *tasks, const CtRawMapping *mapping)
{
    map_into(tasks, ct_tasks_process(tasks, mapping->pid), mapping);
}

static gboolean sweep_thread(void *tid G_GNUC_UNUSED, void *data, void *unused G_GNUC_UNUSED)
{
    Thread *thread = data;
    if (thread->life != EXITED)
        return thread->life == SWEPT_ONCE;
    thread->life = SWEPT_ONCE;
    return false;
}

static gboolean sweep_process(void *pid G_GNUC_UNUSED, void *data, void *unused G_GNUC_UNUSED)
{
    CtTrackedProcess *process = data;
    process->maps_reread = false;
    return g_hash_table_foreach_remove(process->threads, sweep_thread, NULL) > 0 &&
           g_hash_table_size(process->threads) == 0;
}

void ct_tasks_sweep(CtTasks *tasks)
{
    g_hash_table_foreach_remove(tasks->processes, sweep_process, NULL);
}

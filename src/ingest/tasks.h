/* The processes and threads that are alive at the point that the records have reached. */
#pragma once

#include "ingest/raw.h"
#include "result/writer.h"
#include "symbols/space.h"

typedef struct CtTasks CtTasks;

typedef struct {
    int32_t pid;
    uint32_t generation;
    char *name;
    CtSpace *space;
    CtImage *jit;        /* or NULL until it maps anonymous code */
    GHashTable *threads; /* by tid */
    bool maps_reread;    /* since the last sweep */
} CtTrackedProcess;

/* `writer` and `images` must outlive it. */
CtTasks *ct_tasks_new(CtWriter *writer, CtImages *images, const CtIngestOptions *options);
void ct_tasks_free(CtTasks *tasks);

/* A process or thread that no record has announced is taken from /proc, or made up without a name. */
CtTrackedProcess *ct_tasks_process(CtTasks *tasks, int32_t pid);
CtId ct_tasks_thread(CtTasks *tasks, CtTrackedProcess *process, int32_t tid);

/* As their namesakes in ingest.h. */
void ct_tasks_attach(CtTasks *tasks, int32_t pid);
void ct_tasks_fork(CtTasks *tasks, int32_t parent_pid, int32_t parent_tid, int32_t pid, int32_t tid);
void ct_tasks_exec(CtTasks *tasks, int32_t pid, const char *name);
void ct_tasks_rename(CtTasks *tasks, int32_t pid, int32_t tid, const char *name);
void ct_tasks_exit(CtTasks *tasks, int32_t pid, int32_t tid);
void ct_tasks_map(CtTasks *tasks, const CtRawMapping *mapping);

/* As ct_space_resolve, but asks /proc about an unknown address, whose record the kernel may have dropped. */
bool ct_tasks_resolve(CtTasks *tasks, CtTrackedProcess *process, uint64_t address, CtPlace *place);

/* Forgets those that had exited by the sweep before. They linger because the kernel reports an exit before it
 * has finished it, and samples still come. */
void ct_tasks_sweep(CtTasks *tasks);

/* Reads a line of /proc/PID/maps, to which the path then points. False unless it is executable. */
bool ct_parse_maps_line(const char *line, CtRawMapping *mapping);

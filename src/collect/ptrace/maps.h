/* Stands in for the kernel's records of execs and mappings, by reading /proc when a process is sampled. One
 * thread at a time may call. */
#pragma once

#include "collect/os/task.h"
#include "collect/perf/records.h"

typedef struct CtMaps CtMaps;

/* `emit` is given a record for each program and mapping that is found. */
CtMaps *ct_maps_new(void (*emit)(const CtRecord *record, void *data), void *data);
void ct_maps_free(CtMaps *maps);

/* For a stopped thread: reads its process's mappings if its program is new, or `address` lies in none. True
 * if the program is new. Its record of the exec has `time`, which ends the regions that were open by then, or
 * 0 if the new program may have opened them. */
bool ct_maps_cover(CtMaps *maps, pid_t pid, pid_t tid, const CtTaskStat *stat, uint64_t address,
                   uint64_t time);

/* After ct_maps_cover: reads them if that is due, since a library may have taken another's place. */
void ct_maps_refresh(CtMaps *maps, pid_t pid, pid_t tid);

/* For a stack that led to no known code: reads them if the process's size has changed. True if it did. */
bool ct_maps_recheck(CtMaps *maps, pid_t pid, pid_t tid);

/* False if nothing was known of it. */
bool ct_maps_forget(CtMaps *maps, pid_t pid);

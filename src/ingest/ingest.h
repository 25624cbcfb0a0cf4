/* Turns what a source saw (process ids and raw addresses) into what a result holds (threads, functions,
 * locations and stacks), and writes it. Every source feeds this.
 *
 * One thread at a time may call, with each process's records in time order. Nothing passed in is kept. */
#pragma once

#include "ingest/executed.h"
#include "markers/logs.h"
#include "result/writer.h"
#include "symbols/images.h"

typedef struct CtIngest CtIngest;

/* `writer` must outlive it. */
CtIngest *ct_ingest_new(CtWriter *writer, const CtIngestOptions *options);
void ct_ingest_free(CtIngest *ingest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtIngest, ct_ingest_free)

/* Says when the samples' clock read 0, in nanoseconds since 1970. A JIT's map is dated by that clock. */
void ct_ingest_start(CtIngest *ingest, int64_t started);

/* After the last flush of a run: forgets its processes, but keeps the code that has been stored. */
void ct_ingest_next_run(CtIngest *ingest, CtId run);

/* Takes the threads, names and mappings of a process that is already running from /proc. */
void ct_ingest_attach(CtIngest *ingest, int32_t pid);

/* A new process, or a new thread if `pid` is `parent_pid`. */
void ct_ingest_fork(CtIngest *ingest, int32_t parent_pid, int32_t parent_tid, int32_t pid, int32_t tid);
void ct_ingest_exec(CtIngest *ingest, int32_t pid, const char *name);
void ct_ingest_rename(CtIngest *ingest, int32_t pid, int32_t tid, const char *name);
void ct_ingest_exit(CtIngest *ingest, int32_t pid, int32_t tid);
void ct_ingest_map(CtIngest *ingest, const CtRawMapping *mapping);

/* True if the sample waits for a reading of its thread. Its observer then sees it later. */
bool ct_ingest_sample(CtIngest *ingest, const CtRawSample *sample);

/* The thread of a measurement that a source writes by itself. */
CtId ct_ingest_thread(CtIngest *ingest, int32_t pid, int32_t tid);

/* Opens a mapping's file while it still exists, ahead of ct_ingest_map, which may come too late for a
 * binary that is deleted or a process that exits. Unlike the rest, any thread may call this at any time. */
void ct_ingest_pin(CtIngest *ingest, const CtRawMapping *mapping);

/* Lets a source that knows better set each sample's thread and location. What it leaves 0 is found as usual.
 * False drops the sample. Mappings of no file are then looked up only if a sample needs one. */
typedef bool CtSampleClaimer(const CtRawSample *sample, CtMeasurement *measurement, void *data);
void ct_ingest_divert(CtIngest *ingest, CtSampleClaimer *claim, void *data);

/* Shows each sample just before it is written, for the rest of the run. `key` is all zeros for code that
 * has no place in an image. */
typedef void CtSampleAmender(const CtRawSample *sample, CtCodeKey key, CtMeasurement *measurement,
                             void *data);
void ct_ingest_amend(CtIngest *ingest, CtSampleAmender *amend, void *data);

/* From now on each sample gets its thread's region, or is dropped if collection was paused. `origin` is when
 * the samples' clock read 0, on that of `logs`. NULL ends this. */
void ct_ingest_use_markers(CtIngest *ingest, CtMarkerLogs *logs, uint64_t origin);

/* The thread executed another program then. */
void ct_ingest_leave_regions(CtIngest *ingest, int32_t tid, uint64_t time);

/* The nanoseconds between those times for which collection was not paused. */
uint64_t ct_ingest_unpaused(CtIngest *ingest, uint64_t from, uint64_t to);

/* How many samples pauses have dropped since ct_ingest_use_markers. */
uint64_t ct_ingest_paused_samples(const CtIngest *ingest);

/* For exact counts: see executed.h. */
CtExecuted *ct_ingest_executed(CtIngest *ingest);

/* Writes what was held back. Call it before each commit, with `last` before the final one. */
void ct_ingest_flush(CtIngest *ingest, bool last);

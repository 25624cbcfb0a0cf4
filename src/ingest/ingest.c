#include "ingest/ingest.h"

#include "base/cursor.h"
#include "ingest/cut_samples.h"
#include "ingest/executed.h"
#include "ingest/stacks.h"
#include "ingest/tasks.h"
#include "symbols/jit.h"
#include "symbols/trampoline.h"
#include "symbols/unwind_frame.h"

enum {
    AARCH64_LINK_REGISTER = 30,
};

struct CtIngest {
    CtWriter *writer;
    CtIngestOptions options;
    int64_t started;
    CtImages *images;
    CtTasks *tasks;
    CtLocations *locations;
    CtStacks *stacks;
    CtExecuted *executed;
    CtSampleClaimer *claim;
    void *claim_data;
    CtSampleAmender *amend;
    void *amend_data;
    CtMarkerLogs *markers;
    uint64_t marker_origin;
    uint64_t paused_samples;
};

CtIngest *ct_ingest_new(CtWriter *writer, const CtIngestOptions *options)
{
    CtIngest *ingest = g_new0(CtIngest, 1);
    ingest->writer = writer;
    ingest->options = *options;
    ingest->images = ct_images_new(options->arch, options->finder);
    ingest->tasks = ct_tasks_new(writer, ingest->images, options);
    ingest->locations = ct_locations_new(writer, ingest->images, options);
    ingest->stacks = ct_stacks_new(writer, ingest->locations, options);
    ingest->executed = ct_executed_new(writer, ingest->images, ingest->locations);
    return ingest;
}

void ct_ingest_free(CtIngest *ingest)
{
    if (!ingest)
        return;
    ct_executed_free(ingest->executed);
    ct_stacks_free(ingest->stacks);
    ct_locations_free(ingest->locations);
    ct_tasks_free(ingest->tasks);
    ct_images_free(ingest->images);
    g_free(ingest);
}

void ct_ingest_next_run(CtIngest *ingest, CtId run)
{
    ct_stacks_free(ingest->stacks);
    ct_tasks_free(ingest->tasks);
    ingest->options.run = run;
    ingest->amend = NULL;
    ingest->tasks = ct_tasks_new(ingest->writer, ingest->images, &ingest->options);
    ingest->stacks = ct_stacks_new(ingest->writer, ingest->locations, &ingest->options);
}

void ct_ingest_start(CtIngest *ingest, int64_t started)
{
    ingest->started = started;
}

void ct_ingest_attach(CtIngest *ingest, int32_t pid)
{
    ct_tasks_attach(ingest->tasks, pid);
}

void ct_ingest_fork(CtIngest *ingest, int32_t parent_pid, int32_t parent_tid, int32_t pid, int32_t tid)
{
    ct_tasks_fork(ingest->tasks, parent_pid, parent_tid, pid, tid);
}

void ct_ingest_exec(CtIngest *ingest, int32_t pid, const char *name)
{
    ct_stacks_forget(ingest->stacks, pid);
    ct_tasks_exec(ingest->tasks, pid, name);
}

void ct_ingest_rename(CtIngest *ingest, int32_t pid, int32_t tid, const char *name)
{
    ct_tasks_rename(ingest->tasks, pid, tid, name);
}

void ct_ingest_exit(CtIngest *ingest, int32_t pid, int32_t tid)
{
    ct_stacks_forget(ingest->stacks, tid);
    ct_tasks_exit(ingest->tasks, pid, tid);
}

/* Samples in the translator's memory are claimed, and an image of it would outlast each process. */
static bool is_translator(const CtIngest *ingest, const CtRawMapping *mapping)
{
    return ingest->claim && (!*mapping->path || g_str_equal(mapping->path, "//anon") ||
                             g_str_has_prefix(mapping->path, "/memfd:clocktick"));
}

void ct_ingest_map(CtIngest *ingest, const CtRawMapping *mapping)
{
    if (!is_translator(ingest, mapping))
        ct_tasks_map(ingest->tasks, mapping);
}

void ct_ingest_pin(CtIngest *ingest, const CtRawMapping *mapping)
{
    if (!is_translator(ingest, mapping))
        ct_images_pin(ingest->images, mapping);
}

CtId ct_ingest_thread(CtIngest *ingest, int32_t pid, int32_t tid)
{
    return ct_tasks_thread(ingest->tasks, ct_tasks_process(ingest->tasks, pid), tid);
}

static CtPlace user_place(CtIngest *ingest, CtTrackedProcess *process, uint64_t address)
{
    CtPlace place;
    if (!ct_tasks_resolve(ingest->tasks, process, address, &place))
        place = (CtPlace){ct_images_unknown(ingest->images), address};
    return place;
}

/* Where the return address is if the sample is at a function's first instruction; or 0. */
static uint64_t entry_return_address(const CtIngest *ingest, const CtRawSample *sample)
{
    if (sample->in_kernel)
        return 0;
    if (ingest->options.arch == CT_ARCH_AARCH64) {
        bool known = sample->registers && (sample->registers->known >> AARCH64_LINK_REGISTER & 1);
        return known ? sample->registers->values[AARCH64_LINK_REGISTER] : 0;
    }
    CtCursor stack = ct_cursor(sample->stack, sample->stack_size);
    return ct_cursor_u64(&stack);
}

/* A trampoline is credited to the procedure that it leads to, if the sample's copy of the stack shows which.
 */
static CtPlace sampled_place(CtIngest *ingest, CtTrackedProcess *process, const CtRawSample *sample)
{
    CtPlace place = user_place(ingest, process, sample->address);
    const CtUnwindArch *arch = ct_unwind_arch(ingest->options.arch);
    if (ct_image_kind(place.image) != CT_MODULE_JIT || !arch || !sample->registers)
        return place;
    uint64_t top = sample->registers->values[arch->stack_pointer];
    uint64_t target = ct_trampoline_target(sample->stack, sample->stack_size, sample->address - top);
    if (target)
        return user_place(ingest, process, target);
    if (ct_space_is_one_piece(process->space, top, sample->address) &&
        !ct_image_find_function(place.image, place.address, &(CtSymbol){0}))
        place.image = ct_images_stack(ingest->images);
    return place;
}

static void locate_sample(CtIngest *ingest, CtTrackedProcess *process, const CtRawSample *sample,
                          CtMeasurement *measurement)
{
    CtPlace place = sample->in_kernel ? (CtPlace){ct_images_kernel(ingest->images), sample->address}
                                      : sampled_place(ingest, process, sample);
    if (process->jit && ct_image_jit(process->jit))
        ct_jit_advance(ct_image_jit(process->jit), ingest->started + sample->time);
    ct_locations_sample(ingest->locations, process->space, &place, entry_return_address(ingest, sample),
                        measurement);
    if (sample->in_kernel && sample->registers && !ingest->options.stacks) {
        CtPlace entry = user_place(ingest, process, sample->registers->pc);
        measurement->origin = ct_locations_place(ingest->locations, &entry);
    }
}

/* False if the sample is to be dropped. */
static bool follow_markers(CtIngest *ingest, const CtRawSample *sample, CtMeasurement *measurement)
{
    if (!ingest->markers)
        return true;
    uint64_t time = ingest->marker_origin + sample->time - sample->postponed;
    bool is_dropped = sample->event && ct_marker_logs_is_paused(ingest->markers, time);
    ingest->paused_samples += is_dropped;
    measurement->region = ct_marker_logs_region(ingest->markers, sample->tid, time);
    return !is_dropped;
}

bool ct_ingest_sample(CtIngest *ingest, const CtRawSample *sample)
{
    CtTrackedProcess *process = ct_tasks_process(ingest->tasks, sample->pid);
    CtMeasurement measurement = {
        .event = sample->event,
        .time = sample->time,
        .value = sample->period,
        .cpu = sample->cpu + 1,
        .socket = sample->socket + 1,
        .flags = sample->precise ? CT_SAMPLE_PRECISE : 0,
        .state = sample->state,
    };
    if (!follow_markers(ingest, sample, &measurement))
        return false;
    if (ingest->claim && !ingest->claim(sample, &measurement, ingest->claim_data))
        return false;
    if (!measurement.thread)
        measurement.thread = ct_tasks_thread(ingest->tasks, process, sample->tid);
    if (!measurement.location)
        locate_sample(ingest, process, sample, &measurement);
    if (ingest->amend)
        ingest->amend(sample, ct_locations_key(ingest->locations, measurement.location), &measurement,
                      ingest->amend_data);
    if (ingest->options.stacks)
        return ct_stacks_add(ingest->stacks, process->space, sample, &measurement);
    ct_sample_finish(ingest->writer, &measurement, sample->observer);
    return false;
}

void ct_ingest_divert(CtIngest *ingest, CtSampleClaimer *claim, void *data)
{
    ingest->claim = claim;
    ingest->claim_data = data;
}

void ct_ingest_amend(CtIngest *ingest, CtSampleAmender *amend, void *data)
{
    ingest->amend = amend;
    ingest->amend_data = data;
}

void ct_ingest_use_markers(CtIngest *ingest, CtMarkerLogs *logs, uint64_t origin)
{
    ingest->markers = logs;
    ingest->marker_origin = origin;
    ingest->paused_samples = 0;
}

void ct_ingest_leave_regions(CtIngest *ingest, int32_t tid, uint64_t time)
{
    if (ingest->markers)
        ct_marker_logs_exec(ingest->markers, tid, ingest->marker_origin + time);
}

uint64_t ct_ingest_unpaused(CtIngest *ingest, uint64_t from, uint64_t to)
{
    uint64_t origin = ingest->marker_origin;
    return ingest->markers ? ct_marker_logs_unpaused(ingest->markers, origin + from, origin + to)
                           : to - MIN(from, to);
}

uint64_t ct_ingest_paused_samples(const CtIngest *ingest)
{
    return ingest->paused_samples;
}

CtExecuted *ct_ingest_executed(CtIngest *ingest)
{
    return ingest->executed;
}

void ct_ingest_flush(CtIngest *ingest, bool last)
{
    ct_stacks_flush(ingest->stacks, last);
    ct_executed_flush(ingest->executed);
    ct_locations_flush(ingest->locations);
    if (!last)
        ct_tasks_sweep(ingest->tasks);
}

#include "ingest/stacks.h"

#include "ingest/cut_samples.h"
#include "isa/instruction.h"
#include "symbols/unwind_walk.h"

G_STATIC_ASSERT((int)CT_UNWIND_REGISTER_COUNT == (int)CT_RAW_REGISTER_COUNT);

enum {
    THREAD_START_DEPTH = 3, /* a thread's own function comes after clone and start_thread */
};

struct CtStacks {
    CtWriter *writer;
    CtLocations *locations;
    CtUnwinder *unwinder; /* NULL if the architecture has none */
    CtFrames *frames;
    CtCutSamples *cut_samples;
    GArray *callers;   /* CtCaller: the current sample's, innermost first */
    GArray *path;      /* CtId: their locations, after the kernel's */
    bool outgrew_copy; /* its stack did, even if frame pointers led on to the end */
};

CtStacks *ct_stacks_new(CtWriter *writer, CtLocations *locations, const CtIngestOptions *options)
{
    CtStacks *stacks = g_new(CtStacks, 1);
    CtFrames *frames = ct_frames_new(writer);
    *stacks = (CtStacks){
        .writer = writer,
        .locations = locations,
        .unwinder = ct_unwinder_new(options->arch),
        .frames = frames,
        .cut_samples = ct_cut_samples_new(writer, frames),
        .callers = g_array_new(false, false, sizeof(CtCaller)),
        .path = g_array_new(false, false, sizeof(CtId)),
    };
    return stacks;
}

void ct_stacks_free(CtStacks *stacks)
{
    if (!stacks)
        return;
    g_array_unref(stacks->path);
    g_array_unref(stacks->callers);
    ct_cut_samples_free(stacks->cut_samples);
    ct_frames_free(stacks->frames);
    ct_unwinder_free(stacks->unwinder);
    g_free(stacks);
}

static void add_location(CtStacks *stacks, CtId location)
{
    g_array_append_val(stacks->path, location);
}

static void add_point(CtStacks *stacks, CtUnwindPoint *point)
{
    /* A JIT may have put another function at the address since. */
    if (!point->location || ct_image_kind(point->place.image) == CT_MODULE_JIT)
        point->location = ct_locations_place(stacks->locations, &point->place);
    add_location(stacks, point->location);
}

static CtUnwindPoint *point_at(CtStacks *stacks, CtSpace *space, uint64_t address)
{
    return ct_unwinder_locate(stacks->unwinder, space, &(CtUnwindFrame){.pc = address, .interrupted = true});
}

/* 0 if it cannot be found. */
static uint64_t cfa_at(const CtStacks *stacks, const CtRawSample *sample, const CtUnwindPoint *point)
{
    CtUnwindFrame frame = ct_raw_registers_frame(sample->registers);
    uint64_t start = frame.values[ct_unwinder_arch(stacks->unwinder)->stack_pointer];
    CtStackCopy copy = ct_stack_copy(start, sample->stack, sample->stack_size);
    return point && point->rule ? ct_unwind_rule_cfa(point->rule, &frame, &copy.memory) : 0;
}

/* A place whose frame is as the instruction at `address` leaves it; NULL after a call or a return. */
static const CtUnwindPoint *point_after(CtStacks *stacks, CtSpace *space, const CtUnwindPoint *point,
                                        uint64_t address)
{
    size_t size;
    const uint8_t *code = ct_image_bytes(point->place.image, point->place.address, &size);
    CtInstruction instruction;
    if (!code ||
        !ct_instruction_decode(ct_image_arch(point->place.image), code, size, address, &instruction) ||
        instruction.flow == CT_FLOW_CALL || instruction.flow == CT_FLOW_RETURN)
        return NULL;
    return instruction.flow == CT_FLOW_NEXT ? point_at(stacks, space, address + instruction.length) : point;
}

/* Where to unwind from, or NULL if the registers may be those of another frame than the sample's.
 *
 * With PEBS or IBS the interrupt comes late, and the kernel writes the precise address over its pc. The other
 * registers are the interrupt's or, on some CPUs and kernels, those just after the precise instruction, and
 * only the call chain starts at the interrupt's own address. So both places must agree on the frame. */
static CtUnwindPoint *point_of_registers(CtStacks *stacks, CtSpace *space, const CtRawSample *sample)
{
    uint64_t interrupt = sample->user_chain_length > 0 ? sample->user_chain[0] : sample->registers->pc;
    if (sample->in_kernel)
        return point_at(stacks, space, sample->registers->pc);
    CtUnwindPoint *point = point_at(stacks, space, interrupt);
    if (!point || (interrupt == sample->address && !(sample->precise && sample->user_chain_length > 0)))
        return point;
    const CtUnwindPoint *sampled = point_at(stacks, space, sample->address);
    if (!sampled || sampled->routine != point->routine || sampled->place.image != point->place.image)
        return NULL;
    const CtUnwindPoint *after = point_after(stacks, space, sampled, sample->address);
    return after && cfa_at(stacks, sample, after) == cfa_at(stacks, sample, point) ? point : NULL;
}

/* All there is in a recording of perf's without copies of the stack. The chain runs on into whatever the
 * frame pointer held in code that does not keep one, so it is ended at the first address that is not code. */
static CtStackEnd follow_chain(CtStacks *stacks, CtSpace *space, const CtRawSample *sample)
{
    CtPlace place;
    for (size_t i = sample->in_kernel ? 0 : 1; i < sample->user_chain_length; i++) {
        if (!ct_space_resolve(space, sample->user_chain[i] - (i > 0), &place))
            break;
        add_location(stacks, ct_locations_place(stacks->locations, &place));
    }
    return CT_STACK_COMPLETE;
}

static CtStackEnd follow_walk(CtStacks *stacks, CtSpace *space, const CtRawWalk *walk)
{
    for (size_t i = 0; i < walk->length; i++) {
        CtUnwindPoint *point = point_at(stacks, space, walk->callers[i]);
        if (!point)
            return CT_STACK_BAD_FRAME;
        add_point(stacks, point);
    }
    return walk->end;
}

/* The kernel's chain holds the word beside whatever each frame pointer led to, frame or not. Following the
 * same pointers through the copy finds the entry that was read at `wanted`, or else the chain's length. */
static size_t find_in_chain(const CtStacks *stacks, const CtRawSample *sample, CtStackCopy *copy,
                            uint64_t wanted)
{
    uint64_t link = sample->registers->values[ct_unwinder_arch(stacks->unwinder)->frame_pointer];
    for (size_t entry = 1; wanted && entry < sample->user_chain_length; entry++) {
        if (link == wanted)
            return entry;
        if (!copy->memory.read(&copy->memory, link, &link))
            break;
    }
    return sample->user_chain_length;
}

static CtStackEnd unwind_copy(CtStacks *stacks, CtSpace *space, const CtRawSample *sample,
                              const CtUnwindPoint *point)
{
    CtUnwindFrame frame = ct_raw_registers_frame(sample->registers);
    uint64_t start = frame.values[ct_unwinder_arch(stacks->unwinder)->stack_pointer];
    CtStackCopy copy = ct_stack_copy(start, sample->stack, sample->stack_size);
    g_array_set_size(stacks->callers, 0);
    CtWalkOutcome outcome =
        ct_unwind_walk(stacks->unwinder, space, point, frame, &copy.memory, stacks->callers);
    stacks->outgrew_copy = outcome.end == CT_STACK_BEYOND_COPY;
    size_t entry = find_in_chain(stacks, sample, &copy, stacks->outgrew_copy ? outcome.link : 0);
    if (entry < sample->user_chain_length) {
        if (stacks->callers->len > 0)
            point = g_array_index(stacks->callers, CtCaller, stacks->callers->len - 1).point;
        outcome.end = ct_unwind_walk_links(stacks->unwinder, space, point, sample->user_chain + entry,
                                           sample->user_chain_length - entry, stacks->callers);
    }
    for (guint i = 0; i < stacks->callers->len; i++)
        add_point(stacks, g_array_index(stacks->callers, CtCaller, i).point);
    return outcome.end;
}

static const void *function_at(const CtUnwindPoint *point)
{
    return point->routine ? (void *)point->routine : (void *)point->place.image;
}

static const void *thread_start(CtStacks *stacks, CtSpace *space, const CtRawWalk *walk)
{
    if (walk->end != CT_STACK_COMPLETE || walk->length < THREAD_START_DEPTH)
        return NULL;
    const CtUnwindPoint *point = point_at(stacks, space, walk->callers[walk->length - THREAD_START_DEPTH]);
    return point ? function_at(point) : NULL;
}

/* Sets `function` if it gets as far as the sample's own frame. */
static CtStackEnd unwind_user(CtStacks *stacks, CtSpace *space, const CtRawSample *sample,
                              const void **function)
{
    const CtRawRegisters *registers = sample->registers;
    if (!registers && sample->user_chain_length > 0)
        return follow_chain(stacks, space, sample);
    if (!registers) /* a kernel thread has no more to its stack */
        return sample->in_kernel && sample->kernel_chain_length ? CT_STACK_COMPLETE : CT_STACK_NOT_CAPTURED;
    if (!stacks->unwinder)
        return CT_STACK_NO_UNWIND_INFO;
    if (registers->is_32_bit)
        return CT_STACK_32_BIT;

    bool has_stack_pointer = registers->known >> ct_unwinder_arch(stacks->unwinder)->stack_pointer & 1;
    CtUnwindPoint *point = space && has_stack_pointer ? point_of_registers(stacks, space, sample) : NULL;
    if (!point)
        return CT_STACK_NOT_CAPTURED;
    *function = function_at(point);
    if (sample->in_kernel)
        add_point(stacks, point);
    return sample->walk.end ? follow_walk(stacks, space, &sample->walk)
                            : unwind_copy(stacks, space, sample, point);
}

/* Its path lasts until the next call. */
static CtUnwound unwind(CtStacks *stacks, CtSpace *space, const CtRawSample *sample,
                        const CtMeasurement *measurement)
{
    g_array_set_size(stacks->path, 0);
    stacks->outgrew_copy = false;
    for (size_t i = 1; i < sample->kernel_chain_length; i++)
        add_location(stacks, ct_locations_kernel(stacks->locations, sample->kernel_chain[i] - 1));
    CtUnwound unwound = {
        .measurement = *measurement,
        .observer = sample->observer,
        .pid = sample->pid,
        .tid = sample->tid,
        .path = stacks->path,
        .in_kernel = sample->in_kernel,
        .kernel_frames = stacks->path->len,
        .bytes = sample->walk.end ? sample->walk.reach : sample->stack_size,
    };
    unwound.measurement.stack_end = unwind_user(stacks, space, sample, &unwound.function);
    return unwound;
}

bool ct_stacks_add(CtStacks *stacks, CtSpace *space, const CtRawSample *sample,
                   const CtMeasurement *measurement)
{
    CtUnwound unwound = unwind(stacks, space, sample, measurement);
    /* Readings are drawn from all large stacks, so they must stand for all, with frame pointers or without.
     */
    if (stacks->outgrew_copy && sample->may_wait) {
        ct_cut_samples_add_sample(stacks->cut_samples, &unwound);
        return true;
    }
    if (sample->walk.end && unwound.function && (sample->event || sample->is_reading)) {
        unwound.start = thread_start(stacks, space, &sample->walk);
        ct_cut_samples_add_reading(stacks->cut_samples, &unwound);
    }
    if (sample->is_reading)
        return false;
    unwound.measurement.stack =
        ct_frames_store(stacks->frames, 0, (CtId *)stacks->path->data, stacks->path->len);
    ct_sample_finish(stacks->writer, &unwound.measurement, sample->observer);
    return false;
}

void ct_stacks_flush(CtStacks *stacks, bool last)
{
    ct_cut_samples_flush(stacks->cut_samples, last);
}

void ct_stacks_forget(CtStacks *stacks, int32_t tid)
{
    ct_cut_samples_forget(stacks->cut_samples, tid);
}

CtUnwindFrame ct_raw_registers_frame(const CtRawRegisters *registers)
{
    CtUnwindFrame frame = {.known = registers->known, .pc = registers->pc, .interrupted = true};
    memcpy(frame.values, registers->values, sizeof frame.values);
    return frame;
}

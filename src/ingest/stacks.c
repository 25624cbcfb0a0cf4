/* Most samples are unwound from their own copy of the stack and written at once. One whose callers lie past
 * the copy prompts a read of the live stack and is held until a flush, so that it is judged by what was seen
 * after it as well as before. */
#include "ingest/stacks.h"

#include "ingest/stacks_recovery.h"

enum {
    /* An address further than this above the stack pointer is not on the stack. */
    MAX_FRAME_BYTES = 1 << 30,
    /* How many flushes a sample sits out, hoping for evidence, while its stack is still short. */
    MAX_WAITS = 3,
};

G_STATIC_ASSERT((int)CT_UNWIND_REGISTER_COUNT == (int)CT_RAW_REGISTER_COUNT);

typedef struct {
    CtStackMemory memory;
    const CtRawSample *sample;
    uint64_t start;
    bool overrun; /* a read fell past its end */
} Copy;

typedef struct {
    CtMeasurement measurement;
    CtCut cut;
    GArray *locations; /* CtId: the frames from the copy, innermost first */
    unsigned waits;
} Held;

typedef struct {
    CtWitnesses *witnesses;
    GPtrArray *held;
} Thread;

/* What lies above a cut, as far as it could be recovered. */
typedef struct {
    CtCut cut;
    CtStackEnd end;
    CtId stack;
} Recovered;

typedef struct {
    CtFrame frame;
    CtId id;
} StoredFrame;

struct CtStacks {
    CtWriter *writer;
    CtLocations *locations;
    CtIngestOptions options;
    CtUnwinder *unwinder; /* NULL if the architecture has none */
    CtCallGraph *graph;
    GHashTable *frames;  /* a set of StoredFrame */
    GHashTable *threads; /* tid to Thread, for those that have had a stack cut */
    GArray *path;        /* CtId: the current sample's frames, innermost first */
    bool reads_refused;
};

static guint hash_frame(const void *key)
{
    const CtFrame *frame = key;
    return frame->parent * 2654435761U + frame->location;
}

static gboolean same_frame(const void *left, const void *right)
{
    const CtFrame *a = left;
    const CtFrame *b = right;
    return a->parent == b->parent && a->location == b->location && a->inferred == b->inferred;
}

static guint hash_cut(const void *key)
{
    const CtCut *cut = key;
    return (guint)cut->cfa ^ g_direct_hash(cut->site);
}

static gboolean same_cut(const void *left, const void *right)
{
    const CtCut *a = left;
    const CtCut *b = right;
    return a->site == b->site && a->cfa == b->cfa && a->linked->len == b->linked->len &&
           (a->linked->len == 0 ||
            memcmp(a->linked->pdata, b->linked->pdata, a->linked->len * sizeof(void *)) == 0);
}

static void free_held(void *data)
{
    Held *held = data;
    if (!held)
        return;
    g_array_unref(held->locations);
    g_ptr_array_unref(held->cut.linked);
    g_free(held);
}

static void free_thread(void *data)
{
    Thread *thread = data;
    ct_witnesses_free(thread->witnesses);
    g_ptr_array_unref(thread->held);
    g_free(thread);
}

CtStacks *ct_stacks_new(CtWriter *writer, CtLocations *locations, const CtIngestOptions *options)
{
    CtStacks *stacks = g_new(CtStacks, 1);
    CtUnwinder *unwinder = ct_unwinder_new(options->arch);
    *stacks = (CtStacks){
        .writer = writer,
        .locations = locations,
        .options = *options,
        .unwinder = unwinder,
        .graph = ct_call_graph_new(unwinder),
        .frames = g_hash_table_new_full(hash_frame, same_frame, g_free, NULL),
        .threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread),
        .path = g_array_new(false, false, sizeof(CtId)),
    };
    return stacks;
}

void ct_stacks_free(CtStacks *stacks)
{
    if (!stacks)
        return;
    g_hash_table_unref(stacks->threads);
    g_hash_table_unref(stacks->frames);
    g_array_unref(stacks->path);
    ct_call_graph_free(stacks->graph);
    ct_unwinder_free(stacks->unwinder);
    g_free(stacks);
}

static CtId store_frame(CtStacks *stacks, const CtFrame *frame)
{
    StoredFrame *stored = g_hash_table_lookup(stacks->frames, frame);
    if (!stored) {
        stored = g_new(StoredFrame, 1);
        *stored = (StoredFrame){*frame, ct_writer_add_frame(stacks->writer, frame)};
        g_hash_table_add(stacks->frames, stored);
    }
    return stored->id;
}

static CtId store_path(CtStacks *stacks, CtId parent, const GArray *locations)
{
    for (size_t i = locations->len; i-- > 0;)
        parent = store_frame(stacks, &(CtFrame){parent, g_array_index(locations, CtId, i)});
    return parent;
}

static CtId location_of(CtStacks *stacks, CtSite *site)
{
    /* A JIT may have put another function at the address since. */
    if (!site->location || ct_image_kind(site->place.image) == CT_MODULE_JIT)
        site->location = ct_locations_place(stacks->locations, &site->place);
    return site->location;
}

static void add_to_path(CtStacks *stacks, CtId location)
{
    g_array_append_val(stacks->path, location);
}

static bool read_copy(CtStackMemory *memory, uint64_t address, uint64_t *word)
{
    Copy *copy = (Copy *)memory;
    uint64_t offset = address - copy->start;
    if (offset > MAX_FRAME_BYTES)
        return false;
    if (offset + sizeof *word > copy->sample->stack_size) {
        copy->overrun = true;
        return false;
    }
    memcpy(word, copy->sample->stack + offset, sizeof *word);
    return true;
}

/* Adds the callers that the copy shows to the path, and leaves `site` and `frame` at the last of them. */
static CtStackEnd unwind_copy(CtStacks *stacks, CtSpace *space, Copy *copy, CtSite **site,
                              CtUnwindFrame *frame)
{
    while (!(*site)->is_outermost) {
        if (stacks->path->len >= CT_MAX_STACK_DEPTH)
            return CT_STACK_TOO_DEEP;
        copy->overrun = false;
        uint64_t pc = frame->pc;
        CtSite *caller = ct_unwinder_step(stacks->unwinder, space, *site, &copy->memory, frame);
        if (!caller && !(*site)->rule)
            return CT_STACK_NO_UNWIND_INFO;
        if (!caller && frame->pc == 0) /* how some thread libraries end a stack */
            return CT_STACK_COMPLETE;
        if (!caller)
            return copy->overrun && frame->pc == pc ? CT_STACK_BEYOND_COPY : CT_STACK_BAD_FRAME;
        add_to_path(stacks, location_of(stacks, caller));
        *site = caller;
    }
    return CT_STACK_COMPLETE;
}

/* The kernel's chain is made of the words beside whatever the frame pointer led to, frames or not. Following
 * the same pointers through the copy finds the entry, if any, that was read from `frame`. 0 if none was. */
static size_t find_in_chain(const CtStacks *stacks, Copy *copy, const CtUnwindFrame *frame)
{
    uint8_t frame_pointer = ct_unwind_arch(stacks->options.arch)->frame_pointer;
    uint64_t wanted;
    if (!ct_unwind_frame_get(frame, frame_pointer, &wanted))
        return 0;
    uint64_t link = copy->sample->registers->values[frame_pointer];
    for (size_t entry = 1; entry < copy->sample->user_chain_length; entry++) {
        if (link == wanted)
            return entry;
        if (!read_copy(&copy->memory, link, &link))
            break;
    }
    return 0;
}

static GPtrArray *linked_callers(CtStacks *stacks, CtSpace *space, Copy *copy, CtSite *site,
                                 const CtUnwindFrame *frame)
{
    const CtRawSample *sample = copy->sample;
    GPtrArray *callers = g_ptr_array_new();
    for (size_t entry = find_in_chain(stacks, copy, frame); entry > 0 && entry < sample->user_chain_length;
         entry++) {
        if (!site->is_linked)
            break;
        site = ct_unwinder_locate(stacks->unwinder, space, &(CtUnwindFrame){.pc = sample->user_chain[entry]});
        CtInstruction call;
        if (!site || !ct_site_call(site, &call))
            break;
        g_ptr_array_add(callers, site);
    }
    return callers;
}

static Thread *thread_of(CtStacks *stacks, int32_t tid)
{
    Thread *thread = g_hash_table_lookup(stacks->threads, GINT_TO_POINTER(tid));
    if (!thread) {
        thread = g_new(Thread, 1);
        thread->witnesses = ct_witnesses_new(stacks->unwinder, stacks->graph, stacks->options.arch, tid);
        thread->held = g_ptr_array_new_with_free_func(free_held);
        g_hash_table_insert(stacks->threads, GINT_TO_POINTER(tid), thread);
    }
    return thread;
}

static void hold(CtStacks *stacks, CtSpace *space, Copy *copy, CtSite *site, const CtUnwindFrame *frame,
                 const CtMeasurement *measurement)
{
    Thread *thread = thread_of(stacks, copy->sample->tid);
    Held *held = g_new(Held, 1);
    CtCut cut = {site, ct_unwind_rule_cfa(site->rule, frame, &copy->memory),
                 linked_callers(stacks, space, copy, site, frame)};
    *held = (Held){*measurement, cut, g_array_copy(stacks->path)};
    g_ptr_array_add(thread->held, held);

    if (stacks->options.finder ||
        ct_witnesses_gather(thread->witnesses, space, &copy->sample->snapshot, site, frame) ||
        stacks->reads_refused)
        return;
    stacks->reads_refused = true;
    ct_writer_add_note(stacks->writer,
                       "Some deep stacks are cut short because the system refused to let clocktick read the "
                       "program's memory. That takes the same rights as a debugger: record as root, or "
                       "lower kernel.yama.ptrace_scope.");
}

/* A precise sample names an instruction that has finished, so after a call or a return the registers are
 * those of another function. */
static bool registers_match(CtStacks *stacks, CtSpace *space, const CtRawSample *sample, const CtSite *site)
{
    if (sample->in_kernel || sample->address == sample->registers->pc)
        return true;
    CtUnwindFrame sampled = {.pc = sample->address, .interrupted = true};
    const CtSite *sampled_site = ct_unwinder_locate(stacks->unwinder, space, &sampled);
    return sampled_site && sampled_site->routine == site->routine;
}

/* All there is in a recording of perf's without copies of the stack. The chain runs on into whatever the
 * frame pointer held in code that does not keep one, so it is ended at the first address that is not code. */
static CtStackEnd follow_chain(CtStacks *stacks, CtSpace *space, const CtRawSample *sample)
{
    CtPlace place;
    for (size_t i = sample->in_kernel ? 0 : 1; i < sample->user_chain_length; i++) {
        if (!ct_space_resolve(space, sample->user_chain[i] - (i > 0), &place))
            break;
        add_to_path(stacks, ct_locations_place(stacks->locations, &place));
    }
    return CT_STACK_COMPLETE;
}

/* CT_STACK_BEYOND_COPY means that the sample has been held. */
static CtStackEnd unwind_user(CtStacks *stacks, CtSpace *space, const CtRawSample *sample,
                              const CtMeasurement *measurement)
{
    const CtRawRegisters *registers = sample->registers;
    if (!registers && sample->user_chain_length > 0)
        return follow_chain(stacks, space, sample);
    if (!registers) /* a kernel thread has no more to its stack */
        return sample->in_kernel && sample->kernel_chain_length ? CT_STACK_COMPLETE : CT_STACK_NOT_CAPTURED;
    if (!stacks->unwinder)
        return CT_STACK_NO_UNWIND_INFO;

    CtUnwindFrame frame = {.known = registers->known, .pc = registers->pc, .interrupted = true};
    memcpy(frame.values, registers->values, sizeof frame.values);
    Copy copy = {{read_copy}, sample};
    CtSite *site = space ? ct_unwinder_locate(stacks->unwinder, space, &frame) : NULL;
    if (!site ||
        !ct_unwind_frame_get(&frame, ct_unwind_arch(stacks->options.arch)->stack_pointer, &copy.start) ||
        !registers_match(stacks, space, sample, site))
        return CT_STACK_NOT_CAPTURED;
    if (sample->in_kernel)
        add_to_path(stacks, location_of(stacks, site));

    CtStackEnd end = unwind_copy(stacks, space, &copy, &site, &frame);
    if (end == CT_STACK_BEYOND_COPY)
        hold(stacks, space, &copy, site, &frame, measurement);
    return end;
}

static void write_measurement(CtStacks *stacks, CtMeasurement measurement, CtId stack, CtStackEnd end)
{
    measurement.stack = stack;
    measurement.stack_end = end;
    ct_writer_add_measurement(stacks->writer, &measurement);
}

void ct_stacks_add(CtStacks *stacks, CtSpace *space, const CtRawSample *sample,
                   const CtMeasurement *measurement)
{
    g_array_set_size(stacks->path, 0);
    for (size_t i = 1; i < sample->kernel_chain_length; i++)
        add_to_path(stacks, ct_locations_kernel(stacks->locations, sample->kernel_chain[i] - 1));
    CtStackEnd end = unwind_user(stacks, space, sample, measurement);
    if (end != CT_STACK_BEYOND_COPY)
        write_measurement(stacks, *measurement, store_path(stacks, 0, stacks->path), end);
}

/* `answers` is a set of Recovered: many samples are cut at the same frame. */
static const Recovered *recover(CtStacks *stacks, CtRecovery *recovery, GHashTable *answers, const CtCut *cut)
{
    Recovered *recovered = g_hash_table_lookup(answers, cut);
    if (recovered)
        return recovered;
    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    recovered = g_new(Recovered, 1);
    *recovered = (Recovered){*cut, ct_recovery_extend(recovery, cut, sites)};
    for (size_t i = sites->len; i-- > 0;)
        recovered->stack =
            store_frame(stacks, &(CtFrame){recovered->stack, location_of(stacks, sites->pdata[i]), true});
    g_hash_table_add(answers, recovered);
    return recovered;
}

static void release_held(CtStacks *stacks, Thread *thread, bool last)
{
    if (thread->held->len == 0)
        return;
    g_autoptr(CtRecovery) recovery = ct_recovery_new(stacks->unwinder, stacks->graph, thread->witnesses);
    g_autoptr(GHashTable) answers = g_hash_table_new_full(hash_cut, same_cut, g_free, NULL);
    g_autoptr(GPtrArray) due = g_steal_pointer(&thread->held);
    thread->held = g_ptr_array_new_with_free_func(free_held);
    for (size_t i = 0; i < due->len; i++) {
        Held *held = due->pdata[i];
        const Recovered *recovered = recover(stacks, recovery, answers, &held->cut);
        if (recovered->end == CT_STACK_BEYOND_COPY && !last && held->waits < MAX_WAITS) {
            held->waits++;
            g_ptr_array_add(thread->held, g_steal_pointer(&due->pdata[i]));
        } else {
            write_measurement(stacks, held->measurement,
                              store_path(stacks, recovered->stack, held->locations), recovered->end);
        }
    }
}

void ct_stacks_flush(CtStacks *stacks, bool last)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, stacks->threads);
    for (void *thread; g_hash_table_iter_next(&iterator, NULL, &thread);)
        release_held(stacks, thread, last);
}

void ct_stacks_forget(CtStacks *stacks, int32_t tid)
{
    Thread *thread = g_hash_table_lookup(stacks->threads, GINT_TO_POINTER(tid));
    if (!thread)
        return;
    release_held(stacks, thread, true);
    g_hash_table_remove(stacks->threads, GINT_TO_POINTER(tid));
}

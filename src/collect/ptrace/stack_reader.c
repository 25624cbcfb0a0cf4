#include "collect/ptrace/stack_reader.h"

#include <sys/uio.h>

#include "collect/perf/registers.h"
#include "symbols/moved_text.h"
#include "symbols/unwind_walk.h"

enum {
    /* A read starts this far back at most, which takes in the registers saved below a return address. */
    READ_ALIGNMENT = 512,
    SMALLEST_READ = 2048,
    LARGEST_READ = 128 * 1024,
};

/* A held thread's memory, and the part of it that was read last. */
typedef struct {
    CtStackMemory memory;
    pid_t tid;
    uint8_t *buffer;
    CtStackCopy window;
} LiveStack;

struct CtStackReader {
    CtImages *images;
    CtImage *jit;         /* stands for every process's generated code */
    CtUnwinder *unwinder; /* NULL if the architecture has none */
    GHashTable *spaces;   /* by pid */
    GArray *callers;      /* of CtCaller */
    GArray *addresses;    /* of those */
    uint8_t *buffer;
};

CtStackReader *ct_stack_reader_new(void)
{
    CtStackReader *reader = g_new(CtStackReader, 1);
    CtArch arch = ct_registers_native_arch();
    *reader = (CtStackReader){
        .images = ct_images_new(arch, NULL),
        .jit = ct_image_new(&(CtImageSource){CT_MODULE_JIT, arch, "[jit]"}),
        .unwinder = ct_unwinder_new(arch),
        .spaces = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)ct_space_free),
        .callers = g_array_new(false, false, sizeof(CtCaller)),
        .addresses = g_array_new(false, false, sizeof(uint64_t)),
        .buffer = g_malloc(LARGEST_READ),
    };
    if (reader->unwinder)
        ct_unwinder_defer_loading(reader->unwinder);
    return reader;
}

void ct_stack_reader_free(CtStackReader *reader)
{
    g_free(reader->buffer);
    g_array_unref(reader->addresses);
    g_array_unref(reader->callers);
    g_hash_table_unref(reader->spaces);
    ct_unwinder_free(reader->unwinder);
    ct_image_free(reader->jit);
    ct_images_free(reader->images);
    g_free(reader);
}

void ct_stack_reader_follow(CtStackReader *reader, const CtRecord *record)
{
    void *pid = GINT_TO_POINTER(record->pid);
    CtSpace *space = g_hash_table_lookup(reader->spaces, pid);
    if (record->kind == CT_RECORD_EXEC) {
        g_hash_table_insert(reader->spaces, pid, ct_space_new());
    } else if (record->kind == CT_RECORD_EXIT && record->tid == record->pid) {
        g_hash_table_remove(reader->spaces, pid);
    } else if (record->kind == CT_RECORD_MAP && space) {
        const CtRawMapping *raw = &record->mapping;
        CtImage *image = ct_images_get(reader->images, raw) ?: reader->jit;
        ct_space_map_keeping_text(space, reader->images, raw, image);
    }
}

/* Reads grow while frames follow one another closely, as in a recursion, and shrink after a large frame. */
static bool read_live(CtStackMemory *memory, uint64_t address, uint64_t *word)
{
    LiveStack *stack = (LiveStack *)memory;
    CtStackCopy *window = &stack->window;
    if (window->memory.read(&window->memory, address, word))
        return true;
    bool follows = address - window->start < window->size + SMALLEST_READ;
    size_t size = follows ? CLAMP(2 * window->size, SMALLEST_READ, LARGEST_READ) : SMALLEST_READ;
    uint64_t start = address - address % READ_ALIGNMENT;
    struct iovec local = {stack->buffer, size}, remote = {(void *)(uintptr_t)start, size};
    ssize_t copied = process_vm_readv(stack->tid, &local, 1, &remote, 1, 0); /* stops where the stack does */
    *window = ct_stack_copy(start, stack->buffer, MAX(copied, 0));
    return window->memory.read(&window->memory, address, word);
}

/* Through the live stack, or else the sample's copy. The end is CT_STACK_NONE if it cannot tell. */
static CtWalkOutcome walk(CtStackReader *reader, const CtRecord *record, LiveStack *live)
{
    CtSpace *space = g_hash_table_lookup(reader->spaces, GINT_TO_POINTER(record->pid));
    CtRawRegisters registers;
    if (!space || !reader->unwinder ||
        !ct_registers_decode(ct_registers_native_arch(), &record->sample, &registers) || registers.is_32_bit)
        return (CtWalkOutcome){CT_STACK_NONE};
    CtUnwindFrame frame = ct_raw_registers_frame(&registers);
    const CtUnwindPoint *point = ct_unwinder_locate(reader->unwinder, space, &frame);
    if (!point)
        return (CtWalkOutcome){CT_STACK_NONE};
    uint64_t start = frame.values[ct_unwinder_arch(reader->unwinder)->stack_pointer];
    CtStackCopy copy = ct_stack_copy(start, record->sample.stack, record->sample.stack_size);
    if (live)
        live->window = copy;
    g_array_set_size(reader->callers, 0);
    CtWalkOutcome outcome = ct_unwind_walk(reader->unwinder, space, point, frame,
                                           live ? &live->memory : &copy.memory, reader->callers);
    return ct_unwinder_has_deferred(reader->unwinder) ? (CtWalkOutcome){CT_STACK_NONE} : outcome;
}

bool ct_stack_reader_read(CtStackReader *reader, CtMaps *maps, CtRecord *sample)
{
    LiveStack live = {{read_live}, sample->tid, reader->buffer};
    CtWalkOutcome outcome = walk(reader, sample, &live);
    if (outcome.end == CT_STACK_BAD_FRAME && ct_maps_recheck(maps, sample->pid, sample->tid))
        outcome = walk(reader, sample, &live);
    if (outcome.end == CT_STACK_NONE)
        return false;
    g_array_set_size(reader->addresses, reader->callers->len);
    uint64_t *addresses = (uint64_t *)reader->addresses->data;
    for (guint i = 0; i < reader->callers->len; i++)
        addresses[i] = g_array_index(reader->callers, CtCaller, i).address;
    CtStackEnd end = outcome.end == CT_STACK_BEYOND_COPY ? CT_STACK_BAD_FRAME : outcome.end;
    sample->sample.walk = (CtRawWalk){addresses, reader->addresses->len, end, outcome.reach};
    return true;
}

bool ct_stack_reader_read_blocked(CtStackReader *reader, CtMaps *maps, CtRecord *sample)
{
    while (!ct_stack_reader_read(reader, maps, sample)) {
        if (!reader->unwinder || !ct_unwinder_has_deferred(reader->unwinder))
            return false;
        ct_unwinder_load_deferred(reader->unwinder);
    }
    return true;
}

void ct_stack_reader_catch_up(CtStackReader *reader)
{
    if (reader->unwinder)
        ct_unwinder_load_deferred(reader->unwinder);
}

bool ct_stack_reader_is_cut(CtStackReader *reader, const CtRecord *sample)
{
    CtStackEnd end = walk(reader, sample, NULL).end;
    while (reader->unwinder && ct_unwinder_has_deferred(reader->unwinder)) {
        ct_unwinder_load_deferred(reader->unwinder);
        end = walk(reader, sample, NULL).end;
    }
    return end == CT_STACK_BEYOND_COPY;
}

#include "ingest/stacks_witness.h"

#include <errno.h>
#include <sys/uio.h>

#include "symbols/linkage.h"

enum {
    PAGE_BYTES = 4096,
    /* Reads closer together than this would only see the same thing. */
    READ_INTERVAL_US = 2000,
    /* These last as long as the thread: _start and the two C library functions below `main`, or clone,
     * start_thread and the thread's own function. */
    PERMANENT_FRAMES = 3,
};

typedef struct {
    CtStackMemory memory;
    int32_t tid;
    const CtRawSnapshot *snapshot;
    bool refused;
    uint64_t start; /* of `page`, or 0 */
    uint64_t page[PAGE_BYTES / sizeof(uint64_t)];
} LiveMemory;

/* One step of a walk. */
typedef struct {
    CtActivation callee;
    uint64_t frame_size;
    CtSite *caller;
    bool is_joined; /* the next link is the caller's own */
} Link;

struct CtWitnesses {
    CtUnwinder *unwinder;
    CtCallGraph *graph;
    const CtUnwindArch *arch;
    int32_t tid;
    GHashTable *witnesses; /* a set of CtWitness, which starts with its key */
    GHashTable *habits;    /* CtRoutine to CtHabit */
    uint64_t top;
    uint64_t base;
    const CtRoutine *trunk;
    bool trunk_varies;
};

typedef struct {
    CtWitnesses *witnesses;
    CtSpace *space;
    LiveMemory live;
    int64_t now;
    CtSite *site;
    CtUnwindFrame frame;
    GArray *links;
    const CtRoutine *region;  /* whose runtime frames the walk is in */
    size_t region_start;      /* its first link */
    unsigned outside_runtime; /* how many frames have come after them */
    int height;               /* of the frame where it stopped, or -1 */
    uint64_t last_cfa;        /* of that frame, if it has just been witnessed, or 0 */
} Walk;

guint ct_activation_hash(const void *activation)
{
    const CtActivation *key = activation;
    return (guint)key->cfa * 31 + g_direct_hash(key->routine);
}

gboolean ct_activation_equal(const void *left, const void *right)
{
    const CtActivation *a = left;
    const CtActivation *b = right;
    return a->cfa == b->cfa && a->routine == b->routine && a->region == b->region;
}

CtWitnesses *ct_witnesses_new(CtUnwinder *unwinder, CtCallGraph *graph, CtArch arch, int32_t tid)
{
    CtWitnesses *witnesses = g_new(CtWitnesses, 1);
    *witnesses = (CtWitnesses){
        .unwinder = unwinder,
        .graph = graph,
        .arch = ct_unwind_arch(arch),
        .tid = tid,
        .witnesses = g_hash_table_new_full(ct_activation_hash, ct_activation_equal, g_free, NULL),
        .habits = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    return witnesses;
}

void ct_witnesses_free(CtWitnesses *witnesses)
{
    g_hash_table_unref(witnesses->witnesses);
    g_hash_table_unref(witnesses->habits);
    g_free(witnesses);
}

const CtWitness *ct_witnesses_find(const CtWitnesses *witnesses, const CtActivation *callee)
{
    return g_hash_table_lookup(witnesses->witnesses, callee);
}

const CtHabit *ct_witnesses_habit(const CtWitnesses *witnesses, const CtRoutine *routine)
{
    return g_hash_table_lookup(witnesses->habits, routine);
}

uint64_t ct_witnesses_top(const CtWitnesses *witnesses)
{
    return witnesses->top;
}

uint64_t ct_witnesses_base(const CtWitnesses *witnesses)
{
    return witnesses->base;
}

bool ct_witnesses_is_trunk(const CtWitnesses *witnesses, const CtRoutine *routine)
{
    return witnesses->trunk == routine && !witnesses->trunk_varies;
}

static bool read_live(CtStackMemory *memory, uint64_t address, uint64_t *word)
{
    LiveMemory *live = (LiveMemory *)memory;
    uint64_t offset = address - live->snapshot->start;
    if (offset < live->snapshot->size && live->snapshot->size - offset >= sizeof *word) {
        memcpy(word, live->snapshot->bytes + offset, sizeof *word);
        return true;
    }
    uint64_t start = address - address % PAGE_BYTES;
    if (start == 0 || address % sizeof *word != 0)
        return false;
    if (start != live->start) {
        struct iovec local = {live->page, PAGE_BYTES};
        struct iovec remote = {(void *)(uintptr_t)start, PAGE_BYTES};
        ssize_t size = process_vm_readv(live->tid, &local, 1, &remote, 1, 0);
        live->refused |= size < 0 && (errno == EPERM || errno == ENOSYS);
        live->start = size == PAGE_BYTES ? start : 0;
    }
    *word = live->page[address % PAGE_BYTES / sizeof *word];
    return live->start == start;
}

/* The function that a PLT stub has been bound to, or NULL. */
static const CtRoutine *follow_stub(Walk *walk, const CtRoutine *stub, uint64_t bias)
{
    CtRange extent;
    uint64_t slot;
    CtBinary *binary = ct_image_binary(stub->image);
    CtUnwindFrame bound = {.interrupted = true};
    if (!binary || !ct_linkage_find_stub(binary, stub->symbol.start, &extent, &slot) || !slot ||
        !read_live(&walk->live.memory, slot + bias, &bound.pc))
        return NULL;
    const CtSite *site = ct_unwinder_locate(walk->witnesses->unwinder, walk->space, &bound);
    return site ? site->routine : NULL;
}

/* Whether the call at `caller`, where the walk's frame now stands, can have led to a function. If not, the
 * thread has left that function and used its stack for something else. */
static bool leads_to(Walk *walk, const CtSite *caller, const CtCallers *callers)
{
    if (!caller || walk->frame.interrupted)
        return false;
    if (g_ptr_array_find(callers->sites, caller, NULL))
        return true;
    CtInstruction call;
    if (!callers->is_open || !ct_site_call(caller, &call))
        return false;
    /* AArch64's _start goes through a stub, whose binding cannot be read once the program has gone. */
    if (call.operand_kind != CT_OPERAND_TARGET || caller->is_outermost)
        return true;
    const CtRoutine *target = ct_call_graph_target(walk->witnesses->graph, caller);
    uint64_t bias = ct_unwind_frame_address(&walk->frame) - caller->place.address;
    return target && target->symbol.kind == CT_FUNCTION_STUB &&
           g_ptr_array_find(callers->entries, follow_stub(walk, target, bias), NULL);
}

static bool is_openmp_runtime(const CtImage *image)
{
    static const char *const prefixes[] = {"libgomp", "libomp", "libiomp"};
    g_autofree char *name = g_path_get_basename(ct_image_path(image));
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(name, prefixes[i]))
            return true;
    return false;
}

/* Above a region's body come the runtime's frames, and then either the function that holds the region or the
 * start of a worker thread. A walk that goes anywhere else has read what some other code left. */
static bool track_region(Walk *walk)
{
    if (!walk->region)
        return true;
    if (g_ptr_array_find(ct_call_graph_callers(walk->witnesses->graph, walk->region)->forks, walk->site,
                         NULL)) {
        walk->region = NULL;
        return true;
    }
    if (is_openmp_runtime(walk->site->place.image))
        return walk->outside_runtime == 0;
    bool follows_runtime = walk->links->len - walk->region_start > 1;
    return follows_runtime && ++walk->outside_runtime < PERMANENT_FRAMES;
}

/* Goes on past an overwritten frame, where the code alone says who called it. */
static bool skip_to_sole_caller(Walk *walk, const CtCallers *callers, uint64_t cfa, uint64_t bias)
{
    if (callers->is_open || callers->sites->len != 1 || walk->region)
        return false;
    uint8_t stack_pointer = walk->witnesses->arch->stack_pointer;
    walk->site = callers->sites->pdata[0];
    walk->frame = (CtUnwindFrame){.pc = walk->site->place.address + 1 + bias, .known = 1ULL << stack_pointer};
    walk->frame.values[stack_pointer] = cfa;
    return true;
}

static bool step(Walk *walk)
{
    CtWitnesses *witnesses = walk->witnesses;
    const CtSite *site = walk->site;
    uint64_t stack_pointer = walk->frame.values[witnesses->arch->stack_pointer];
    if (site->is_outermost) {
        witnesses->top = stack_pointer;
        walk->height = 0;
        return false;
    }
    uint64_t cfa =
        site->rule && site->routine ? ct_unwind_rule_cfa(site->rule, &walk->frame, &walk->live.memory) : 0;
    if (cfa <= stack_pointer)
        return false;

    const CtCallers *callers = ct_call_graph_callers(witnesses->graph, site->routine);
    if (callers->forker && !walk->region) {
        walk->region = site->routine;
        walk->region_start = walk->links->len;
    }
    /* An interrupted function may be half way through making its frame. */
    Link link = {{site->routine, cfa, walk->region}, walk->frame.interrupted ? 0 : cfa - stack_pointer};
    const CtWitness *known = ct_witnesses_find(witnesses, &link.callee);
    if (known && ABS(walk->now - known->read_at) < READ_INTERVAL_US) {
        walk->height = known->height ? (int)known->height : -1;
        walk->region = NULL;
        walk->last_cfa = cfa;
        return false;
    }

    uint64_t bias = ct_unwind_frame_address(&walk->frame) - site->place.address;
    link.caller = ct_unwinder_step(witnesses->unwinder, walk->space, site, &walk->live.memory, &walk->frame);
    if (!leads_to(walk, link.caller, callers)) {
        if (walk->links->len > 0)
            g_array_index(walk->links, Link, walk->links->len - 1).is_joined = false;
        return skip_to_sole_caller(walk, callers, cfa, bias);
    }
    link.is_joined = true;
    g_array_append_val(walk->links, link);
    walk->site = link.caller;
    return track_region(walk);
}

static void note_habit(CtWitnesses *witnesses, const Link *link, bool is_root)
{
    CtHabit *habit = g_hash_table_lookup(witnesses->habits, link->callee.routine);
    if (!habit) {
        habit = g_new0(CtHabit, 1);
        habit->cfa = link->callee.cfa;
        g_hash_table_insert(witnesses->habits, (void *)link->callee.routine, habit);
    }
    if (habit->cfa != link->callee.cfa)
        habit->cfa = 0;
    if (link->frame_size) {
        habit->frame_size_varies |= habit->frame_size && habit->frame_size != link->frame_size;
        habit->frame_size = link->frame_size;
    }
    habit->is_root |= is_root;
}

static void note_base(CtWitnesses *witnesses, const CtActivation *callee, unsigned height)
{
    if (height == PERMANENT_FRAMES)
        witnesses->base = MAX(witnesses->base, callee->cfa);
    if (height == PERMANENT_FRAMES + 1) {
        witnesses->trunk_varies |= witnesses->trunk && witnesses->trunk != callee->routine;
        witnesses->trunk = callee->routine;
    }
}

static void note_link(Walk *walk, const Link *link, uint64_t caller_cfa, unsigned height)
{
    CtWitness *witness = g_hash_table_lookup(walk->witnesses->witnesses, &link->callee);
    if (!witness) {
        witness = g_new(CtWitness, 1);
        *witness = (CtWitness){.callee = link->callee, .caller = link->caller};
        g_hash_table_add(walk->witnesses->witnesses, witness);
    }
    witness->site_varies |= witness->caller != link->caller;
    witness->function_varies |=
        witness->caller->routine != link->caller->routine || (!link->caller->routine && witness->site_varies);
    if (caller_cfa) {
        witness->caller_cfa_varies |= witness->caller_cfa && witness->caller_cfa != caller_cfa;
        witness->caller_cfa = caller_cfa;
    }
    note_base(walk->witnesses, &link->callee, height);
    bool is_at_base = height > 0 && height <= PERMANENT_FRAMES;
    witness->is_settled |= is_at_base || link->callee.region;
    witness->height = height;
    witness->reads++;
    witness->read_at = walk->now;
    note_habit(walk->witnesses, link, is_at_base || link->callee.region == link->callee.routine);
}

/* From the outermost link in, since each one's height follows from that of the one above. */
static void note_links(Walk *walk)
{
    const Link *links = (const Link *)walk->links->data;
    bool is_lost_in_region = walk->region && walk->height < 0;
    size_t count = is_lost_in_region ? walk->region_start : walk->links->len;
    int height = walk->height;
    for (size_t i = count; i-- > 0;) {
        height = height >= 0 && links[i].is_joined ? height + 1 : -1;
        uint64_t caller_cfa = i + 1 < count ? links[i + 1].callee.cfa : walk->last_cfa;
        note_link(walk, &links[i], links[i].is_joined ? caller_cfa : 0, MAX(height, 0));
    }
}

bool ct_witnesses_gather(CtWitnesses *witnesses, CtSpace *space, const CtRawSnapshot *snapshot, CtSite *site,
                         const CtUnwindFrame *frame)
{
    g_autoptr(GArray) links = g_array_new(false, false, sizeof(Link));
    Walk walk = {
        .witnesses = witnesses,
        .space = space,
        .live = {.memory = {read_live}, .tid = witnesses->tid, .snapshot = snapshot},
        .now = snapshot->size ? snapshot->taken_at : g_get_monotonic_time(),
        .site = site,
        .frame = *frame,
        .links = links,
        .height = -1,
    };
    for (size_t depth = 0; depth < CT_MAX_STACK_DEPTH && step(&walk);)
        depth++;
    note_links(&walk);
    return !walk.live.refused;
}

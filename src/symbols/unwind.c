#include "symbols/unwind.h"

#include <gelf.h>

#include "symbols/unwind_aarch64.h"
#include "symbols/unwind_epilogue.h"

enum {
    /* The dynamic loader's entry code has no tables, and makes its calls within this many bytes. */
    ENTRY_CODE_BYTES = 64,
    LARGEST_SEARCHED_FRAME = 8 * 1024 * 1024,
    LINK_ALIGNMENT = 16,
    RECENT_POINTS = 1024,
};

/* What is slow to load of an image. */
typedef enum {
    SYMBOLS = 1 << 0,
    DEBUG_FRAME = 1 << 1,
} Tables;

struct CtUnwinder {
    const CtUnwindArch *arch;
    GHashTable *points;   /* CtPlace to CtUnwindPoint */
    GHashTable *routines; /* CtPlace of the first byte to CtUnwindFunction */
    CtUnwindRule *entered;
    CtUnwindRule *pushed;
    CtUnwindRule *linked;
    GHashTable *loaded; /* only if loading is deferred: CtImage to Tables */
    CtPlace deferred;   /* has no image if nothing is */
    Tables deferred_tables;
    CtUnwindPoint *recent[RECENT_POINTS]; /* by address: nearly every frame has been seen a moment ago */
};

static guint hash_place(const void *key)
{
    const CtPlace *place = key;
    return (guint)place->address ^ g_direct_hash(place->image);
}

static gboolean same_place(const void *left, const void *right)
{
    const CtPlace *a = left;
    const CtPlace *b = right;
    return a->address == b->address && a->image == b->image;
}

static void free_point(void *data)
{
    CtUnwindPoint *point = data;
    ct_unwind_rule_free((CtUnwindRule *)point->rule);
    g_free(point);
}

CtUnwinder *ct_unwinder_new(CtArch arch)
{
    const CtUnwindArch *facts = ct_unwind_arch(arch);
    if (!facts)
        return NULL;
    CtUnwinder *unwinder = g_new(CtUnwinder, 1);
    *unwinder = (CtUnwinder){
        .arch = facts,
        .points = g_hash_table_new_full(hash_place, same_place, NULL, free_point),
        .routines = g_hash_table_new_full(hash_place, same_place, g_free, g_free),
        .entered = ct_unwind_rule_new_from_shape(facts, &facts->entered),
        .pushed = ct_unwind_rule_new_from_shape(facts, &facts->pushed),
        .linked = ct_unwind_rule_new_from_shape(facts, &facts->linked),
    };
    return unwinder;
}

void ct_unwinder_free(CtUnwinder *unwinder)
{
    if (!unwinder)
        return;
    g_hash_table_unref(unwinder->points);
    g_hash_table_unref(unwinder->routines);
    g_clear_pointer(&unwinder->loaded, g_hash_table_unref);
    ct_unwind_rule_free(unwinder->entered);
    ct_unwind_rule_free(unwinder->pushed);
    ct_unwind_rule_free(unwinder->linked);
    g_free(unwinder);
}

const CtUnwindArch *ct_unwinder_arch(const CtUnwinder *unwinder)
{
    return unwinder->arch;
}

void ct_unwinder_defer_loading(CtUnwinder *unwinder)
{
    unwinder->loaded = g_hash_table_new(NULL, NULL);
}

bool ct_unwinder_has_deferred(const CtUnwinder *unwinder)
{
    return unwinder->deferred.image != NULL;
}

static Tables loaded_of(const CtUnwinder *unwinder, CtImage *image)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(unwinder->loaded, image));
}

void ct_unwinder_load_deferred(CtUnwinder *unwinder)
{
    CtImage *image = g_steal_pointer(&unwinder->deferred.image);
    if (!image)
        return;
    ct_image_find_function(image, unwinder->deferred.address, &(CtSymbol){0});
    if (unwinder->deferred_tables & DEBUG_FRAME)
        ct_unwind_rule_free(ct_unwind_rule_new(&(CtPlace){image, unwinder->deferred.address}, true));
    g_hash_table_insert(unwinder->loaded, image,
                        GUINT_TO_POINTER(loaded_of(unwinder, image) | unwinder->deferred_tables));
}

static bool may_use(CtUnwinder *unwinder, const CtPlace *place, Tables tables)
{
    if (!unwinder->loaded || (loaded_of(unwinder, place->image) & tables) == tables)
        return true;
    unwinder->deferred = *place;
    unwinder->deferred_tables = tables;
    return false;
}

static bool is_jit(const CtUnwindPoint *point)
{
    return ct_image_kind(point->place.image) == CT_MODULE_JIT;
}

static const CtUnwindFunction *find_routine(CtUnwinder *unwinder, const CtPlace *place)
{
    CtUnwindFunction found = {.image = place->image};
    if (!ct_image_find_function(place->image, place->address, &found.symbol))
        return NULL;
    CtPlace start = {place->image, found.symbol.start};
    CtUnwindFunction *routine = g_hash_table_lookup(unwinder->routines, &start);
    if (!routine) {
        routine = g_memdup2(&found, sizeof found);
        g_hash_table_insert(unwinder->routines, g_memdup2(&start, sizeof start), routine);
    }
    return routine;
}

static bool is_entry_code(const CtUnwindPoint *point)
{
    Elf *elf = ct_image_elf(point->place.image);
    GElf_Ehdr header;
    if (!elf || !gelf_getehdr(elf, &header) || header.e_entry == 0)
        return false;
    if (point->routine && point->routine->symbol.size > 0 && point->routine->symbol.start == header.e_entry)
        return true;
    return header.e_type == ET_DYN && point->place.address - header.e_entry < ENTRY_CODE_BYTES;
}

/* The call instruction that ends at `point`. False if there is none. */
static bool find_call(const CtUnwindPoint *point, CtInstruction *call)
{
    CtImage *image = point->place.image;
    const CtUnwindArch *arch = ct_unwind_arch(ct_image_arch(image));
    if (!arch)
        return false;
    for (const uint8_t *length = arch->call_lengths; *length; length++) {
        uint64_t address = point->place.address + 1 - *length;
        size_t size;
        const uint8_t *code = ct_image_bytes(image, address, &size);
        if (!code || !ct_instruction_decode(ct_image_arch(image), code, size, address, call) ||
            call->flow != CT_FLOW_CALL || call->length != *length)
            continue;
        /* The end of one instruction and a shorter call can read as a call to nowhere. */
        if (call->operand_kind != CT_OPERAND_TARGET || ct_image_bytes(image, call->operand, &size))
            return true;
    }
    return false;
}

/* False, with nothing to free, if that has been deferred. */
static bool read_tables(CtUnwinder *unwinder, CtUnwindPoint *point)
{
    const CtPlace *place = &point->place;
    bool is_arm = unwinder->arch == ct_unwind_arch(CT_ARCH_AARCH64);
    if (is_arm && !may_use(unwinder, place, SYMBOLS))
        return false;
    if (is_arm || !unwinder->loaded)
        point->routine = find_routine(unwinder, place);
    point->rule = (is_arm ? ct_aarch64_known_rule(point) : NULL) ?: ct_unwind_rule_new(place, false);
    if (!point->rule) {
        if (!may_use(unwinder, place, SYMBOLS | DEBUG_FRAME))
            return false;
        point->routine = find_routine(unwinder, place);
        point->rule = ct_unwind_rule_new(place, true);
    }
    point->is_outermost = point->rule ? ct_unwind_rule_is_outermost(point->rule) : is_entry_code(point);
    if (!point->rule && !point->is_outermost) {
        bool is_call = find_call(point, &(CtInstruction){0});
        point->rule = ct_unwind_rule_new_from_epilogue(point, place->address + is_call);
        point->is_deduced = point->rule != NULL;
    }
    point->is_linked = point->rule && ct_unwind_rule_is_linked(point->rule) &&
                       (!is_arm || ct_aarch64_has_set_frame_pointer(point));
    return true;
}

static CtUnwindPoint *point_at(CtUnwinder *unwinder, const CtPlace *place)
{
    CtUnwindPoint **recent = &unwinder->recent[place->address % RECENT_POINTS];
    if (*recent && same_place(&(*recent)->place, place))
        return *recent;
    CtUnwindPoint *point = g_hash_table_lookup(unwinder->points, place);
    if (point)
        return *recent = point;
    CtUnwindPoint found = {.place = *place};
    if (!is_jit(&found) && !read_tables(unwinder, &found)) /* a JIT's functions come and go */
        return NULL;
    point = g_memdup2(&found, sizeof found);
    g_hash_table_insert(unwinder->points, &point->place, point);
    return point;
}

CtUnwindPoint *ct_unwinder_locate(CtUnwinder *unwinder, CtSpace *space, const CtUnwindFrame *frame)
{
    CtPlace place;
    return ct_space_resolve(space, ct_unwind_frame_address(frame), &place) ? point_at(unwinder, &place)
                                                                           : NULL;
}

bool ct_unwind_point_is_call(CtUnwindPoint *point)
{
    if (!point->is_ordinary_caller)
        point->is_ordinary_caller = is_jit(point) || find_call(point, &(CtInstruction){0});
    return point->is_ordinary_caller;
}

/* makecontext and its like give a new stack a return address that no call left there: that of the code which
 * ends the fiber. That is a function of its own, or in Boost a part of the one that made the stack. */
CtUnwindPoint *ct_unwinder_fiber_start(CtUnwinder *unwinder, CtUnwindPoint *point)
{
    if (ct_unwind_point_is_call(point))
        return NULL;
    CtPlace place = {point->place.image, point->place.address + 1};
    if (!may_use(unwinder, &place, SYMBOLS))
        return NULL;
    const CtUnwindFunction *routine = find_routine(unwinder, &place);
    if (routine && g_strcmp0(routine->symbol.name, "make_fcontext") == 0)
        return point_at(unwinder, &place);
    CtUnwindPoint *start =
        routine && routine->symbol.start == place.address ? point_at(unwinder, &place) : NULL;
    return start && start->rule && !ct_unwind_rule_is_signal_frame(start->rule) ? start : NULL;
}

static CtUnwindPoint *step_by(CtUnwinder *unwinder, CtSpace *space, const CtUnwindRule *rule,
                              CtStackMemory *memory, CtUnwindFrame *frame)
{
    return ct_unwind_rule_apply(rule, memory, frame) ? ct_unwinder_locate(unwinder, space, frame) : NULL;
}

/* Whether the call at `caller` bears out a guess at the shape of the frame at `point`. A JIT's code and the
 * vdso are called through pointers, and the first cannot be read, so there the frame pointer is taken on
 * trust. */
static bool confirms(const CtUnwindPoint *caller, const CtUnwindPoint *point, bool by_frame_pointer)
{
    if (is_jit(caller))
        return by_frame_pointer && is_jit(point);
    CtInstruction call;
    if (!find_call(caller, &call))
        return false;
    if (call.operand_kind != CT_OPERAND_TARGET)
        return is_jit(point) || ct_image_kind(point->place.image) == CT_MODULE_VDSO;
    return point->routine && caller->place.image == point->place.image &&
           call.operand == point->routine->symbol.start;
}

static CtUnwindPoint *step_by_guessing(CtUnwinder *unwinder, CtSpace *space, const CtUnwindPoint *point,
                                       CtStackMemory *memory, CtUnwindFrame *frame)
{
    const CtUnwindRule *guesses[] = {unwinder->entered, unwinder->pushed, unwinder->linked};
    uint8_t frame_pointer = unwinder->arch->frame_pointer;
    for (size_t i = 0; i < G_N_ELEMENTS(guesses); i++) {
        bool is_linked = guesses[i] == unwinder->linked;
        if (!is_linked && !frame->interrupted)
            continue;
        CtUnwindFrame outer = *frame;
        CtUnwindPoint *caller = step_by(unwinder, space, guesses[i], memory, &outer);
        bool kept_frame_pointer = outer.values[frame_pointer] == frame->values[frame_pointer];
        if (caller && (is_linked || kept_frame_pointer) && confirms(caller, point, is_linked)) {
            if (is_linked) /* it may have saved and changed any of the others */
                outer.known &= 1ULL << frame_pointer | 1ULL << unwinder->arch->stack_pointer;
            *frame = outer;
            return caller;
        }
    }
    return NULL;
}

/* With a link register, a function that calls nothing need not link its frame, and one that has linked its
 * frame holds the return address in both places until it makes a call. Neither shows how large the frame is,
 * so the caller's stack pointer is worked out from the caller's own link, or else left unknown. */
static CtUnwindPoint *step_by_link(CtUnwinder *unwinder, CtSpace *space, const CtUnwindPoint *point,
                                   CtStackMemory *memory, CtUnwindFrame *frame)
{
    CtUnwindFrame outer = *frame, above_leaf = *frame;
    CtUnwindPoint *caller = step_by(unwinder, space, unwinder->linked, memory, &outer);
    CtUnwindPoint *in_register =
        frame->interrupted ? step_by(unwinder, space, unwinder->entered, memory, &above_leaf) : NULL;
    bool is_leaf = in_register && in_register != caller && in_register->routine != point->routine &&
                   confirms(in_register, point, false);
    if (is_leaf) {
        caller = in_register;
        outer = above_leaf;
    } else if (!caller || !confirms(caller, point, true)) {
        return NULL;
    }

    const CtUnwindArch *arch = unwinder->arch;
    uint64_t height;
    outer.known &= 1ULL << arch->frame_pointer;
    if (outer.known && caller->is_linked && ct_unwind_rule_link_height(caller->rule, &height)) {
        outer.values[arch->stack_pointer] = outer.values[arch->frame_pointer] - height;
        outer.known |= 1ULL << arch->stack_pointer;
    }
    *frame = outer;
    return caller;
}

/* Whether the code jumps through a pointer at once, as a PLT stub does. Symbols are slow to load. */
static bool may_be_stub(CtPlace place)
{
    CtInstruction next;
    for (int i = 0; i < 2; i++, place.address += next.length) { /* the first may be endbr64 */
        size_t size;
        const uint8_t *code = ct_image_bytes(place.image, place.address, &size);
        if (!code || !ct_instruction_decode(ct_image_arch(place.image), code, size, place.address, &next))
            return false;
        if (next.flow != CT_FLOW_NEXT)
            return next.flow == CT_FLOW_JUMP && next.operand_kind == CT_OPERAND_DATA;
    }
    return false;
}

/* Whether `return_address` follows a call of the routine, directly or through a PLT stub. */
static bool follows_call_of(CtUnwinder *unwinder, CtSpace *space, uint64_t return_address,
                            const CtUnwindFunction *routine)
{
    CtUnwindPoint caller = {0};
    CtInstruction call;
    if (!ct_space_resolve(space, return_address - 1, &caller.place) || !find_call(&caller, &call) ||
        call.operand_kind != CT_OPERAND_TARGET)
        return false;
    CtPlace target = {caller.place.image, call.operand};
    if (target.image == routine->image && target.address == routine->symbol.start)
        return true;
    const CtUnwindFunction *stub =
        may_be_stub(target) && may_use(unwinder, &target, SYMBOLS) ? find_routine(unwinder, &target) : NULL;
    return stub && stub->symbol.kind == CT_FUNCTION_STUB && routine->symbol.name &&
           g_strcmp0(stub->symbol.name, routine->symbol.name) == 0;
}

static bool is_return_address(CtUnwinder *unwinder, CtSpace *space, uint64_t address)
{
    CtUnwindPoint *caller = ct_unwinder_locate(unwinder, space, &(CtUnwindFrame){.pc = address});
    return caller && (ct_unwind_point_is_call(caller) ||
                      (caller->rule && ct_unwind_rule_is_signal_frame(caller->rule)));
}

/* Of a blocked thread the kernel gives only the stack pointer. A frame of a fixed size has its link where
 * its prologue put it. Any other is searched, but holds old return addresses too, so there only a call of
 * this very function will do. 0 if the link is not found. */
static uint64_t find_link(CtUnwinder *unwinder, CtSpace *space, CtUnwindPoint *point, CtStackMemory *memory,
                          uint64_t top)
{
    if (!point->routine && may_use(unwinder, &point->place, SYMBOLS))
        point->routine = find_routine(unwinder, &point->place);
    if (!point->routine)
        return 0;
    if (!point->link_height)
        point->link_height = ct_unwind_fixed_link_height(point) + 1;
    uint64_t word, link = top + (MAX(point->link_height, 1) - 1) * sizeof word;
    if (point->link_height > 0 && memory->read(memory, link + sizeof word, &word) &&
        is_return_address(unwinder, space, word))
        return link;
    for (link += link % LINK_ALIGNMENT;
         link - top < LARGEST_SEARCHED_FRAME && memory->read(memory, link + sizeof word, &word);
         link += LINK_ALIGNMENT)
        if (follows_call_of(unwinder, space, word, point->routine))
            return link;
    return 0;
}

static void recover_frame_pointer(CtUnwinder *unwinder, CtSpace *space, const CtUnwindPoint *point,
                                  CtStackMemory *memory, CtUnwindFrame *frame)
{
    const CtUnwindArch *arch = unwinder->arch;
    if (arch->link_register || !point->is_linked || frame->known >> arch->frame_pointer & 1)
        return;
    uint64_t link = find_link(unwinder, space, point_at(unwinder, &point->place), memory,
                              frame->values[arch->stack_pointer]);
    frame->values[arch->frame_pointer] = link;
    frame->known |= (uint64_t)(link != 0) << arch->frame_pointer;
}

CtUnwindPoint *ct_unwinder_step(CtUnwinder *unwinder, CtSpace *space, const CtUnwindPoint *point,
                                CtStackMemory *memory, CtUnwindFrame *frame)
{
    /* The tables can give the size of a frame that holds SVE vectors only by a register that samples lack. */
    if (unwinder->arch->link_register && (!point->rule || !ct_unwind_rule_cfa(point->rule, frame, memory)))
        return step_by_link(unwinder, space, point, memory, frame);
    if (!point->rule)
        return step_by_guessing(unwinder, space, point, memory, frame);
    recover_frame_pointer(unwinder, space, point, memory, frame);
    CtUnwindPoint *caller = step_by(unwinder, space, point->rule, memory, frame);
    if (caller && point->is_deduced && !ct_unwind_point_is_call(caller) &&
        !(caller->rule && ct_unwind_rule_is_signal_frame(caller->rule)))
        return NULL;
    /* A handler returns to a function's first byte, with no call before it. */
    if (caller && caller->rule && ct_unwind_rule_is_signal_frame(caller->rule) && !frame->interrupted) {
        frame->interrupted = true;
        return ct_unwinder_locate(unwinder, space, frame);
    }
    return caller;
}

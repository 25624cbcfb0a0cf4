#include "symbols/unwind.h"

#include <gelf.h>

#include "symbols/unwind_aarch64.h"

enum {
    /* The dynamic loader's entry code has no tables, and makes its calls within this many bytes. */
    ENTRY_CODE_BYTES = 64,
};

struct CtUnwinder {
    const CtUnwindArch *arch;
    GHashTable *sites;    /* CtPlace to CtSite */
    GHashTable *routines; /* CtPlace of the first byte to CtRoutine */
    CtUnwindRule *entered;
    CtUnwindRule *pushed;
    CtUnwindRule *linked;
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

static void free_site(void *data)
{
    CtSite *site = data;
    ct_unwind_rule_free((CtUnwindRule *)site->rule);
    g_free(site);
}

CtUnwinder *ct_unwinder_new(CtArch arch)
{
    const CtUnwindArch *facts = ct_unwind_arch(arch);
    if (!facts)
        return NULL;
    CtUnwinder *unwinder = g_new(CtUnwinder, 1);
    *unwinder = (CtUnwinder){
        .arch = facts,
        .sites = g_hash_table_new_full(hash_place, same_place, NULL, free_site),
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
    g_hash_table_unref(unwinder->sites);
    g_hash_table_unref(unwinder->routines);
    ct_unwind_rule_free(unwinder->entered);
    ct_unwind_rule_free(unwinder->pushed);
    ct_unwind_rule_free(unwinder->linked);
    g_free(unwinder);
}

static bool is_jit(const CtSite *site)
{
    return ct_image_kind(site->place.image) == CT_MODULE_JIT;
}

static const CtRoutine *find_routine(CtUnwinder *unwinder, const CtPlace *place)
{
    CtRoutine found = {.image = place->image};
    if (!ct_image_find_function(place->image, place->address, &found.symbol))
        return NULL;
    CtPlace start = {place->image, found.symbol.start};
    CtRoutine *routine = g_hash_table_lookup(unwinder->routines, &start);
    if (!routine) {
        routine = g_memdup2(&found, sizeof found);
        g_hash_table_insert(unwinder->routines, g_memdup2(&start, sizeof start), routine);
    }
    return routine;
}

static bool is_entry_code(const CtSite *site)
{
    Elf *elf = ct_image_elf(site->place.image);
    GElf_Ehdr header;
    if (!elf || !gelf_getehdr(elf, &header) || header.e_entry == 0)
        return false;
    if (site->routine && site->routine->symbol.size > 0 && site->routine->symbol.start == header.e_entry)
        return true;
    return header.e_type == ET_DYN && site->place.address - header.e_entry < ENTRY_CODE_BYTES;
}

static void read_tables(const CtUnwinder *unwinder, CtSite *site)
{
    bool is_arm = unwinder->arch == ct_unwind_arch(CT_ARCH_AARCH64);
    site->rule = (is_arm ? ct_aarch64_known_rule(site) : NULL) ?: ct_unwind_rule_new(&site->place);
    site->is_outermost = site->rule ? ct_unwind_rule_is_outermost(site->rule) : is_entry_code(site);
    site->is_linked = site->rule && ct_unwind_rule_is_linked(site->rule) &&
                      (!is_arm || ct_aarch64_has_set_frame_pointer(site));
}

CtSite *ct_unwinder_site(CtUnwinder *unwinder, const CtPlace *place)
{
    CtSite *site = g_hash_table_lookup(unwinder->sites, place);
    if (site)
        return site;
    site = g_new0(CtSite, 1);
    site->place = *place;
    if (!is_jit(site)) { /* whose functions come and go */
        site->routine = find_routine(unwinder, place);
        read_tables(unwinder, site);
    }
    g_hash_table_insert(unwinder->sites, &site->place, site);
    return site;
}

CtSite *ct_unwinder_locate(CtUnwinder *unwinder, CtSpace *space, const CtUnwindFrame *frame)
{
    CtPlace place;
    return ct_space_resolve(space, ct_unwind_frame_address(frame), &place)
               ? ct_unwinder_site(unwinder, &place)
               : NULL;
}

bool ct_site_call(const CtSite *site, CtInstruction *call)
{
    CtImage *image = site->place.image;
    const CtUnwindArch *arch = ct_unwind_arch(ct_image_arch(image));
    if (!arch)
        return false;
    for (const uint8_t *length = arch->call_lengths; *length; length++) {
        uint64_t address = site->place.address + 1 - *length;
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

static CtSite *step_by(CtUnwinder *unwinder, CtSpace *space, const CtUnwindRule *rule, CtStackMemory *memory,
                       CtUnwindFrame *frame)
{
    return ct_unwind_rule_apply(rule, memory, frame) ? ct_unwinder_locate(unwinder, space, frame) : NULL;
}

/* Whether the call at `caller` bears out a guess at the shape of the frame at `site`. A JIT's code and the
 * vdso are called through pointers, and the first cannot be read, so there the frame pointer is taken on
 * trust. */
static bool confirms(const CtSite *caller, const CtSite *site, bool by_frame_pointer)
{
    if (is_jit(caller))
        return by_frame_pointer && is_jit(site);
    CtInstruction call;
    if (!ct_site_call(caller, &call))
        return false;
    if (call.operand_kind != CT_OPERAND_TARGET)
        return is_jit(site) || ct_image_kind(site->place.image) == CT_MODULE_VDSO;
    return site->routine && caller->place.image == site->place.image &&
           call.operand == site->routine->symbol.start;
}

static CtSite *step_by_guessing(CtUnwinder *unwinder, CtSpace *space, const CtSite *site,
                                CtStackMemory *memory, CtUnwindFrame *frame)
{
    const CtUnwindRule *guesses[] = {unwinder->entered, unwinder->pushed, unwinder->linked};
    uint8_t frame_pointer = unwinder->arch->frame_pointer;
    for (size_t i = 0; i < G_N_ELEMENTS(guesses); i++) {
        bool is_linked = guesses[i] == unwinder->linked;
        if (!is_linked && !frame->interrupted)
            continue;
        CtUnwindFrame outer = *frame;
        CtSite *caller = step_by(unwinder, space, guesses[i], memory, &outer);
        bool kept_frame_pointer = outer.values[frame_pointer] == frame->values[frame_pointer];
        if (caller && (is_linked || kept_frame_pointer) && confirms(caller, site, is_linked)) {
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
static CtSite *step_by_link(CtUnwinder *unwinder, CtSpace *space, const CtSite *site, CtStackMemory *memory,
                            CtUnwindFrame *frame)
{
    CtUnwindFrame outer = *frame, above_leaf = *frame;
    CtSite *caller = step_by(unwinder, space, unwinder->linked, memory, &outer);
    CtSite *in_register =
        frame->interrupted ? step_by(unwinder, space, unwinder->entered, memory, &above_leaf) : NULL;
    bool is_leaf = in_register && in_register != caller && in_register->routine != site->routine &&
                   confirms(in_register, site, false);
    if (is_leaf) {
        caller = in_register;
        outer = above_leaf;
    } else if (!caller || !confirms(caller, site, true)) {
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

CtSite *ct_unwinder_step(CtUnwinder *unwinder, CtSpace *space, const CtSite *site, CtStackMemory *memory,
                         CtUnwindFrame *frame)
{
    /* The tables can give the size of a frame that holds SVE vectors only by a register that samples lack. */
    if (unwinder->arch->link_register && (!site->rule || !ct_unwind_rule_cfa(site->rule, frame, memory)))
        return step_by_link(unwinder, space, site, memory, frame);
    if (!site->rule)
        return step_by_guessing(unwinder, space, site, memory, frame);
    CtSite *caller = step_by(unwinder, space, site->rule, memory, frame);
    /* A handler returns to a function's first byte, with no call before it. */
    if (caller && caller->rule && ct_unwind_rule_is_signal_frame(caller->rule) && !frame->interrupted) {
        frame->interrupted = true;
        return ct_unwinder_locate(unwinder, space, frame);
    }
    return caller;
}

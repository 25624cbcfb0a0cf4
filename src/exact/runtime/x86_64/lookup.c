/* An indirect branch puts its target in r11 and jumps through a table, by the target's low 16 bits, to a
 * landing pad. A pad checks that r11 is its own address, and otherwise passes it on to the next pad or the
 * runtime. The check is `lea` and `jrcxz` or `loop`, so the flags are never touched.
 *
 * A call pushes the program's own return address and jumps, and a return is an indirect jump. Keeping them
 * paired for the return predictor takes twice the code, which costs most programs more than it saves. */
#include "exact/runtime/x86_64/lookup.h"

#include <cpuid.h>

#include "exact/runtime/base/pool.h"
#include "exact/runtime/cache/sites.h"
#include "exact/runtime/x86_64/count.h"

enum {
    OPCODE_LOOP = 0xe2,
    SITE = offsetof(CtContext, site),
    SHADOW_TOP = offsetof(CtContext, paths.top),
    SHADOW_POINTERS = CT_CONTEXT_SHADOW + offsetof(CtShadowStack, stack_pointers),
    SHADOW_BLOCKS = CT_CONTEXT_SHADOW + offsetof(CtShadowStack, blocks),
};

/* On AMD's processors `loop` is one operation, and on Intel's seven. */
static bool has_fast_loop(void)
{
    static unsigned vendor;
    unsigned unused;
    if (!vendor)
        __cpuid(0, unused, vendor, unused, unused);
    return vendor == signature_AMD_ebx;
}

/* The jump by which a pad passes on a target that is not its own. Gives where it starts. */
static uint32_t emit_pass(CtEmitter *out)
{
    ct_emit_align_jump(out, 1);
    uint32_t start = ct_emit_place(out);
    CT_EMIT(out, CT_OPCODE_JUMP);
    ct_emit_distance(out, ct_gate_miss);
    return start;
}

/* Where `loop` is fast the pass goes above the pad, and a match takes no jump. */
static CtCacheEntry *emit_pad_check(CtEmitter *out, unsigned site, uint64_t address)
{
    out->state.spilled = CT_SPILL_LOOKUP;
    out->state.flags = CT_PIECE_LOOKING;
    uint32_t pass = has_fast_loop() ? emit_pass(out) : 0;
    CtCacheEntry *pad = ct_emit_entry(out, CT_ENTRY_PAD, ct_site_key(site, address));
    if (has_fast_loop()) {
        ct_emit_difference(out, CT_R11, address - 1);
        CT_EMIT(out, OPCODE_LOOP, pass - (ct_emit_place(out) + 2));
    } else {
        ct_emit_difference(out, CT_R11, address);
        CT_EMIT(out, CT_OPCODE_JRCXZ, 0);
        uint8_t *matched = out->at;
        pass = emit_pass(out);
        ct_emit_land(out, matched);
    }
    pad->pass_at = (int8_t)(pass + 1 - pad->host);
    return pad;
}

void ct_lookup_pad(CtEmitter *out, uint64_t address)
{
    uint8_t flags = out->state.flags;
    CtCacheEntry *pad = emit_pad_check(out, CT_NO_SITE, address);
    out->state.flags = flags;
    ct_emit_restore(out, CT_SPILL_LOOKUP);
    pad->body_at = ct_emit_place(out) - pad->host;
}

static void emit_site(CtEmitter *out, unsigned site)
{
    CT_EMIT(out, CT_PREFIX_GS, 0xc7, 0x04, 0x25, CT_LE32(SITE), CT_LE32(site)); /* movl $site, %gs:site */
}

static void load_shadow_top(CtEmitter *out)
{
    CT_EMIT(out, CT_PREFIX_GS, 0x0f, 0xb7, 0x0c, 0x25, CT_LE32(SHADOW_TOP)); /* movzwl %gs:top, %ecx */
}

/* movl $block, %gs:blocks(, %rcx, 4) */
static void store_shadow_block(CtEmitter *out, uint32_t block)
{
    CT_EMIT(out, CT_PREFIX_GS, 0xc7, 0x04, 0x8d, CT_LE32(SHADOW_BLOCKS), CT_LE32(block));
}

void ct_lookup_counting_pad(CtEmitter *out, unsigned site, uint64_t address, uint32_t counter)
{
    emit_pad_check(out, site, address);
    ct_count_through(out, &(CtIncrement){counter, .marks = true}, CT_RCX);
    emit_site(out, CT_NO_SITE);
    /* The target may make a tail call, and could then not be told from the site's others. */
    if (ct_control()->samples_paths && !ct_site(site)->is_jump) {
        load_shadow_top(out);
        CT_EMIT(out, 0x8d, 0x49, -1, 0x0f, 0xb7, 0xc9); /* lea -1(%rcx), %ecx; movzwl %cx, %ecx */
        store_shadow_block(out, counter);
    }
    ct_emit_restore(out, CT_SPILL_LOOKUP);
}

static void move_shadow_top(CtEmitter *out, int8_t entries)
{
    CT_EMIT(out, 0x8d, 0x49, entries,                             /* lea entries(%rcx), %ecx */
            CT_PREFIX_GS, 0x89, 0x0c, 0x25, CT_LE32(SHADOW_TOP)); /* mov %ecx, %gs:top */
}

/* A signal may repeat a push or skip a pop, which only leaves a dead entry. */
static void push_shadow(CtEmitter *out, uint32_t block)
{
    unsigned borrowed = CT_SPILL(CT_RCX) & ~out->state.spilled;
    ct_emit_spill(out, borrowed);
    load_shadow_top(out);
    CT_EMIT(out, CT_PREFIX_GS, 0x48, 0x89, 0x24, 0xcd,
            CT_LE32(SHADOW_POINTERS)); /* mov %rsp, ...(, %rcx, 8) */
    store_shadow_block(out, block);
    move_shadow_top(out, 1);
    ct_emit_restore(out, borrowed);
}

/* One store, since the return's load could not be forwarded from two halves. */
static void push_return_address(CtEmitter *out, const CtDecoded *step)
{
    uint64_t address = ct_step_end(step);
    if (address <= INT32_MAX) {
        CT_EMIT(out, 0x68, CT_LE32(address)); /* push $address */
    } else {
        CT_EMIT(out, 0xff, 0x35); /* push literal(%rip) */
        ct_emit_distance(out, ct_cache_literal(address));
    }
    out->state.flags |= CT_PIECE_PUSHED;
}

void ct_lookup_push(CtEmitter *out, const CtDecoded *step, uint32_t block)
{
    push_return_address(out, step);
    if (ct_control()->samples_paths)
        push_shadow(out, block);
}

static uint32_t inlined_pointer(unsigned depth)
{
    return offsetof(CtContext, paths.inlined) + (depth - 1) * sizeof(uint64_t);
}

void ct_lookup_push_inlined(CtEmitter *out, const CtDecoded *step, unsigned depth)
{
    push_return_address(out, step);
    if (ct_control()->samples_paths)
        ct_emit_store(out, inlined_pointer(depth), CT_RSP);
}

void ct_lookup_shadow_inlined(CtEmitter *out, const CtInlinedCall *calls, unsigned call)
{
    unsigned outward[CT_DEEPEST_INLINING];
    unsigned count = 0;
    for (; call; call = calls[call].caller)
        outward[count++] = call;
    ct_emit_spill(out, CT_SPILL_LOOKUP);
    while (count-- > 0) {
        const CtInlinedCall *inlined = &calls[outward[count]];
        load_shadow_top(out);
        ct_emit_load(out, CT_R11, inlined_pointer(inlined->depth));
        CT_EMIT(out, CT_PREFIX_GS, 0x4c, 0x89, 0x1c, 0xcd,
                CT_LE32(SHADOW_POINTERS)); /* mov %r11, ...(, %rcx, 8) */
        store_shadow_block(out, inlined->block);
        move_shadow_top(out, 1);
    }
    ct_emit_restore(out, CT_SPILL_LOOKUP);
}

void ct_lookup_pop(CtEmitter *out, const CtDecoded *step)
{
    uint32_t size = step->shape.immediate + sizeof(uint64_t);
    if (size <= INT8_MAX)
        CT_EMIT(out, 0x48, 0x8d, 0x64, 0x24, size); /* lea size(%rsp), %rsp */
    else
        CT_EMIT(out, 0x48, 0x8d, 0xa4, 0x24, CT_LE32(size));
}

static void load_return_address(CtEmitter *out)
{
    CT_EMIT(out, 0x4c, 0x8b, 0x1c, 0x24); /* mov (%rsp), %r11 */
}

void ct_lookup_begin(CtEmitter *out, const uint8_t *code, const CtDecoded *step)
{
    ct_emit_spill(out, CT_SPILL_LOOKUP);
    if (step->shape.kind != CT_SHAPE_RETURN)
        ct_emit_target(out, code, step);
}

void ct_lookup_remember(CtEmitter *out, uint32_t block)
{
    _Static_assert(CT_HISTORY_LENGTH * sizeof(uint64_t) == 256, "a byte is an offset into a history");
    uintptr_t history = (uintptr_t)ct_cache_history(block);
    CT_EMIT(out, 0x8d, 0x0c, 0xcd, CT_LE32(0),   /* lea (, %rcx, 8), %ecx */
            0x0f, 0xb6, 0xc9,                    /* movzbl %cl, %ecx */
            0x4c, 0x89, 0x99, CT_LE32(history)); /* mov %r11, history(%rcx) */
}

void ct_lookup_end(CtEmitter *out, const CtDecoded *step, uint32_t block, unsigned site)
{
    uint8_t flags = out->state.flags;
    if (site != CT_NO_SITE)
        emit_site(out, site);
    if (step->shape.kind == CT_SHAPE_CALL_INDIRECT) {
        ct_lookup_push(out, step, block);
    } else if (step->shape.kind == CT_SHAPE_RETURN && step->shape.immediate) {
        load_return_address(out);
        ct_lookup_pop(out, step);
    } else if (step->shape.kind == CT_SHAPE_RETURN) {
        CT_EMIT(out, 0x41, 0x5b); /* pop %r11 */
    }
    out->state.flags = CT_PIECE_LOOKING;
    if (step->shape.kind == CT_SHAPE_RETURN && ct_control()->samples_paths) {
        load_shadow_top(out);
        move_shadow_top(out, -1);
    }
    if (site == CT_NO_SITE)
        CT_EMIT(out, 0x41, 0x0f, 0xb7, 0xcb); /* movzwl %r11w, %ecx */
    else
        CT_EMIT(out, 0x41, 0x8d, 0x8b, CT_LE32(site), 0x0f, 0xb7, 0xc9); /* lea site(%r11), %ecx; movzwl */
    uintptr_t table = (uintptr_t)ct_cache_pad_table();
    CT_EMIT(out, 0xff, 0x24, 0xcd, CT_LE32(table)); /* jmp *table(, %rcx, 8) */
    out->state.flags = flags;
}

uint8_t *ct_lookup_check(CtEmitter *out, const uint8_t *code, const CtDecoded *step, uint64_t expected,
                         CtPiece *missed)
{
    ct_lookup_begin(out, code, step);
    if (step->shape.kind == CT_SHAPE_RETURN)
        load_return_address(out);
    ct_emit_difference(out, CT_R11, expected);
    CT_EMIT(out, CT_OPCODE_JRCXZ, CT_JUMP_SIZE, CT_OPCODE_JUMP, CT_LE32(0));
    uint8_t *jump_end = out->at;
    *missed = out->state;
    ct_emit_restore(out, CT_SPILL_LOOKUP);
    return jump_end;
}

void ct_lookup_compare(CtEmitter *out, int32_t offset, uint64_t expected, uint8_t *jump_ends[2])
{
    for (int half = 0; half < 2; half++, offset += sizeof(uint32_t), expected >>= 32) {
        if (offset <= INT8_MAX)
            CT_EMIT(out, 0x81, 0x7c, 0x24, offset, CT_LE32(expected)); /* cmpl $expected, offset(%rsp) */
        else
            CT_EMIT(out, 0x81, 0xbc, 0x24, CT_LE32(offset), CT_LE32(expected));
        CT_EMIT(out, 0x0f, 0x85, CT_LE32(0)); /* jne */
        jump_ends[half] = out->at;
    }
}

/* That code pushes the stub's number, which mold keeps in r11. No function starts so. */
uint64_t ct_lookup_unbound_slot(const CtPosition *block, uint64_t target, size_t size)
{
    enum {
        JUMP_SIZE = 6,
        ENDBR_SIZE = 4,
    };
    const uint8_t *end = (const uint8_t *)block->address + block->size;
    if (block->size < JUMP_SIZE || end[-JUMP_SIZE] != 0xff || end[1 - JUMP_SIZE] != 0x25 ||
        size < ENDBR_SIZE + 2)
        return 0;
    const uint8_t *code = (const uint8_t *)target;
    code += code[0] == CT_PREFIX_REP && code[1] == 0x0f && code[2] == 0x1e ? ENDBR_SIZE : 0;
    bool pushes = code[0] == 0x68 || (code[0] == 0x41 && code[1] == 0x53);
    return pushes ? (uint64_t)end + ((const int32_t *)end)[-1] : 0;
}

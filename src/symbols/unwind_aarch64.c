#include "symbols/unwind_aarch64.h"

#include "base/cursor.h"

enum {
    WORD_BYTES = 4,
    PROLOGUE_REACH = 4096,
    /* From the stack pointer to x0 in the kernel's struct rt_sigframe: a siginfo, a ucontext up to its
     * mcontext, and the fault address. */
    SIGNAL_REGISTERS_OFFSET = 128 + 176 + 8,
};

static const uint32_t mov_x8_rt_sigreturn = 0xd2801168;
static const uint32_t svc_0 = 0xd4000001;
static const uint32_t add_x29_sp = 0x910003fd;
static const uint32_t add_immediate_bits = 0x003ffc00;
static const uint32_t stp_x16_x30_pushing = 0xa9bf7bf0;

/* 0, which is no instruction, outside the image. */
static uint32_t word_at(CtImage *image, uint64_t address)
{
    size_t size;
    const uint8_t *code = ct_image_bytes(image, address, &size);
    CtCursor cursor = ct_cursor(code, size);
    return ct_cursor_u32(&cursor);
}

static bool starts_signal_return(CtImage *image, uint64_t address)
{
    return word_at(image, address) == mov_x8_rt_sigreturn && word_at(image, address + WORD_BYTES) == svc_0;
}

/* A handler's return address is the first of the two instructions, so its point is the byte before. */
static bool is_in_signal_return(const CtPlace *place)
{
    if (place->address % WORD_BYTES != 0)
        return starts_signal_return(place->image, place->address + 1);
    return starts_signal_return(place->image, place->address) ||
           starts_signal_return(place->image, place->address - WORD_BYTES);
}

CtUnwindRule *ct_aarch64_known_rule(const CtUnwindPoint *point)
{
    const CtUnwindArch *arch = ct_unwind_arch(CT_ARCH_AARCH64);
    if (is_in_signal_return(&point->place))
        return ct_unwind_rule_new_for_context(arch, SIGNAL_REGISTERS_OFFSET);
    if (!point->routine || point->routine->symbol.kind != CT_FUNCTION_STUB)
        return NULL;
    /* Only the stub that leads to the loader's resolver touches the stack. */
    CtFrameShape shape = arch->entered;
    for (uint64_t at = point->routine->symbol.start; at < point->place.address; at += WORD_BYTES)
        if (word_at(point->place.image, at) == stp_x16_x30_pushing)
            shape.cfa_offset = arch->pushed.cfa_offset;
    return ct_unwind_rule_new_from_shape(arch, &shape);
}

bool ct_aarch64_has_set_frame_pointer(const CtUnwindPoint *point)
{
    if (!point->routine)
        return false;
    uint64_t start = point->routine->symbol.start;
    for (uint64_t at = start; at < MIN(point->place.address, start + PROLOGUE_REACH); at += WORD_BYTES)
        if ((word_at(point->place.image, at) & ~add_immediate_bits) == add_x29_sp)
            return true;
    return false;
}

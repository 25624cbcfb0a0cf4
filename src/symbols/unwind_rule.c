/* libdw runs a function's whole CFI program for each address that it is asked about, and answers in DWARF
 * expressions. Nearly all of those are "a register plus an offset" or "saved at the CFA plus an offset", so
 * they are recognised once here, and a step costs a few loads. */
#include "symbols/unwind_rule.h"

#include <dwarf.h>
#include <stdlib.h>

typedef enum {
    UNDEFINED,
    UNCHANGED,
    SAVED_AT_OFFSET, /* from the CFA */
    SAVED_AT_EXPRESSION,
    VALUE_OF_EXPRESSION,
} Source;

/* Where the caller's value of one register is. */
typedef struct {
    Source source;
    uint8_t number;
    int64_t offset;
    CtExpression expression;
} Restore;

struct CtUnwindRule {
    const CtUnwindArch *arch;
    bool is_signal_frame;
    uint64_t cfa_register; /* with the offset, unless there is an expression */
    uint64_t cfa_offset;
    CtExpression cfa_expression;
    Restore return_address;
    size_t restore_count;
    Restore restores[];
};

static CtExpression copy_expression(const Dwarf_Op *ops, size_t count)
{
    return (CtExpression){g_memdup2(ops, count * sizeof *ops), count};
}

static Restore decode_restore(Dwarf_Frame *row, int number)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops;
    size_t count;
    Restore restore = {.source = UNDEFINED, .number = number};
    if (dwarf_frame_register(row, number, room, &ops, &count) != 0)
        return restore;
    if (count == 0) {
        restore.source = ops ? UNDEFINED : UNCHANGED;
    } else if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst) {
        restore.source = SAVED_AT_OFFSET;
        restore.offset = (int64_t)ops[1].number;
    } else {
        uint8_t last = ops[count - 1].atom;
        restore.source =
            last == DW_OP_stack_value || last == DW_OP_regx ? VALUE_OF_EXPRESSION : SAVED_AT_EXPRESSION;
        restore.expression = copy_expression(ops, count);
    }
    return restore;
}

static bool is_plain_cfa(const Restore *restore)
{
    const CtExpression *expression = &restore->expression;
    return restore->source == VALUE_OF_EXPRESSION && expression->count == 2 &&
           expression->ops[0].atom == DW_OP_call_frame_cfa && expression->ops[1].atom == DW_OP_stack_value;
}

/* Keeps the registers that differ from the default: preserved ones unchanged, and the stack pointer at the
 * CFA. "Undefined" says nothing, since libdw reports it of rbx wherever a function leaves that alone. */
static size_t decode_restores(const CtUnwindArch *arch, Dwarf_Frame *row, Restore *restores)
{
    size_t count = 0;
    for (int number = 0; number < arch->register_count; number++) {
        Restore restore = decode_restore(row, number);
        if (restore.source == UNDEFINED || restore.source == UNCHANGED ||
            (number == arch->stack_pointer && is_plain_cfa(&restore)))
            g_free(restore.expression.ops);
        else
            restores[count++] = restore;
    }
    return count;
}

static CtUnwindRule *allocate(const CtUnwindArch *arch, const Restore *restores, size_t count)
{
    CtUnwindRule *rule = g_malloc0(sizeof *rule + count * sizeof *restores);
    rule->arch = arch;
    rule->restore_count = count;
    memcpy(rule->restores, restores, count * sizeof *restores);
    return rule;
}

static CtUnwindRule *decode_row(const CtUnwindArch *arch, Dwarf_Frame *row)
{
    bool is_signal_frame;
    int return_register = dwarf_frame_info(row, NULL, NULL, &is_signal_frame);
    Dwarf_Op *cfa;
    size_t cfa_count;
    if (return_register < 0 || dwarf_frame_cfa(row, &cfa, &cfa_count) != 0 || cfa_count == 0)
        return NULL;

    Restore restores[CT_UNWIND_REGISTER_COUNT];
    CtUnwindRule *rule = allocate(arch, restores, decode_restores(arch, row, restores));
    rule->is_signal_frame = is_signal_frame;
    rule->return_address = decode_restore(row, return_register);
    if (cfa_count == 1 && cfa->atom == DW_OP_bregx) {
        rule->cfa_register = cfa->number;
        rule->cfa_offset = cfa->number2;
    } else {
        rule->cfa_expression = copy_expression(cfa, cfa_count);
    }
    return rule;
}

CtUnwindRule *ct_unwind_rule_new(const CtPlace *place, bool from_debug_frame)
{
    const CtUnwindArch *arch = ct_unwind_arch(ct_image_arch(place->image));
    Dwarf_Frame *row;
    if (!arch)
        return NULL;
    Dwarf_CFI *table =
        from_debug_frame ? ct_image_debug_frame(place->image) : ct_image_eh_frame(place->image);
    if (!table || dwarf_cfi_addrframe(table, place->address, &row) != 0)
        return NULL;
    CtUnwindRule *rule = decode_row(arch, row);
    free(row);
    return rule;
}

CtUnwindRule *ct_unwind_rule_new_from_shape(const CtUnwindArch *arch, const CtFrameShape *shape)
{
    Restore frame_pointer = {SAVED_AT_OFFSET, arch->frame_pointer, shape->frame_pointer_offset};
    CtUnwindRule *rule = allocate(arch, &frame_pointer, shape->frame_pointer_offset != 0);
    rule->cfa_register = shape->cfa_register;
    rule->cfa_offset = (uint64_t)shape->cfa_offset;
    rule->return_address = shape->return_offset ? (Restore){SAVED_AT_OFFSET, .offset = shape->return_offset}
                                                : (Restore){UNCHANGED, arch->link_register};
    return rule;
}

CtUnwindRule *ct_unwind_rule_new_from_layout(const CtUnwindArch *arch, const CtFrameLayout *layout)
{
    int64_t cfa = layout->return_offset + (int64_t)sizeof(uint64_t);
    Restore restores[CT_UNWIND_REGISTER_COUNT];
    size_t count = 0;
    for (int number = 0; number < arch->register_count; number++)
        if ((layout->saved & arch->preserved) >> number & 1)
            restores[count++] = (Restore){SAVED_AT_OFFSET, number, layout->offsets[number] - cfa};
    CtUnwindRule *rule = allocate(arch, restores, count);
    rule->cfa_register = layout->base;
    rule->cfa_offset = (uint64_t)cfa;
    rule->return_address = (Restore){SAVED_AT_OFFSET, .offset = layout->return_offset - cfa};
    return rule;
}

CtUnwindRule *ct_unwind_rule_new_for_context(const CtUnwindArch *arch, int64_t offset)
{
    Restore restores[CT_UNWIND_REGISTER_COUNT];
    for (int number = 0; number <= arch->register_count; number++)
        restores[number] = (Restore){SAVED_AT_OFFSET, number, offset + number * (int64_t)sizeof(uint64_t)};
    CtUnwindRule *rule = allocate(arch, restores, arch->register_count);
    rule->is_signal_frame = true;
    rule->cfa_register = arch->stack_pointer;
    rule->return_address = restores[arch->register_count];
    return rule;
}

void ct_unwind_rule_free(CtUnwindRule *rule)
{
    if (!rule)
        return;
    for (size_t i = 0; i < rule->restore_count; i++)
        g_free(rule->restores[i].expression.ops);
    g_free(rule->return_address.expression.ops);
    g_free(rule->cfa_expression.ops);
    g_free(rule);
}

bool ct_unwind_rule_is_outermost(const CtUnwindRule *rule)
{
    return rule->return_address.source == UNDEFINED;
}

bool ct_unwind_rule_is_signal_frame(const CtUnwindRule *rule)
{
    return rule->is_signal_frame;
}

static bool is_saved_at(const Restore *restore, int64_t offset)
{
    return restore->source == SAVED_AT_OFFSET && restore->offset == offset;
}

static const Restore *frame_pointer_of(const CtUnwindRule *rule)
{
    for (size_t i = 0; i < rule->restore_count; i++)
        if (rule->restores[i].number == rule->arch->frame_pointer)
            return &rule->restores[i];
    return NULL;
}

static bool is_saved_where_it_points(const Restore *restore)
{
    const CtExpression *expression = &restore->expression;
    return restore->source == SAVED_AT_EXPRESSION && expression->count == 2 &&
           expression->ops[1].atom == DW_OP_breg0 + restore->number && expression->ops[1].number == 0;
}

bool ct_unwind_rule_is_linked(const CtUnwindRule *rule)
{
    const Restore *frame_pointer = frame_pointer_of(rule);
    if (!frame_pointer || rule->is_signal_frame)
        return false;
    /* Where GCC realigns the stack, it copies the return address down to make a link. */
    if (rule->cfa_expression.ops && !rule->arch->link_register)
        return is_saved_where_it_points(frame_pointer);
    if (frame_pointer->source != SAVED_AT_OFFSET ||
        !is_saved_at(&rule->return_address, frame_pointer->offset + (int64_t)sizeof(uint64_t)))
        return false;
    return rule->arch->link_register ||
           (rule->cfa_register == frame_pointer->number && rule->cfa_offset + frame_pointer->offset == 0);
}

bool ct_unwind_rule_link_height(const CtUnwindRule *rule, uint64_t *height)
{
    const Restore *frame_pointer = frame_pointer_of(rule);
    if (!frame_pointer || rule->cfa_expression.ops || rule->cfa_register != rule->arch->stack_pointer)
        return false;
    *height = rule->cfa_offset + frame_pointer->offset;
    return rule->cfa_offset > 0;
}

uint64_t ct_unwind_rule_cfa(const CtUnwindRule *rule, const CtUnwindFrame *frame, CtStackMemory *memory)
{
    uint64_t value;
    if (!rule->cfa_expression.ops)
        return ct_unwind_frame_get(frame, rule->cfa_register, &value) ? value + rule->cfa_offset : 0;
    /* One rule covers a whole PLT, and works out from the address how much a stub has pushed. */
    CtUnwindFrame with_pc = *frame;
    with_pc.values[rule->arch->program_counter] = frame->pc;
    with_pc.known |= 1ULL << rule->arch->program_counter;
    return ct_expression_evaluate(&rule->cfa_expression, &with_pc, 0, memory, &value) ? value : 0;
}

static bool restore_value(const CtUnwindRule *rule, const Restore *restore, const CtUnwindFrame *frame,
                          uint64_t cfa, CtStackMemory *memory, uint64_t *value)
{
    uint64_t address = cfa + (uint64_t)restore->offset;
    switch (restore->source) {
    case UNDEFINED:
        return false;
    case UNCHANGED:
        return ct_unwind_frame_get(frame, restore->number, value);
    case VALUE_OF_EXPRESSION:
        return ct_expression_evaluate(&restore->expression, frame, cfa, memory, value);
    case SAVED_AT_EXPRESSION:
        if (!ct_expression_evaluate(&restore->expression, frame, cfa, memory, &address))
            return false;
        break;
    case SAVED_AT_OFFSET:
        break;
    }
    /* Compilers leave a register's rule in force after an epilogue has popped it. */
    bool is_in_frame = address >= frame->values[rule->arch->stack_pointer] && address < cfa;
    if (frame->interrupted && !rule->is_signal_frame && !is_in_frame)
        return restore != &rule->return_address && ct_unwind_frame_get(frame, restore->number, value);
    return memory->read(memory, address, value);
}

bool ct_unwind_rule_apply(const CtUnwindRule *rule, CtStackMemory *memory, CtUnwindFrame *frame)
{
    uint8_t stack_pointer = rule->arch->stack_pointer;
    uint64_t cfa = ct_unwind_rule_cfa(rule, frame, memory);
    /* A signal handler may have a stack of its own, and only a leaf can do without any. */
    bool rises = cfa > frame->values[stack_pointer] || rule->is_signal_frame ||
                 (cfa == frame->values[stack_pointer] && frame->interrupted);
    uint64_t pc;
    if (!cfa || !rises || !restore_value(rule, &rule->return_address, frame, cfa, memory, &pc))
        return false;

    uint64_t values[CT_UNWIND_REGISTER_COUNT];
    uint64_t known = (frame->known & rule->arch->preserved) | 1ULL << stack_pointer;
    for (size_t i = 0; i < rule->restore_count; i++) {
        const Restore *restore = &rule->restores[i];
        uint64_t bit = 1ULL << restore->number;
        values[i] = 0;
        known = restore_value(rule, restore, frame, cfa, memory, &values[i]) ? known | bit : known & ~bit;
    }
    frame->values[stack_pointer] = cfa;
    for (size_t i = 0; i < rule->restore_count; i++)
        frame->values[rule->restores[i].number] = values[i];
    frame->known = known;
    frame->pc = pc & ~rule->arch->signature_bits;
    frame->interrupted = rule->is_signal_frame;
    return true;
}

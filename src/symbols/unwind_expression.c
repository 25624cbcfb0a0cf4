#include "symbols/unwind_expression.h"

#include <dwarf.h>

enum {
    MAX_DEPTH = 16,
    WORD_BITS = 64,
};

/* Like a cursor, it fails for good, so that only the end needs checking. */
typedef struct {
    uint64_t values[MAX_DEPTH];
    size_t depth;
    bool failed;
} Machine;

static void push(Machine *machine, uint64_t value)
{
    if (machine->depth == MAX_DEPTH)
        machine->failed = true;
    else
        machine->values[machine->depth++] = value;
}

static uint64_t pop(Machine *machine)
{
    if (machine->depth > 0)
        return machine->values[--machine->depth];
    machine->failed = true;
    return 0;
}

static void pick(Machine *machine, uint64_t from_top)
{
    if (from_top < machine->depth)
        push(machine, machine->values[machine->depth - 1 - from_top]);
    else
        machine->failed = true;
}

static void push_register(Machine *machine, const CtUnwindFrame *frame, uint64_t number, uint64_t offset)
{
    uint64_t value = 0;
    machine->failed |= !ct_unwind_frame_get(frame, number, &value);
    push(machine, value + offset);
}

static uint64_t combine(Machine *machine, uint8_t atom)
{
    uint64_t right = pop(machine);
    uint64_t left = pop(machine);
    switch (atom) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_shl:
        return right < WORD_BITS ? left << right : 0;
    case DW_OP_shr:
        return right < WORD_BITS ? left >> right : 0;
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_lt:
        return (int64_t)left < (int64_t)right;
    case DW_OP_le:
        return (int64_t)left <= (int64_t)right;
    case DW_OP_gt:
        return (int64_t)left > (int64_t)right;
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    default:
        machine->failed = true;
        return 0;
    }
}

static void execute(Machine *machine, const Dwarf_Op *op, const CtUnwindFrame *frame, uint64_t cfa,
                    CtStackMemory *memory)
{
    uint64_t word = 0;
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        push(machine, op->atom - DW_OP_lit0);
        break;
    case DW_OP_const1u ... DW_OP_consts: /* libdw has extended the sign */
        push(machine, op->number);
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(machine, frame, op->atom - DW_OP_breg0, op->number);
        break;
    case DW_OP_bregx:
        push_register(machine, frame, op->number, op->number2);
        break;
    case DW_OP_regx:
        push_register(machine, frame, op->number, 0);
        break;
    case DW_OP_call_frame_cfa:
        push(machine, cfa);
        break;
    case DW_OP_deref:
        machine->failed |= !memory->read(memory, pop(machine), &word);
        push(machine, word);
        break;
    case DW_OP_plus_uconst:
        push(machine, pop(machine) + op->number);
        break;
    case DW_OP_dup:
        pick(machine, 0);
        break;
    case DW_OP_over:
        pick(machine, 1);
        break;
    case DW_OP_pick:
        pick(machine, op->number);
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_nop:
    case DW_OP_stack_value:
        break;
    default:
        push(machine, combine(machine, op->atom));
    }
}

bool ct_expression_evaluate(const CtExpression *expression, const CtUnwindFrame *frame, uint64_t cfa,
                            CtStackMemory *memory, uint64_t *result)
{
    Machine machine = {0};
    for (size_t i = 0; i < expression->count && !machine.failed; i++)
        execute(&machine, &expression->ops[i], frame, cfa, memory);
    *result = pop(&machine);
    return !machine.failed;
}

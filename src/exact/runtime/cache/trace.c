#include "exact/runtime/cache/trace.h"

#include "exact/runtime/base/memory.h"

enum {
    /* More than any one translation adds. */
    NEW_INSTRUCTIONS = 256,
    NEW_LOOP_BYTES = 256 << 10,
    LOOP_UNIT = 16,
};

static CtArena instructions, first_instructions, loops;
static uint32_t instruction_count, loop_units;

bool ct_trace_make_room(uint32_t counters)
{
    if (!instructions.start) {
        instructions = ct_arena_at(CT_PLACE_INSTRUCTIONS);
        first_instructions = ct_arena_at(CT_PLACE_FIRST_INSTRUCTIONS);
        loops = ct_arena_at(CT_PLACE_LOOPS);
    }
    return instruction_count + NEW_INSTRUCTIONS < CT_TRACE_NUMBERS &&
           loop_units + NEW_LOOP_BYTES / LOOP_UNIT < CT_TRACE_NUMBERS &&
           ct_arena_grow(&instructions,
                         (instruction_count + NEW_INSTRUCTIONS) * sizeof(CtInstructionPlace)) &&
           ct_arena_grow(&first_instructions, counters * sizeof(uint32_t)) &&
           ct_arena_grow(&loops, loop_units * LOOP_UNIT + NEW_LOOP_BYTES);
}

void ct_trace_add_instruction(CtInstructionPlace place)
{
    if (place.offset == 0)
        ((uint32_t *)first_instructions.start)[place.block] = instruction_count;
    ((CtInstructionPlace *)instructions.start)[instruction_count++] = place;
}

uint32_t ct_trace_first_instruction(uint32_t block)
{
    return ((const uint32_t *)first_instructions.start)[block];
}

CtInstructionPlace ct_trace_instruction(uint32_t number)
{
    return ((const CtInstructionPlace *)instructions.start)[number];
}

uint32_t ct_trace_add_loop(const CtAffineLoop *loop)
{
    size_t size = sizeof *loop + loop->reference_count * sizeof *loop->references;
    uint32_t number = loop_units;
    memcpy((void *)ct_trace_loop(number), loop, size);
    loop_units += CT_ALIGN(size, LOOP_UNIT) / LOOP_UNIT;
    return number;
}

const CtAffineLoop *ct_trace_loop(uint32_t number)
{
    return (const CtAffineLoop *)((const char *)loops.start + (size_t)number * LOOP_UNIT);
}

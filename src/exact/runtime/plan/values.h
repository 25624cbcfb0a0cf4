/* Follows the general registers through a block, as linear functions of what they held at its start, and so
 * finds the addresses that it touches. Inputs are the registers by their numbers, and then the slots. */
#pragma once

#include "exact/runtime/cache/trace.h"
#include "exact/runtime/plan/decode.h"

enum {
    CT_SLOT_INPUT_LIMIT = CT_LOOP_INPUT_LIMIT - CT_REGISTER_COUNT,
    CT_STEP_REFERENCES = 2,
};

typedef struct {
    CtLinear registers[CT_REGISTER_COUNT];
    bool follows_slots;     /* words that are loaded from fixed addresses */
    bool has_frame_pointer; /* for the caller to set */
    size_t slot_count;
    CtLinear slots[CT_SLOT_INPUT_LIMIT]; /* their addresses */
} CtValues;

typedef struct {
    CtLinear address; /* of a gather, without the index */
    CtReferenceTag tag;
    uint8_t segment;
    bool is_gather;
} CtMemoryReference;

void ct_values_init(CtValues *values, bool follows_slots);

/* What the step touches, but for a `rep` instruction. The tags have no numbers. */
size_t ct_values_references(const CtValues *values, const uint8_t *code, const CtDecoded *step,
                            CtMemoryReference references[CT_STEP_REFERENCES]);

/* Moves on to after the step. */
void ct_values_apply(CtValues *values, const uint8_t *code, const CtDecoded *step);

/* The general registers that it may write, as a set of bits. */
unsigned ct_registers_written(const uint8_t *code, const CtShape *shape);

/* `sum` plus `factor` times `other`. */
CtLinear ct_linear_add(CtLinear sum, int64_t factor, CtLinear other);

static inline CtLinear ct_linear_input(unsigned input)
{
    return (CtLinear){0, {1}, {input}};
}

static inline bool ct_linear_is_constant(CtLinear value)
{
    return !value.is_unknown && !value.factors[0];
}

/* A constant, or a slot of the frame. */
static inline bool ct_values_is_fixed(const CtValues *values, CtLinear address)
{
    bool is_in_frame =
        address.inputs[0] == CT_RSP || (address.inputs[0] == CT_RBP && values->has_frame_pointer);
    return ct_linear_is_constant(address) ||
           (!address.is_unknown && address.factors[0] == 1 && !address.factors[1] && is_in_frame);
}

/* Widens `reference` to cover `other` too, if they are alike and so near that no line lies between. */
bool ct_reference_merge(CtMemoryReference *reference, const CtMemoryReference *other);

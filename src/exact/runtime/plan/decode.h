/* Reads the program's instructions for both tiers, and finds where code may be added among them. Callers hold
 * the lock. Functions that take `dependencies` look beyond the instructions that they are given, and add what
 * they rely on; with NULL they do not look. */
#pragma once

#include "exact/runtime/cache/dependencies.h"
#include "exact/shape.h"

typedef struct {
    uint64_t address;
    uint64_t target; /* of a direct branch */
    CtShape shape;
    bool was_indirect; /* through constant data, so it is taken for a direct branch */
    bool starts_block;
    struct {
        uint8_t counter; /* at the first step of a group: how far its counter is after the block's */
        bool flags_are_dead;
        bool is_last;
    } lanes; /* see lanes.h */
} CtDecoded;

/* `step` has its address, and `code` is its bytes or a copy of them. */
void ct_decode(const uint8_t *code, size_t size, CtDependencies *dependencies, CtDecoded *step);

/* Whether the code at `address` replaces the flags before anything can read them: those that `inc` writes, or
 * `with_carry` all. */
bool ct_flags_are_dead(uint64_t address, bool with_carry, CtDependencies *dependencies);

/* The step of the block `first` to `end` before which those flags are dead. It may be `end`, or NULL. */
const CtDecoded *ct_find_dead_flags(const CtDecoded *first, const CtDecoded *end, bool with_carry,
                                    CtDependencies *dependencies);

static inline uint64_t ct_step_end(const CtDecoded *step)
{
    return step->address + step->shape.length;
}

static inline bool ct_step_is_indirect(const CtDecoded *step)
{
    CtShapeKind kind = step->shape.kind;
    return kind == CT_SHAPE_RETURN || kind == CT_SHAPE_JUMP_INDIRECT || kind == CT_SHAPE_CALL_INDIRECT;
}

static inline bool ct_step_is_call(const CtDecoded *step)
{
    return step->shape.kind == CT_SHAPE_CALL || step->shape.kind == CT_SHAPE_CALL_INDIRECT;
}

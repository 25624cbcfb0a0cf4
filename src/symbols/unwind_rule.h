/* How to get from a frame to its caller's, at one address: a row of the unwind tables, decoded. */
#pragma once

#include "symbols/space.h"
#include "symbols/unwind_expression.h"

typedef struct CtUnwindRule CtUnwindRule;

/* Where a frame keeps its return address and its caller's registers, as offsets from a register's value. */
typedef struct {
    uint8_t base;
    int64_t return_offset;
    uint64_t saved; /* a bit for each of `offsets` */
    int64_t offsets[CT_UNWIND_REGISTER_COUNT];
} CtFrameLayout;

/* From .eh_frame, or from .debug_frame, which is costly at first. NULL if that does not cover the place. */
CtUnwindRule *ct_unwind_rule_new(const CtPlace *place, bool from_debug_frame);
CtUnwindRule *ct_unwind_rule_new_from_shape(const CtUnwindArch *arch, const CtFrameShape *shape);
CtUnwindRule *ct_unwind_rule_new_from_layout(const CtUnwindArch *arch, const CtFrameLayout *layout);
/* For a signal frame that holds every register in order and then the pc, `offset` above the stack pointer. */
CtUnwindRule *ct_unwind_rule_new_for_context(const CtUnwindArch *arch, int64_t offset);
void ct_unwind_rule_free(CtUnwindRule *rule);

/* Whether the tables say that there is no caller. */
bool ct_unwind_rule_is_outermost(const CtUnwindRule *rule);

/* Whether this is the code that a signal handler returns to. */
bool ct_unwind_rule_is_signal_frame(const CtUnwindRule *rule);

/* Whether the frame is laid out as a link of the frame-pointer chain. */
bool ct_unwind_rule_is_linked(const CtUnwindRule *rule);

/* How far above the stack pointer a linked frame's link is. False if the tables do not say. */
bool ct_unwind_rule_link_height(const CtUnwindRule *rule, uint64_t *height);

/* The frame's CFA, which is its caller's stack pointer; 0 if it cannot be found. */
uint64_t ct_unwind_rule_cfa(const CtUnwindRule *rule, const CtUnwindFrame *frame, CtStackMemory *memory);

/* Turns `frame` into its caller's. False, leaving it alone, if the return address is not to be had or the
 * step would lead down the stack. */
bool ct_unwind_rule_apply(const CtUnwindRule *rule, CtStackMemory *memory, CtUnwindFrame *frame);

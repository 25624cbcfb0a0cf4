/* Steps from a frame to its caller's, remembering what it learns of each address. One thread at a time may
 * call. The images must outlive the unwinder, and what it returns lasts as long as it does. */
#pragma once

#include "symbols/unwind_rule.h"

typedef struct CtUnwinder CtUnwinder;

/* A function. There is one of these for each, so they can be compared by address. */
typedef struct {
    CtImage *image;
    CtSymbol symbol;
} CtRoutine;

/* A place where a frame can stand: an interrupted instruction, or the last byte of a call. Likewise unique.
 */
typedef struct {
    CtPlace place;
    const CtUnwindRule *rule; /* or NULL */
    const CtRoutine *routine; /* or NULL */
    bool is_outermost;
    bool is_linked; /* a link of the frame-pointer chain, by its tables */
    CtId location;  /* for the unwinder's user to fill in */
} CtSite;

/* NULL if stacks cannot be unwound on that architecture. */
CtUnwinder *ct_unwinder_new(CtArch arch);
void ct_unwinder_free(CtUnwinder *unwinder);

CtSite *ct_unwinder_site(CtUnwinder *unwinder, const CtPlace *place);

/* NULL if the frame is not in executable memory. */
CtSite *ct_unwinder_locate(CtUnwinder *unwinder, CtSpace *space, const CtUnwindFrame *frame);

/* Turns `frame`, which stands at `site`, into its caller's, and returns where that stands. Where there are no
 * tables it tries the usual frame shapes. NULL if there is no caller in executable memory; `frame` is then
 * changed only if a return address was found. */
CtSite *ct_unwinder_step(CtUnwinder *unwinder, CtSpace *space, const CtSite *site, CtStackMemory *memory,
                         CtUnwindFrame *frame);

/* The call instruction that ends at `site`. False if there is none. */
bool ct_site_call(const CtSite *site, CtInstruction *call);
